import type { ServerResponse } from "node:http";
import protobuf from "protobufjs/minimal.js";
import { z } from "zod";
import { convertSpans } from "#ingest/formats/otlp/convert-spans.ts";
import { decodeSpans, isJsonBody } from "#ingest/formats/otlp/request.ts";
import type { OtlpSignal } from "#ingest/formats/otlp/span.ts";
import type { IngestResponse } from "#lib/sources/index.ts";
import { UserError } from "#lib/util/index.ts";
import { sendJson } from "../http.ts";
import { defineRawRoute } from "../route.ts";

const PROTOBUF_MEDIA_TYPE = "application/x-protobuf";
const RPC_CODES: Record<number, number> = { 401: 16, 403: 7, 408: 4, 413: 8, 500: 13, 503: 14 };
const INVALID_ARGUMENT = 3;

/** `Status` and `partial_success` have one layout: a number in field 1, and text in field 2. */
const encodeNumberAndText = (number: number, text: string) =>
  protobuf.Writer.create().uint32(0x08).uint32(number).uint32(0x12).string(text).finish();

function sendProtobuf(response: ServerResponse, status: number, bytes: Uint8Array): void {
  response.writeHead(status, { "content-type": PROTOBUF_MEDIA_TYPE, "content-length": bytes.length }).end(bytes);
}

const isProtobufRequest = (response: ServerResponse) => /protobuf/i.test(response.req.headers["content-type"] ?? "");

function sendStatus(response: ServerResponse, { status, code: name, message }: UserError): void {
  const code = RPC_CODES[status] ?? INVALID_ARGUMENT;
  if (isProtobufRequest(response)) sendProtobuf(response, status, encodeNumberAndText(code, message));
  else sendJson(response, status, { code, message, error: { code: name, message } });
}

function sendExportResponse(
  response: ServerResponse,
  signal: OtlpSignal,
  asJson: boolean,
  { rejected, errors }: IngestResponse,
) {
  const errorMessage = [...new Set(errors.map(({ message }) => message))].slice(0, 3).join("; ");
  if (asJson) {
    const countField = signal === "traces" ? "rejectedSpans" : "rejectedLogRecords";
    return sendJson(
      response,
      200,
      rejected > 0 ? { partialSuccess: { [countField]: String(rejected), errorMessage } } : {},
    );
  }
  const writer = protobuf.Writer.create();
  if (rejected > 0) writer.uint32(0x0a).bytes(encodeNumberAndText(rejected, errorMessage));
  sendProtobuf(response, 200, writer.finish());
}

const createOtlpRoute = (signal: OtlpSignal) =>
  defineRawRoute({
    method: "POST",
    path: `/v1/${signal}`,
    summary: `Send OpenTelemetry ${signal} over OTLP/HTTP: protobuf or JSON, with gzip, zstd or no compression`,
    access: "ingest",
    tenantScoped: true,
    body: z.looseObject({}),
    responseSchema: z.object({ partialSuccess: z.looseObject({ errorMessage: z.string() }).optional() }),
    bodyTypes: [PROTOBUF_MEDIA_TYPE, "application/json"],
    responseTypes: [PROTOBUF_MEDIA_TYPE, "application/json"],
    sendErrorResponse: sendStatus,
    async handler({ services: { ingest }, principal: { keyId, tenants }, now, request, response }) {
      let asJson = !isProtobufRequest(response);
      const result = await ingest.receiveRequest(request, { keyId, tenants, format: "otlp", now }, (chunks) => {
        const body = chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks);
        if (body.length > 0) asJson = isJsonBody(body);
        return convertSpans(decodeSpans(body, signal));
      });
      if (result.gave_up) throw new UserError(`Nearly every record was invalid. ${result.errors[0]?.message}`);
      sendExportResponse(response, signal, asJson, result);
    },
  });

export const otlpRoutes = [createOtlpRoute("traces"), createOtlpRoute("logs")];

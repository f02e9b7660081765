import { isJsonObject } from "#ingest/core/fields.ts";
import { ValidationError } from "#ingest/core/validation-error.ts";
import { JsonSplitter } from "#ingest/json/split.ts";
import { UserError } from "#lib/util/index.ts";
import { decodeJsonSpans, isExportRequest } from "./json.ts";
import { decodeProtobufSpans } from "./protobuf.ts";
import type { OtlpSignal, OtlpSpan } from "./span.ts";

/** An export request is one JSON value that holds every span, and each nested attribute adds four levels. */
export const EXPORT_REQUEST_LIMITS = { weight: 40_000_000, depth: 256 };

/** A protobuf body starts with 0x0a (newline), and its next byte may be 0x7b (`{`). */
export const isJsonBody = (body: Buffer) =>
  /^\s*(?:\[\s*)?\{\s*(?:"[A-Za-z]|\}\s*$)/.test(body.toString("utf8", 0, 256));

export function* decodeSpans(body: Buffer, signal: OtlpSignal): Generator<OtlpSpan | ValidationError> {
  if (!isJsonBody(body)) return yield* decodeProtobufSpans(body, signal);
  for (const request of new JsonSplitter(EXPORT_REQUEST_LIMITS).push(body, true)) {
    if (request instanceof ValidationError)
      throw new UserError(request.message.replace("The record", "The export request"));
    if (isJsonObject(request) && "provider" in request && !isExportRequest(request)) {
      throw new UserError("This is not an OTLP export request: send native records to /api/v1/ingest");
    }
    if (isJsonObject(request)) yield* decodeJsonSpans(request);
  }
}

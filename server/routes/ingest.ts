import type { ServerResponse } from "node:http";
import { z } from "zod";
import { decodeJsonRecords } from "#ingest/formats/decode.ts";
import type { LogFormat } from "#ingest/formats/format.ts";
import { attemptSchema, queueSchema, taskSchema } from "#ingest/formats/native/schema.ts";
import { nativeFormat } from "#ingest/formats/native.ts";
import { LOG_FORMATS } from "#ingest/formats/registry.ts";
import { recordImport } from "#ingest/import/audit.ts";
import { importFile } from "#ingest/import/import.ts";
import { importOptionsSchema } from "#ingest/import/options.ts";
import { formatActorName } from "#lib/auth/index.ts";
import { type IngestResponse, importResponseSchema, ingestResponseSchema } from "#lib/sources/index.ts";
import { validateInput } from "#lib/util/index.ts";
import { readQuery, sendJson } from "../http.ts";
import { defineRawRoute } from "../route.ts";

const recordSchema = z.union([attemptSchema, queueSchema, taskSchema]);
const EMPTY_BODY_MESSAGE = "The body has no records: send one JSON object, an array of them, or one per line";

/** Returns the message of a 400, or `undefined` on success. `allowEmpty` is for gateway batches with no model calls. */
function getErrorMessage({ accepted, duplicates, rejected, errors, gave_up }: IngestResponse, allowEmpty: boolean) {
  const firstError = `Record ${errors[0]?.index}: ${errors[0]?.message}`;
  if (gave_up) return `Nearly every record was invalid, so the rest was not read. ${firstError}`;
  if (accepted + duplicates > 0) return undefined;
  if (rejected > 0) return `No record was usable. ${firstError}`;
  return allowEmpty ? undefined : EMPTY_BODY_MESSAGE;
}

function sendIngestResponse(response: ServerResponse, result: IngestResponse, allowEmpty: boolean): void {
  const message = getErrorMessage(result, allowEmpty);
  if (message === undefined) sendJson(response, 200, result);
  else sendJson(response, 400, { ...result, error: { code: "nothing_usable", message } });
}

function createIngestRoute(format: LogFormat) {
  const isNative = format === nativeFormat;
  const body: z.ZodType = isNative ? recordSchema : z.looseObject({});
  return defineRawRoute({
    method: "POST",
    path: isNative ? "/api/v1/ingest" : `/api/v1/ingest/${format.name}`,
    summary: `${format.summary}: one object, an array or NDJSON, with gzip, zstd or no compression`,
    access: "ingest",
    tenantScoped: true,
    body: z.union([body, z.array(body)]),
    bodyTypes: ["application/json", "application/x-ndjson"],
    responseSchema: ingestResponseSchema,
    async handler({ services, principal: { keyId, tenants }, now, request, response }) {
      const origin = { keyId, tenants, format: format.name, now };
      const result = await services.ingest.receiveRequest(request, origin, (chunks) =>
        decodeJsonRecords(chunks, format),
      );
      sendIngestResponse(response, result, !isNative);
    },
  });
}

const uploadRoute = defineRawRoute({
  method: "POST",
  path: "/api/v1/import",
  summary: "Import a file: CSV, JSON or NDJSON, gzipped or not",
  access: "ingest",
  tenantScoped: true,
  query: importOptionsSchema,
  bodyTypes: ["application/octet-stream"],
  responseSchema: importResponseSchema,
  async handler({ services, principal, now, request, response }) {
    const { ingest } = services;
    const options = validateInput(importOptionsSchema, readQuery(request));
    const sender = { keyId: principal.keyId, tenants: principal.tenants, now };
    const result = await ingest.bodyReader.readBody(request, (chunks) =>
      importFile(ingest, () => chunks, options, sender),
    );
    // An import that gave up responds with 400, but may have stored records.
    await recordImport(services, formatActorName(principal), options.name, result);
    sendIngestResponse(response, result, false);
  },
});

export const ingestRoutes = [...LOG_FORMATS.map(createIngestRoute), uploadRoute];

import type { IncomingMessage } from "node:http";
import { FORMAT_TITLES } from "#ingest/formats/registry.ts";
import { findKey } from "#lib/auth/index.ts";
import { REVOKED_KEY_MESSAGE, UNKNOWN_KEY_ID } from "#lib/sources/index.ts";
import { UserError } from "#lib/util/index.ts";
import { parseApiKey } from "./authorization.ts";
import type { Services } from "./services.ts";

function getIngestFormat(path: string): string | undefined {
  if (path.startsWith("/v1/")) return "otlp";
  if (path === "/api/v1/ingest") return "native";
  const name = /^\/api\/v1\/(?:ingest\/)?(\w+)$/.exec(path)?.[1];
  return name && Object.hasOwn(FORMAT_TITLES, name) ? name : undefined;
}

/** Lists a sender on Sources if `error` denied its key at the ingest endpoint `path`. Its body is not read. */
export async function recordDeniedSender(
  { db, ingest }: Services,
  { request, path, error, now }: { request: IncomingMessage; path: string; error: unknown; now: number },
): Promise<void> {
  const format = getIngestFormat(path);
  const { authorization } = request.headers;
  if (!format || !authorization || !(error instanceof UserError) || error.status >= 500) return;
  const key = await findKey(db, parseApiKey(authorization));
  let message = key ? error.message : "The API key is unknown. Check that it was copied whole.";
  if (key?.revoked_at) message = REVOKED_KEY_MESSAGE;
  ingest.counters.recordRejection({ senderId: key?.id ?? UNKNOWN_KEY_ID, format }, null, message, now);
}

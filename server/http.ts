import type { IncomingMessage, ServerResponse } from "node:http";
import { parse } from "node:querystring";
import { isDatabaseOutage } from "#db/outage.ts";
import { type Logger, UnavailableError, UserError } from "#lib/util/index.ts";

const MAX_JSON_BYTES = 2 ** 20;
const MAX_JSON_DEPTH = 64;

export function readQuery({ url = "" }: IncomingMessage): Record<string, string | string[] | undefined> {
  const start = url.indexOf("?");
  if (url.includes("%00")) throw new UserError("The query has a NUL character.");
  return start < 0 ? {} : { ...parse(url.slice(start + 1)) };
}

/** Rejects nesting that would overflow a recursive schema, and text that PostgreSQL cannot store. */
function assertStorable(value: unknown, depth: number): void {
  if (depth > MAX_JSON_DEPTH) throw new UserError(`The body is nested more than ${MAX_JSON_DEPTH} levels deep.`);
  if (typeof value === "string" && /[\0\p{Surrogate}]/u.test(value)) {
    throw new UserError("The body has text with a NUL character or half of a surrogate pair.");
  }
  if (typeof value !== "object" || value === null) return;
  for (const part of Object.entries(value).flat()) assertStorable(part, depth + 1);
}

/** Reads a small JSON body; an empty one is `undefined`. */
export async function readJson(request: IncomingMessage, maxBytes = MAX_JSON_BYTES): Promise<unknown> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    size += chunk.length;
    if (size > maxBytes) throw new UserError(`The body is larger than ${maxBytes / 2 ** 20} MiB.`, "too_large", 413);
    chunks.push(chunk);
  }
  if (size === 0) return undefined;
  let body: unknown;
  try {
    body = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks)));
  } catch (error) {
    throw new UserError(`The body is not valid JSON: ${(error as Error).message}`);
  }
  assertStorable(body, 0);
  return body;
}

export function sendJson(response: ServerResponse, status: number, value: unknown): void {
  const text = JSON.stringify(value);
  response.writeHead(status, {
    "content-type": "application/json; charset=utf-8",
    "content-length": Buffer.byteLength(text),
    "cache-control": "no-store",
  });
  response.end(text);
}

/** Maps `error` to the error sent to the client. An unexpected error is logged and becomes a generic 500. */
export function toUserError(error: unknown, log: Logger): UserError {
  if (error instanceof UserError) return error;
  if (isDatabaseOutage(error)) return new UnavailableError("The database is unavailable. Try again shortly.");
  log.error({ err: error }, "A request failed");
  return new UserError("Internal server error. Loadline's log has the cause.", "internal", 500);
}

const sendErrorAsJson = (response: ServerResponse, { status, code, message }: UserError) =>
  sendJson(response, status, { error: { code, message } });

export function sendError(response: ServerResponse, error: UserError, writeError = sendErrorAsJson): void {
  const { status } = error;
  if (response.headersSent) {
    // After the headers are sent, only closing the connection can signal an incomplete response.
    if (!response.writableEnded) response.destroy();
    return;
  }
  if (status === 503) response.setHeader("retry-after", "1");
  if (status === 401) response.setHeader("www-authenticate", 'Bearer realm="Loadline"');
  // An unread body would stall the next request on this connection.
  response.req.resume();
  writeError(response, error);
}

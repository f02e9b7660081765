import { SECOND, UserError } from "#lib/util/pure.ts";

export type HttpMethod = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";

interface RequestOptions {
  method?: HttpMethod;
  /** Sent as JSON, unless it is a file. */
  body?: unknown;
  signal?: AbortSignal;
  /** Covers the response body too. A file upload has no timeout by default. */
  timeoutMs?: number;
}

/** Just above the server's own limit on a read. */
export const DEFAULT_TIMEOUT_MS = 130 * SECOND;
export const REFRESH_TIMEOUT_MS = 10 * SECOND;

const PUBLIC_PATH_PATTERN = /^\/(login|setup|invite|display)\b/;

/** Maps a failure of `fetch` or of reading its body. An abort by the caller is rethrown unchanged. */
function throwConnectionError(error: Error): never {
  if (error.name === "AbortError") throw error;
  if (error.name === "TimeoutError") throw new UserError("The request to Loadline timed out.", "timeout", 504);
  throw new UserError("Could not connect to Loadline. Check that it is running.", "offline", 503);
}

/** Calls the API with the session cookie. Throws a `UserError` with the server's message for a non-2xx status. */
export async function sendRequest(path: string, options: RequestOptions = {}): Promise<Response> {
  const { body, signal, method, timeoutMs = body instanceof Blob ? undefined : DEFAULT_TIMEOUT_MS } = options;
  const timeout = timeoutMs === undefined ? undefined : AbortSignal.timeout(timeoutMs);
  const response = await fetch(path, {
    method: method ?? (body === undefined ? "GET" : "POST"),
    headers: body === undefined ? undefined : { "content-type": "application/json" },
    body: body instanceof Blob ? body : JSON.stringify(body),
    signal: AbortSignal.any([signal, timeout].filter((source) => source !== undefined)),
  }).catch(throwConnectionError);
  if (response.ok) return response;

  if (response.status === 401 && !PUBLIC_PATH_PATTERN.test(location.pathname)) {
    location.assign(`/login?next=${encodeURIComponent(location.pathname + location.search)}`);
  }
  const errorResponse: { error?: { code: string; message: string } } = await response.json().catch(() => ({}));
  const message = errorResponse.error?.message ?? `Request failed with HTTP status ${response.status}.`;
  throw new UserError(message, errorResponse.error?.code, response.status);
}

/** Calls `sendRequest` and parses the JSON body. Returns `undefined` for status 204. */
export async function fetchJson<ResponseBody>(path: string, options?: RequestOptions): Promise<ResponseBody> {
  const response = await sendRequest(path, options);
  return (response.status === 204 ? undefined : await response.json().catch(throwConnectionError)) as ResponseBody;
}

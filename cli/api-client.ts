import { MINUTE, UserError } from "#lib/util/index.ts";
import { getBaseUrl, readConfig } from "#server/config.ts";

export interface ApiClient {
  url: string;
  /** POSTs `body` to `/api/v1` plus `path`, or GETs without one. Throws the server's error message. */
  sendRequest<Body>(path: string, body?: unknown): Promise<Body>;
}

function createApiClient(url: string, key: string): ApiClient {
  async function sendRequest<Body>(path: string, body?: unknown): Promise<Body> {
    const response = await fetch(`${url}/api/v1${path}`, {
      method: body ? "POST" : "GET",
      headers: { authorization: `Bearer ${key}`, "content-type": "application/json" },
      body: JSON.stringify(body),
      redirect: "manual",
      signal: AbortSignal.timeout(2 * MINUTE),
    }).catch((error) => {
      throw new UserError(`${url} is unreachable: ${error.cause?.code ?? error.cause?.message ?? error.message}`);
    });
    const responseBody = await response.json().catch(() => null);
    if (response.ok && responseBody) return responseBody;
    throw new UserError(
      responseBody?.error?.message ?? `${url} returned status ${response.status} without a Loadline JSON response.`,
    );
  }
  return { url, sendRequest };
}

/**
 * Returns a client if `url` or LOADLINE_KEY is set, and `null` if the command should use the local database. An empty
 * key, as from a missing CI secret, is an error. `requiredScopes` completes that error's message.
 */
export function selectApiClient(url: string | undefined, requiredScopes: string): ApiClient | null {
  const key = process.env.LOADLINE_KEY?.trim();
  if (url === undefined && key === undefined) return null;
  if (!key || !/^[\x21-\x7e]+$/.test(key))
    throw new UserError(`Put an API key in LOADLINE_KEY: one with ${requiredScopes}.`);
  const address = URL.parse(url ?? getBaseUrl(readConfig(process.env)));
  if (!address?.protocol.startsWith("http")) throw new UserError("--url must be an http or https address.");
  return createApiClient(address.origin, key);
}

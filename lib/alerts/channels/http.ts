import type { LookupFunction } from "node:net";
import { unescape as decode } from "node:querystring";
import { Agent, request } from "undici";
import { SECOND } from "#lib/util/index.ts";
import { checkChannelAddress, getHostname, resolveAllowedAddresses } from "./addresses.ts";
import { SEND_TIMEOUT_MS, type SendResult } from "./send-result.ts";

const MAX_RESPONSE_BYTES = 8192;

const lookupAllowedHost: LookupFunction = (host, _options, callback) => {
  resolveAllowedAddresses(host).then(
    (addresses) => callback(null, addresses),
    (error) => callback(error, []),
  );
};

// With `autoSelectFamily`, Node asks `lookup` for every address.
const dispatcher = new Agent({ connect: { lookup: lookupAllowedHost, autoSelectFamily: true } });

export function parseRetryAfterHeader(header: unknown, now: number): number | undefined {
  if (typeof header !== "string") return undefined;
  const delayMs = /^[\d.]+$/.test(header) ? Number(header) * SECOND : Date.parse(header) - now;
  return delayMs >= 0 ? delayMs : undefined;
}

interface ChannelHttpRequest {
  url: string | URL;
  body?: string;
  headers?: Record<string, string>;
}

/** POSTs JSON, or GETs when there is no body. It follows no redirects. */
export async function sendHttpRequest({ body, headers, ...target }: ChannelHttpRequest): Promise<SendResult> {
  const url = new URL(target.url);
  checkChannelAddress(getHostname(url));
  const credentials = Buffer.from(`${decode(url.username)}:${decode(url.password)}`).toString("base64");
  const response = await request(url.origin + url.pathname + url.search, {
    dispatcher,
    method: body ? "POST" : "GET",
    body,
    headers: {
      "user-agent": "Loadline",
      ...(body && { "content-type": "application/json" }),
      ...((url.username || url.password) && { authorization: `Basic ${credentials}` }),
      ...Object.fromEntries(Object.entries(headers ?? {}).map(([name, value]) => [name.toLowerCase(), value])),
    },
    signal: AbortSignal.timeout(SEND_TIMEOUT_MS),
  });
  const status = response.statusCode;
  if (status < 300) {
    response.body.dump().catch(() => undefined);
    return { ok: true, result: `HTTP ${status}` };
  }
  let text = "";
  for await (const chunk of response.body.setEncoding("utf8")) {
    text += chunk;
    if (text.length > MAX_RESPONSE_BYTES) break;
  }
  return {
    ok: false,
    result: `HTTP ${status} ${status < 400 ? "(redirects are not followed)" : text}`.trim(),
    mayHaveArrived: status === 504,
    retryAfterMs: parseRetryAfterHeader(response.headers["retry-after"], Date.now()),
    disable: status === 410,
  };
}

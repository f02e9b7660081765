import type { HeaderMap } from "./wire.ts";

/**
 * Callers differ in how a retry can be recognised: `stainless` (the OpenAI and Anthropic SDKs) counts its retries in
 * a header, `ai` (Vercel's) retries on a known schedule, and `litellm` retries quickly with no marker.
 */
export type CallerSdk = "stainless" | "ai" | "litellm" | "unknown";

export function detectCallerSdk(headers: HeaderMap, proxied: boolean): CallerSdk {
  const agent = headers["user-agent"] ?? "";
  // `ai` 7 sends `ai-sdk-provider-utils/VERSION`; earlier versions send `ai-sdk/provider-utils/VERSION`.
  if (/ai-sdk[/-]/.test(agent)) return "ai";
  // Towards OpenAI and Azure, LiteLLM shows only as the Python SDK in raw-response mode.
  const rawPython = headers["x-stainless-lang"] === "python" && headers["x-stainless-raw-response"] === "true";
  if (proxied && (rawPython || agent.startsWith("litellm/") || "x-litellm-call-id" in headers)) return "litellm";
  return "x-stainless-retry-count" in headers ? "stainless" : "unknown";
}

export const getRetryCount = (headers: HeaderMap) =>
  Math.max(0, Math.trunc(Number(headers["x-stainless-retry-count"])) || 0);

/** The timeout after which the SDK aborts the call and retries it. */
export function getSdkTimeoutMs(headers: HeaderMap): number | undefined {
  const seconds = Number(headers["x-stainless-timeout"] ?? headers["x-stainless-read-timeout"]);
  return seconds > 0 ? seconds * 1000 : undefined;
}

/** Whether these SDKs, with retries left, would retry. No status is a connection error. */
export function isRetriedBySdk(caller: CallerSdk, status: number | undefined, headers: HeaderMap): boolean {
  if (caller === "unknown") return false;
  const shouldRetry = caller === "stainless" ? headers["x-should-retry"] : undefined;
  if (shouldRetry === "true" || shouldRetry === "false") return shouldRetry === "true";
  return status === undefined || status === 408 || status === 409 || status === 429 || status >= 500;
}

/** Returns the delay that the `headers` of a response request, in milliseconds; `NaN` if they request none. */
function readRetryAfterMs(headers: HeaderMap, now: number): number {
  const retryAfter = headers["retry-after"] ?? "";
  const delayMs = Number(headers["retry-after-ms"]) || Number.parseFloat(retryAfter) * 1000;
  return Number.isNaN(delayMs) ? Date.parse(retryAfter) - now : delayMs;
}

/**
 * The longest retry-after for which the OpenAI or Anthropic SDK that sent `headers` may sleep. For a longer one it
 * uses its own backoff or, as OpenAI's Python SDK does, gives up.
 */
function getMaxSleepMs(headers: HeaderMap): number {
  const [, vendor, language, version] =
    /(OpenAI|Anthropic)\w*\/(JS|Python) (\d+)/.exec(headers["user-agent"] ?? "") ?? [];
  if (language === "Python") return vendor === "OpenAI" ? 120_000 : 60_000;
  return vendor === "OpenAI" && version !== "6" ? 60_000 : Number.POSITIVE_INFINITY;
}

/** The minimum and maximum delay in milliseconds before `caller` retries after `attemptCount` attempts. */
export function getBackoffRange(
  caller: CallerSdk,
  attemptCount: number,
  headers: { request: HeaderMap; response: HeaderMap },
  now: number,
): [number, number] {
  const retryAfterMs = readRetryAfterMs(headers.response, now);
  if (caller === "ai") {
    const delayMs = retryAfterMs >= 0 && retryAfterMs < 60_000 ? retryAfterMs : 2000 * 2 ** (attemptCount - 1);
    return [delayMs, delayMs];
  }
  const exponential = Math.min(8000, 500 * 2 ** (attemptCount - 1));
  // LiteLLM retries at once when it has another deployment, and otherwise adds up to 750 ms of jitter.
  if (caller === "litellm") return [0, Math.max(retryAfterMs || 0, 2 * exponential) + 750];
  if (!(retryAfterMs > 0) || retryAfterMs > getMaxSleepMs(headers.request)) return [exponential * 0.75, exponential];
  // Older releases ignore a retry-after of over a minute.
  return [retryAfterMs > 60_000 ? exponential * 0.75 : retryAfterMs, retryAfterMs];
}

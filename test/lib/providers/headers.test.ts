import { expect, test } from "vitest";
import { readResponse } from "#lib/providers/index.ts";

const readHeaders = (provider: string, headers, now?: number) => readResponse(provider, { status: 200, headers }, now);
const getLimitSamples = (provider: string, headers, now?: number) =>
  readHeaders(provider, headers, now).readings.map(({ kind, limit, remaining, reset_ms }) => [
    kind,
    limit,
    remaining,
    reset_ms,
  ]);

const createLimitHeaders = (suffix: string, limit, remaining, reset?) => ({
  [`x-ratelimit-limit-${suffix}`]: limit,
  [`x-ratelimit-remaining-${suffix}`]: remaining,
  [`x-ratelimit-reset-${suffix}`]: reset,
});

test("the same headers are a minute's requests at OpenAI and a day's at Groq", () => {
  const headers = {
    ...createLimitHeaders("requests", "600", "599", "100ms"),
    ...createLimitHeaders("tokens", "40000", "0", "6m0.5s"),
  };
  expect(getLimitSamples("openai", headers)).toEqual([
    ["rpm", 600, 599, 100],
    ["tpm", 40_000, 0, 360_500],
  ]);
  expect(getLimitSamples("groq", headers)).toEqual([
    ["rpd", 600, 599, 100],
    ["tpm", 40_000, 0, 360_500],
  ]);
});

test("names have any case, and values may be numbers, arrays or repeated", () => {
  const headers = {
    "X-RateLimit-Limit-Tokens": [" 900 "],
    x_ratelimit_remaining_tokens: 5,
    "x-ratelimit-limit-requests": "60, 60",
  };
  expect(getLimitSamples("openai", headers)).toEqual([
    ["rpm", 60, null, null],
    ["tpm", 900, 5, null],
  ]);
});

test.each(["-1", -1, "", " ", "many", "1e99", null, {}, [], true])("%j is no value", (value) => {
  expect(getLimitSamples("azure", createLimitHeaders("tokens", value, value, "0"))).toEqual([]);
});

test("Azure's ten-second window is scaled to a minute", () => {
  const headers = { ...createLimitHeaders("requests", "300", "299", "4"), "x-ratelimit-renewalperiod-requests": "10" };
  expect(getLimitSamples("azure", headers)).toEqual([["rpm", 1800, 1794, 4000]]);
});

test("reads Anthropic's reset times relative to the date header, or else to now", () => {
  const headers = {
    "anthropic-ratelimit-input-tokens-limit": "60000",
    "anthropic-ratelimit-input-tokens-remaining": "52000",
    "anthropic-ratelimit-input-tokens-reset": "2026-11-10T09:00:08Z",
  };
  expect(getLimitSamples("anthropic", { ...headers, date: "Tue, 10 Nov 2026 09:00:00 GMT" })).toEqual([
    ["input_tpm", 60_000, 52_000, 8000],
  ]);
  expect(getLimitSamples("anthropic", headers, Date.parse("2026-11-10T09:00:05Z"))[0][3]).toBe(3000);
  expect(getLimitSamples("anthropic", headers)[0][3]).toBeNull();
});

test("Cerebras and Mistral name their windows", () => {
  const cerebras = {
    ...createLimitHeaders("requests-day", "14400", "14399", "33011.38"),
    ...createLimitHeaders("tokens-minute", "60000", "1", "11.5"),
  };
  expect(getLimitSamples("cerebras", cerebras)).toEqual([
    ["tpm", 60_000, 1, 11_500],
    ["rpd", 14_400, 14_399, 33_011_380],
  ]);
  expect(getLimitSamples("mistral", createLimitHeaders("req-minute", "60", "59"))).toEqual([["rpm", 60, 59, null]]);
});

test("uses the lower limit and the lower remaining share of organisation and project headers", () => {
  const readBothLimits = (organisation: number, project: number) =>
    getLimitSamples("openai", {
      ...createLimitHeaders("tokens", 100_000, organisation),
      ...createLimitHeaders("project-tokens", 50_000, project),
    });
  expect(readBothLimits(90_000, 10_000)).toEqual([["tpm", 50_000, 10_000, null]]);
  expect(readBothLimits(10_000, 45_000)).toEqual([["tpm", 50_000, 5000, null]]);
});

test("prefers the provider's headers to LiteLLM's own", () => {
  const headers = {
    "llm_provider-x-ratelimit-limit-tokens": "900",
    ...createLimitHeaders("tokens", 5, 5),
    ...createLimitHeaders("requests", 1, 1),
  };
  expect(getLimitSamples("openai", headers)).toEqual([["tpm", 900, null, null]]);
});

test("OpenRouter's headers are read from the body", () => {
  const headers = { "X-RateLimit-Limit": "50", "X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1800000060000" };
  const body = { error: { message: "Rate limit exceeded: free-models-per-day", metadata: { headers } } };
  for (const error of [body, JSON.stringify(body)]) {
    expect(readResponse("openrouter", { status: 429, error }, 1_800_000_000_000)).toMatchObject({
      retry_after_ms: null,
      readings: [{ kind: "rpd", limit: 50, remaining: 0, reset_ms: 60_000 }],
    });
  }
});

test("reads each provider's request id header and ignores placeholders", () => {
  const headers = { "x-request-id": "a", "Request-Id": "b", "apim-request-id": "c", "x-amzn-RequestId": "d" };
  const ids = ["openai", "anthropic", "azure", "bedrock"].map(
    (provider) => readHeaders(provider, headers).provider_request_id,
  );
  expect(ids).toEqual(["a", "b", "c", "d"]);
  expect(readHeaders("azure", { ...headers, "apim-request-id": "None" }).provider_request_id).toBe("a");
  expect(readResponse("anthropic", { status: 500, error: { request_id: "req_1" } }).provider_request_id).toBe("req_1");
});

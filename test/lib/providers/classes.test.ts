import { readFileSync } from "node:fs";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { describe, expect, test } from "vitest";
import { readResponse } from "#lib/providers/index.ts";

const samples = readFileSync(new URL("../../fixtures/provider-responses.jsonl", import.meta.url), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

const classifyResponse = (provider, response) => {
  const { throttle_class, retryable, retry_after_ms } = readResponse(provider, response);
  return { class: throttle_class, retryable, retry_after_ms };
};

function formatPythonRepr(value): string {
  if (value === null) return "None";
  if (Array.isArray(value)) return `[${value.map(formatPythonRepr).join(", ")}]`;
  if (typeof value === "object") {
    return `{${Object.entries(value)
      .map(([key, inner]) => `'${key}': ${formatPythonRepr(inner)}`)
      .join(", ")}}`;
  }
  const json = JSON.stringify(value);
  return typeof value === "string" && !value.includes("'") ? `'${json.slice(1, -1)}'` : json;
}

const WRAPPINGS = {
  "JSON text": (body) => JSON.stringify(body, null, 2),
  "Python SDK": (body, status) => `Error code: ${status} - ${formatPythonRepr(body)}`,
  "Python bytes": (body) => `b'${JSON.stringify(body, null, 1).replace(/[\\']/g, "\\$&").replaceAll("\n", "\\n")}'`,
  "stream event": (body) => `event: error\ndata: ${JSON.stringify(body)}\n\n`,
  "a gateway's body": (body) => ({ error: { message: `upstream said - ${JSON.stringify(body)}`, type: null } }),
  "metadata.raw": (body) => ({
    error: { message: "Provider returned error", metadata: { raw: JSON.stringify(body) } },
  }),
  "OpenAI SDK": (body, status) => new OpenAI.APIError(status, body.error ?? body, undefined, new Headers()),
  "Anthropic SDK": (body, status) => new Anthropic.APIError(status, body, undefined, new Headers()),
};

describe("sample responses", () => {
  test.each(samples.map((sample) => [sample.name, sample]))("%s", (_, sample) => {
    expect(classifyResponse(sample.provider, sample)).toEqual(sample.expect);
    expect(readResponse(sample.provider, sample).error === null).toBe(sample.error === null);
  });

  const bodies = samples.filter(({ error }) => error !== null && typeof error === "object");
  test.each(Object.entries(WRAPPINGS))("classifies the same when wrapped in %s", (name, wrap) => {
    // The OpenAI SDK keeps only the `error` field of a body, which is not where a failed response has it.
    for (const sample of bodies.filter(({ error }) => name !== "OpenAI SDK" || !error.response)) {
      const error = wrap(sample.error, sample.status);
      expect(classifyResponse(sample.provider, { ...sample, error }), sample.name).toEqual(sample.expect);
    }
  });
});

const createCodedError = (code: string, message = "Refused.") => ({ error: { code, message } });
const createAnthropicError = (type: string, message: string, error_code?: string) => ({
  type: "error",
  error: { type, message, details: { error_code } },
});
const BILLING_SENTENCE = "You exceeded your current quota, please check your plan and billing details.";
const createGoogleError = (message: string, ...quotaIds: string[]) => ({
  error: {
    code: 429,
    message,
    status: "RESOURCE_EXHAUSTED",
    details: [{ violations: quotaIds.map((quotaId) => ({ quotaId })) }],
  },
});

// Model-labelled; the wording is a stand-in for each provider's.
// biome-ignore format: one case a line
const CASES = [
  ["openai", 429, createCodedError("credit_balance_exhausted"), "billing"],
  ["openai", 429, createCodedError("organization_usage_limit_exceeded"), "billing"],
  ["openai", 429, createCodedError("resource_unavailable"), "capacity"],
  ["openai", 429, { error: { type: "requests", message: "That model is currently overloaded with other requests." } }, "capacity"],
  ["openai", 429, { error: { type: "tokens", code: "rate_limit_exceeded", message: "No." } }, "tpm"],
  ["openai", 429, "429 Slow down", "acceleration"],
  ["openai", 429, "Rate limit reached for gpt-5 on tokens per day (TPD): Limit 9, Used 9.", "daily"],
  ["openai", null, "429 Rate limit reached for gpt-5 on requests per min (RPM): Limit 3", "rpm"],
  ["openai", null, "RateLimitError", "unknown"],
  ["openai", null, "insufficient_quota", "billing"],
  ["openai", 200, { type: "error", code: "rate_limit_exceeded", message: "on tokens per min (TPM)" }, "tpm"],
  ["openai", 503, "upstream connect error", null],
  ["openai", 400, createCodedError("invalid_prompt", "The text asks about rate limits, tokens per minute and overloaded servers."), null],
  ["openai", 500, createCodedError("server_error", "Request 429000 failed."), null],
  ["azure", 429, createCodedError("429", "Requests have exceeded token rate limit. Please retry after 86400 seconds."), "oversize"],
  ["azure", 429, createCodedError("429", "Embeddings_Create have exceeded call rate limit. Please retry after 60 seconds."), "rpm"],
  ["azure", 429, createCodedError("429", "Rate limit is exceeded."), "tpm", { "Policy-Id": "DeploymentRatelimit-Token" }],
  ["azure", 429, createCodedError("429", "Have exceeded call rate limit."), "tpm", { "x-ratelimit-type": "Tokens" }],
  ["azure", 429, null, "rpm", { "x-ratelimit-type": "Requests" }],
  ["azure", 429, null, "tpm", { "x-ratelimit-remaining-requests": "7", "x-ratelimit-remaining-tokens": "0" }],
  ["azure", 429, createCodedError("NoCapacity"), "capacity"],
  ["azure", 429, createCodedError("RateLimitReached", "Rate limit of 50 per 86400s exceeded for UserByModelByDay. Please wait 86400 seconds."), "daily"],
  ["azure", 200, 'data: {"type":"response.failed","response":{"error":null}}\n\ndata: {"type":"error","error":{"code":"too_many_requests","message":"Too Many Requests"}}', "unknown"],
  ["azure", 200, { type: "response.failed", response: { status: "failed", error: null } }, null],
  ["anthropic", 429, createAnthropicError("rate_limit_error", "Would exceed your rate limit of 50 requests per minute. Reduce the maximum tokens requested."), "rpm"],
  ["anthropic", 429, createAnthropicError("rate_limit_error", "Number of request tokens has exceeded your per-minute rate limit"), "tpm"],
  ["anthropic", 429, createAnthropicError("rate_limit_error", "Would exceed your maximum usage increase rate for input tokens per minute"), "acceleration"],
  ["anthropic", 429, createAnthropicError("rate_limit_error", "Would exceed a limit.", "enforced_spend_limit_reached"), "billing"],
  ["anthropic", 400, createAnthropicError("invalid_request_error", "You have reached your specified workspace API usage limits."), "billing"],
  ["anthropic", 400, createAnthropicError("invalid_request_error", "prompt is too long: 210000 tokens > 200000 maximum"), null],
  ["anthropic", 402, createAnthropicError("billing_error", "No."), "billing"],
  ["anthropic", 529, null, "capacity"],
  ["anthropic", 413, "Request too large", null],
  ["gemini", 429, createGoogleError(BILLING_SENTENCE, "GenerateContentInputTokensPerModelPerMinute"), "tpm"],
  ["gemini", 429, createGoogleError(BILLING_SENTENCE, "GenerateRequestsPerMinutePerProject", "GenerateContentInputTokensPerModelPerDay"), "daily"],
  ["gemini", 429, createGoogleError(BILLING_SENTENCE), "unknown"],
  ["gemini", 429, BILLING_SENTENCE, "unknown"],
  ["gemini", 429, `${BILLING_SENTENCE}\n* Quota exceeded for metric: generate_content_input_token_count, limit: 250000`, "tpm"],
  ["gemini", 429, createGoogleError("Your prepayment credits are depleted."), "billing"],
  ["gemini", 503, null, "capacity"],
  ["vertex", 429, createGoogleError("Too many requests. Exceeded the Provisioned Throughput."), "tpm"],
  ["vertex", 429, [createGoogleError("Quota exceeded for aiplatform.googleapis.com/online_prediction_requests_per_base_model")], "rpm"],
  ["vertex", 429, "429 Resource exhausted, please try again later.", "capacity"],
  ["bedrock", 429, { message: "Model is not ready." }, null, { "x-amzn-ErrorType": "ModelNotReadyException" }],
  ["bedrock", 400, { message: "Your request exceeds the service quota." }, "unknown", { "x-amzn-errortype": "ServiceQuotaExceededException" }],
  ["bedrock", 200, { throttlingException: { message: "Too many tokens, please wait before trying again." } }, "tpm"],
  ["bedrock", 400, "ThrottlingException: Too many requests, please wait before trying again.", "rpm"],
  ["groq", 413, createCodedError("rate_limit_exceeded", "Request too large for model on tokens per minute (TPM): Limit 6000"), "oversize"],
  ["groq", 413, "413 Request too large for model `x` on tokens per minute (TPM): Limit 6000, Requested 9000", "oversize"],
  ["groq", 498, null, "capacity"],
  ["groq", 429, null, "daily", { "x-ratelimit-remaining-requests": 0 }],
  ["groq", 429, "Rate limit reached on requests per minute (RPM). Need more tokens? https://console.groq.com/settings/billing", "rpm"],
  ["mistral", 429, { code: "1300", message: "Rate limit exceeded" }, "tpm", { "x-ratelimit-remaining-tokens-minute": "0" }],
  ["openrouter", 429, { error: { code: 429, message: "Rate limit exceeded: free-models-per-min." } }, "rpm"],
  ["openrouter", 200, { error: { code: 429, message: "Rate limit exceeded: free-models-per-day. Add 10 credits to unlock more" } }, "daily"],
  ["openrouter", 200, { choices: [{ finish_reason: "error", error: { code: 402, message: "No." } }] }, "billing"],
  ["openrouter", 402, { error: { message: "Insufficient credits", metadata: { limit_source: "openrouter_in_flight_budget" } } }, "concurrency"],
  ["openrouter", 429, { error: { message: "Provider returned error", metadata: { raw: "x is temporarily rate-limited upstream." } } }, "capacity"],
  ["openrouter", 429, { error: { metadata: { provider_name: "Amazon Bedrock", raw: '{"message":"Too many requests"}' } } }, "rpm"],
  ["together", 402, { error: { type: "credit_limit", message: "Credit limit exceeded." } }, "billing"],
  ["together", 429, { error: { type: "dynamic_token_limited" } }, "tpm"],
  ["together", 429, { error: { type: "dynamic_request_limited" } }, "rpm"],
  ["together", 429, "The maximum rate limit for this model is 6.0 queries and 60000 tokens per minute.", "unknown"],
  ["together", 503, "Service unavailable", "capacity"],
  ["deepseek", 429, "Rate Limit Reached", "concurrency"],
  ["deepseek", 429, "No deployments available for selected model, Try again in 5 seconds.", "unknown"],
  ["xai", 403, { code: "The caller does not have permission", error: "Your team has either used all available credits or reached its limit." }, "billing"],
  ["xai", 403, { error: "The API key is disabled." }, null],
  ["xai", 429, "Too many requests. Your team's rate limit is — Requests per Second (actual/limit): 9/8", "rpm"],
  ["cerebras", 429, { code: "request_quota_exceeded", message: "Requests per second limit exceeded - too many requests sent." }, "rpm"],
  ["cerebras", 429, { code: "token_quota_exceeded", message: "Tokens per minute limit exceeded" }, "tpm"],
  ["cerebras", 429, { code: "queue_exceeded", type: "too_many_requests_error" }, "capacity"],
  ["cohere", 429, { message: "You are using a Trial key, which is limited to 40 API calls / minute." }, "rpm"],
  ["cohere", 402, { message: "Please add or update your payment method." }, "billing"],
  ["litellm", 429, { error: { type: "budget_exceeded", message: "No." } }, "billing"],
  ["litellm", 429, "litellm.RateLimitError: BedrockException - Too many requests, please wait.", "rpm"],
  ["litellm", 503, "litellm.ServiceUnavailableError: DeepseekException - Busy", "capacity"],
  ["other", 403, { statusCode: 403, message: "Token quota is exceeded. Try again in 24 days, 14 hours." }, "billing"],
  ["other", 403, { statusCode: 403, message: "Token quota is exceeded. Try again in 3 hours and 2 minutes." }, "daily"],
  ["other", 412, "Budget exhausted", "billing"],
  ["other", 429, "<html><title>429 Too Many Requests</title></html>", "unknown"],
] as const;

test.each(CASES)("%s %s %j is %s", (provider, status, error, expected, ...[headers]) => {
  expect(readResponse(provider, { status, error, headers }).throttle_class).toBe(expected);
});

test.each([
  [{ status: 500 }, true],
  [{ status: 408 }, true],
  [{ status: 404 }, false],
  [{ status: 500, headers: { "x-should-retry": "false" } }, false],
  [{ status: 429, error: "ModelNotReadyException" }, true],
  [{ error: new TypeError("fetch failed", { cause: { code: "ECONNRESET" } }) }, true],
  [{ error: "Request was aborted." }, false],
  [{ status: 200, error: createAnthropicError("api_error", "Something broke") }, true],
  [{ status: 200, error: { error: { code: 502, message: "Bad gateway" } } }, true],
])("a failure that is not throttling, %j, is retryable: %s", (response, retryable) => {
  expect(readResponse("other", response)).toMatchObject({ throttle_class: null, retryable });
});

test.each([
  [{ "retry-after-ms": "1500.4", "retry-after": "2" }, "Try again in 9s", 1500],
  [{ "Retry-After": ["0.25"] }, null, 250],
  [{ "retry-after": "0" }, "Please try again in 1h2m3.5s.", 3_723_500],
  [{ "retry-after": "Wed, 21 Oct 2026 07:28:00 GMT", "x-ratelimit-reset-tokens": "5s" }, null, null],
  [{}, "Try again in 24 days, 14 hours, 2 minutes and 5 seconds.", 2_124_125_000],
  [{}, "Please retry after 1 second.", 1000],
  [{}, "Please retry in 853.21ms.", 853],
  [{}, { error: { message: "Please retry in 0.4s", details: [{ retryDelay: "0s" }] } }, 400],
  [{}, "Try again in 3 different ways", null],
])("the retry-after of %j and %j is %s", (headers, error, retryAfterMs) => {
  expect(readResponse("other", { status: 429, headers, error }).retry_after_ms).toBe(retryAfterMs);
});

test("sets by_gateway only for errors that a gateway generated", () => {
  const marked = samples.filter((sample) => readResponse(sample.provider, sample).by_gateway).map(({ name }) => name);
  expect(marked).toEqual(
    samples.map(({ name }) => name).filter((name) => /^(litellm-(?!wrapped)|apim|cloudflare)/.test(name)),
  );
});

import type { LimitKind } from "#lib/model/index.ts";
import { ceilTo, formatIsoTime, SECOND } from "#lib/util/index.ts";
import type { AdmissionResult, CallRejection, QuotaLevel } from "../engine/types.ts";
import type { ProviderDialect, SimulatedErrorResponse, SimulatedHeaders } from "./types.ts";

const buildHeaderNames = (limit: string) => ({
  limit: `anthropic-ratelimit-${limit}-limit`,
  remaining: `anthropic-ratelimit-${limit}-remaining`,
  reset: `anthropic-ratelimit-${limit}-reset`,
});
const REQUESTS = buildHeaderNames("requests");
const INPUT = buildHeaderNames("input-tokens");
const OUTPUT = buildHeaderNames("output-tokens");
const TOKENS = buildHeaderNames("tokens");

function buildLimitHeaders({ levels, timestamp }: AdmissionResult): SimulatedHeaders {
  const headers: SimulatedHeaders = {};
  const addHeaders = (names: typeof REQUESTS, level: QuotaLevel | undefined, step: number) => {
    if (!level) return;
    headers[names.limit] = String(level.limit);
    headers[names.remaining] = String(Math.min(level.limit, Math.round(level.remaining / step) * step));
    headers[names.reset] = formatIsoTime(ceilTo(timestamp + level.reset_ms, SECOND));
  };
  const { input_tpm: input, output_tpm: output } = levels;
  const combined = input &&
    output && {
      ...input,
      limit: input.limit + output.limit,
      remaining: input.remaining + output.remaining,
      reset_ms: Math.max(input.reset_ms, output.reset_ms),
    };
  addHeaders(REQUESTS, levels.rpm, 1);
  addHeaders(INPUT, input, 1000);
  addHeaders(OUTPUT, output, 1000);
  addHeaders(TOKENS, levels.tpm ?? combined, 1000);
  return headers;
}

const LIMIT_NAMES: Record<LimitKind, string> = {
  rpm: "requests per minute",
  tpm: "tokens per minute",
  input_tpm: "input tokens per minute",
  output_tpm: "output tokens per minute",
  rpd: "requests per day",
  tpd: "tokens per day",
  concurrency: "concurrent connections",
};

const buildErrorBody = (type: string, message: string, error_code?: string) => ({
  type: "error",
  error: { type, message, ...(error_code && { details: { error_code } }) },
});

function buildErrorResponse({ reason, kind, limit, requested }: CallRejection): SimulatedErrorResponse {
  const buildRateLimitError = (message: string, code?: string) => ({
    status: 429,
    body: buildErrorBody("rate_limit_error", message, code),
  });
  const name = reason === "burst" ? "requests per second" : LIMIT_NAMES[kind ?? "rpm"];
  const rateLimit = `your organization's rate limit of ${limit.toLocaleString("en-US")} ${name}`;
  switch (reason) {
    case "billing": {
      const message = "Your credit balance is too low to access the Anthropic API.";
      return { status: 400, body: buildErrorBody("invalid_request_error", message) };
    }
    case "capacity":
      return { status: 529, body: buildErrorBody("overloaded_error", "Overloaded") };
    case "server_error":
      return { status: 500, body: buildErrorBody("api_error", "Internal server error") };
    case "acceleration":
      return buildRateLimitError("This request would exceed a limit.", "ramp_limit_exceeded");
    case "concurrency":
      return buildRateLimitError("Number of concurrent connections has exceeded your rate limit.");
    case "unknown":
      return buildRateLimitError("This request would exceed a limit.");
    case "oversize":
      return buildRateLimitError(`Request too large for ${rateLimit}: Limit ${limit}, Requested ${requested}.`);
    default:
      return buildRateLimitError(`This request would exceed ${rateLimit}. Please try again later.`);
  }
}

export const anthropicDialect: ProviderDialect = {
  requestIdHeader: "request-id",
  formatRequestId: (hex) => `req_${hex.slice(0, 24)}`,
  buildLimitHeaders,
  retryAfterResolutionMs: 1000,
  buildErrorResponse,
  streamError: buildErrorBody("overloaded_error", "Overloaded"),
  buildInvalidRequestBody: (message) => buildErrorBody("invalid_request_error", message),
};

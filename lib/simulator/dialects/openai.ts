import type { LimitKind } from "#lib/model/index.ts";
import { HOUR, MINUTE, SECOND } from "#lib/util/index.ts";
import type { CallRejection, QuotaLevel } from "../engine/types.ts";
import type { ProviderDialect, SimulatedErrorResponse, SimulatedHeaders } from "./types.ts";

/** `174ms`, `5.625s`, `6m0s`. */
function formatGoDuration(ms: number): string {
  if (ms < SECOND) return `${ms}ms`;
  const hours = ms >= HOUR ? `${Math.floor(ms / HOUR)}h` : "";
  const minutes = ms >= MINUTE ? `${Math.floor((ms % HOUR) / MINUTE)}m` : "";
  return `${hours}${minutes}${(ms % MINUTE) / SECOND}s`;
}

/** Writes `x-ratelimit-FIELD-requests` and `-tokens` for each field. */
export function createLimitHeaderBuilder(
  fields: Record<string, (level: QuotaLevel) => string | number>,
): ProviderDialect["buildLimitHeaders"] {
  const headerFields = (["rpm", "tpm"] as const).flatMap((kind) =>
    Object.entries(fields).map(([field, read]) => {
      return { kind, read, name: `x-ratelimit-${field}-${kind === "rpm" ? "requests" : "tokens"}` };
    }),
  );
  return ({ levels }) => {
    const headers: SimulatedHeaders = {};
    for (const { kind, read, name } of headerFields) if (levels[kind]) headers[name] = String(read(levels[kind]));
    return headers;
  };
}

const LIMIT_NAMES: Record<LimitKind, string> = {
  rpm: "requests per min (RPM)",
  tpm: "tokens per min (TPM)",
  input_tpm: "input tokens per min (TPM)",
  output_tpm: "output tokens per min (TPM)",
  rpd: "requests per day (RPD)",
  tpd: "tokens per day (TPD)",
  concurrency: "concurrent requests",
};

const buildErrorBody = (message: string, type: string, code: string | null) => ({
  error: { message, type, param: null, code },
});

function buildErrorResponse(
  { reason, kind, limit, used, requested, wait_ms }: CallRejection,
  model: string,
): SimulatedErrorResponse {
  const buildResponse = (status: number, ...error: Parameters<typeof buildErrorBody>) => ({
    status,
    body: buildErrorBody(...error),
  });
  const name = reason === "burst" ? "requests per second (RPS)" : LIMIT_NAMES[kind ?? "rpm"];
  const limitDescription = `${model} in organization org-simulated on ${name}: Limit ${limit}`;
  const type = name.includes("tokens") ? "tokens" : "requests";
  const retryAdvice = wait_ms === null ? "" : ` Please try again in ${formatGoDuration(wait_ms)}.`;
  switch (reason) {
    case "billing": {
      const message = "You exceeded your current quota, please check your plan and billing details.";
      return buildResponse(429, message, "insufficient_quota", "insufficient_quota");
    }
    case "acceleration":
      return buildResponse(429, "Slow down", "rate_limit_error", "slow_down");
    case "capacity":
      return buildResponse(
        503,
        "The model is temporarily overloaded",
        "service_unavailable_error",
        "server_is_overloaded",
      );
    case "server_error":
      return buildResponse(500, "The server had an error while processing your request.", "server_error", null);
    case "unknown":
      return buildResponse(429, `Rate limit is exceeded.${retryAdvice}`, "rate_limit_error", null);
    case "oversize": {
      const advice = "The input or output tokens must be reduced in order to run successfully.";
      return buildResponse(
        429,
        `Request too large for ${limitDescription}, Requested ${requested}. ${advice}`,
        type,
        "rate_limit_exceeded",
      );
    }
    default: {
      const message = `Rate limit reached for ${limitDescription}, Used ${used}, Requested ${requested}.${retryAdvice}`;
      return buildResponse(429, message, type, "rate_limit_exceeded");
    }
  }
}

export const openaiDialect: ProviderDialect = {
  requestIdHeader: "x-request-id",
  formatRequestId: (hex) => `req_${hex}`,
  buildLimitHeaders: createLimitHeaderBuilder({
    limit: ({ limit }) => limit,
    remaining: ({ remaining }) => remaining,
    reset: ({ reset_ms }) => formatGoDuration(reset_ms),
  }),
  retryAfterResolutionMs: 1,
  buildErrorResponse: (rejection, pool) => buildErrorResponse(rejection, pool.model),
  streamError: buildErrorBody("The server had an error while processing your request.", "server_error", null),
  buildInvalidRequestBody: (message) => buildErrorBody(message, "invalid_request_error", null),
};

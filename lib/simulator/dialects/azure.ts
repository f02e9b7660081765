import { SECOND } from "#lib/util/index.ts";
import type { CallRejection } from "../engine/types.ts";
import { createLimitHeaderBuilder, openaiDialect } from "./openai.ts";
import type { ProviderDialect } from "./types.ts";

function buildErrorMessage({ reason, wait_ms }: CallRejection): string | null {
  const formatExceededMessage = (limit: string, seconds: number) =>
    `Requests to the ChatCompletions_Create Operation under Azure OpenAI API version 2024-10-21 have exceeded ${limit} ` +
    `rate limit of your current OpenAI S0 pricing tier. Please retry after ${seconds} seconds.`;
  const seconds = Math.ceil((wait_ms ?? 0) / SECOND);
  switch (reason) {
    case "rpm":
      return formatExceededMessage("call", seconds);
    case "tpm":
      return formatExceededMessage("token", seconds);
    case "oversize":
      return formatExceededMessage("token", 86_400);
    case "unknown":
      return `Rate limit is exceeded. Try again in ${seconds} seconds.`;
    case "capacity":
      return "The system is currently experiencing high demand and cannot process your request.";
    default:
      return null;
  }
}

export const azureDialect: ProviderDialect = {
  ...openaiDialect,
  requestIdHeader: "apim-request-id",
  formatRequestId: (hex) => hex.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-"),
  buildLimitHeaders: createLimitHeaderBuilder({
    limit: ({ limit }) => limit,
    remaining: ({ remaining }) => remaining,
    reset: ({ reset_ms }) => Math.ceil(reset_ms / SECOND),
    renewalperiod: ({ window_ms }) => window_ms / SECOND,
  }),
  buildErrorResponse(rejection, pool) {
    const message = buildErrorMessage(rejection);
    // Azure has no known wording of its own for the other classes.
    return message
      ? { status: 429, body: { error: { code: "429", message } } }
      : openaiDialect.buildErrorResponse(rejection, pool);
  },
};

import { getOwnThrottleClass, isSuccessful, type NormalizedAttempt } from "#lib/model/index.ts";
import { type CountingLabels, type CountingOverride, getCountingRules } from "./counting.ts";
import type { CountingRules } from "./profile.ts";

/** Tokens against the combined limit, and against the separate input and output limits. */
export interface TokenCharge {
  tokens: number;
  input: number;
  output: number;
}

export interface AttemptCharge extends TokenCharge {
  /** The call counts against the request limit. */
  request: boolean;
  /** The quota tokens that the call requested, whether or not it was throttled. */
  demand: number;
}

export type ChargeableAttempt = { labels: CountingLabels; pricing?: NormalizedAttempt["pricing"] } & Pick<
  NormalizedAttempt,
  | "status"
  | "error"
  | "partial"
  | "attempts"
  | "throttle_class"
  | "throttled_by"
  | "cache_hit"
  | "estimated_tokens"
  | "max_tokens"
  | "input_tokens"
  | "output_tokens"
  | "cache_read_tokens"
>;

function calculateReservedTokens(
  { reserves }: CountingRules,
  promptTokens: number,
  maxTokens: number | null,
  output: number,
): number {
  if (reserves === "larger") return Math.max(promptTokens, maxTokens ?? 0);
  return reserves === "sum" ? promptTokens + (maxTokens ?? output) : promptTokens;
}

/** The tokens that the provider reserves when a call arrives, before its output is known. */
export function calculateReservation(
  counting: CountingRules,
  promptTokens: number,
  maxTokens: number | null,
): TokenCharge {
  const tokens = calculateReservedTokens(counting, promptTokens, maxTokens, 0);
  return { tokens, input: promptTokens, output: counting.reserves === "sum" ? (maxTokens ?? 0) : 0 };
}

/** Returns a token count of `attempt` without its iterations on other models, which have their own quotas. */
function getOwnCount(
  attempt: ChargeableAttempt,
  field: "input_tokens" | "output_tokens" | "cache_read_tokens",
): number | null {
  const iterations = attempt.pricing?.iterations;
  const total = attempt[field];
  if (total === null || !iterations) return total;
  return Math.max(
    0,
    iterations.reduce((count, iteration) => count - (iteration.model ? (iteration[field] ?? 0) : 0), total),
  );
}

/** Calculates what one attempt counts against its pool's limits. */
export function calculateCharge(attempt: ChargeableAttempt, overrides?: readonly CountingOverride[]): AttemptCharge {
  if (attempt.cache_hit) return { request: false, tokens: 0, input: 0, output: 0, demand: 0 };

  const counting = getCountingRules(attempt.labels, attempt.pricing?.model, overrides);
  const promptTokens = getOwnCount(attempt, "input_tokens") ?? attempt.estimated_tokens ?? 0;
  const output = getOwnCount(attempt, "output_tokens") ?? 0;
  const freeTokens = counting.freeCacheReads ? (getOwnCount(attempt, "cache_read_tokens") ?? 0) : 0;
  const weightedOutput = output * counting.outputWeight;
  const demand = counting.settles
    ? Math.max(0, promptTokens - freeTokens) + weightedOutput
    : calculateReservedTokens(counting, promptTokens, attempt.max_tokens, output);

  const isSuccess = isSuccessful(attempt);
  if (!isSuccess && attempt.throttled_by === "gateway")
    return { request: false, tokens: 0, input: 0, output: 0, demand };
  if (counting.chargesFailures || (isSuccess && !counting.settles)) {
    return { request: true, tokens: demand, input: promptTokens, output, demand };
  }

  // A successful call consumed its prompt, so the estimate is used when no usage was logged.
  const input = Math.max(0, (isSuccess ? promptTokens : (attempt.input_tokens ?? 0)) - freeTokens);
  const request = getOwnThrottleClass(attempt) === null || (attempt.input_tokens ?? 0) + output > 0;
  return { request, tokens: input + weightedOutput, input, output, demand };
}

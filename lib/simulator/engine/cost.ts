import { calculateCharge, calculateReservation, getModelCounting, type TokenCharge } from "#lib/providers/index.ts";
import type { CallSize, PoolSpec } from "./types.ts";

export interface QuotaCost extends TokenCharge {
  requests: number;
}

/** Returns the quota that the provider reserves when `call` arrives. */
export function calculateUpfrontCost({ provider, model }: PoolSpec, call: CallSize): QuotaCost {
  const counting = getModelCounting(provider, model);
  const freeCacheTokens = counting.freeCacheReads ? (call.cache_read_tokens ?? 0) : 0;
  const { tokens, input, output } = calculateReservation(
    counting,
    call.input_tokens - freeCacheTokens,
    call.max_tokens,
  );
  return { requests: 1, tokens, input, output };
}

/** Returns the quota charged for `call` once it completes. */
export function calculateFinalCost(pool: Pick<PoolSpec, "provider" | "model">, call: CallSize): QuotaCost {
  const { tokens, input, output } = calculateCharge({
    labels: pool,
    status: 200,
    error: null,
    partial: null,
    attempts: null,
    throttle_class: null,
    throttled_by: null,
    cache_hit: null,
    estimated_tokens: null,
    max_tokens: call.max_tokens,
    input_tokens: call.input_tokens,
    output_tokens: call.output_tokens,
    cache_read_tokens: call.cache_read_tokens ?? null,
  });
  return { requests: 1, tokens, input, output };
}

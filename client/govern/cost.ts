import { type CountingOverride, calculateCharge, calculateReservation, getCountingRules } from "#lib/providers/pure.ts";
import type { ModelCall } from "../call/call.ts";
import type { AttemptRecord } from "../ship/records.ts";

export const RATE_KINDS = ["rpm", "tpm", "input_tpm", "output_tpm"] as const;
export type RateKind = (typeof RATE_KINDS)[number];

/** What a call, or several, counts against each limit. */
export type QuotaCost = Record<RateKind, number>;

export const createZeroCost = (): QuotaCost => ({ rpm: 0, tpm: 0, input_tpm: 0, output_tpm: 0 });

export function addCost(total: QuotaCost, cost: QuotaCost, multiplier = 1): QuotaCost {
  for (const kind of RATE_KINDS) total[kind] += cost[kind] * multiplier;
  return total;
}

/** The provider's reservation on arrival, plus `averageOutput` if the provider counts output only afterwards. */
export function estimateCallCost(
  { labels, estimated_tokens, max_tokens }: ModelCall,
  averageOutput: number,
  countingOverrides?: readonly CountingOverride[],
): QuotaCost {
  const counting = getCountingRules(labels, undefined, countingOverrides);
  const { tokens, input, output } = calculateReservation(counting, estimated_tokens, max_tokens ?? null);
  const { reserves, outputWeight } = counting;
  const isCapReserved = reserves === "larger" || (reserves === "sum" && max_tokens !== undefined);
  const expected = isCapReserved ? 0 : Math.min(averageOutput, max_tokens ?? averageOutput);
  return { rpm: 1, tpm: tokens + expected * outputWeight, input_tpm: input, output_tpm: output + expected };
}

/** The attempt's actual charge, or `undefined` when output began but no usage was reported. */
export function calculateActualCost(
  record: AttemptRecord,
  countingOverrides: readonly CountingOverride[],
): QuotaCost | undefined {
  if (record.throttle_class === "oversize") return { ...createZeroCost(), rpm: 1 };
  const served = record.error === undefined || record.partial;
  if (served && record.input_tokens == null) return undefined;
  const { request, tokens, input, output } = calculateCharge(
    {
      labels: record,
      status: record.status ?? null,
      error: record.error ?? null,
      partial: record.partial ?? null,
      attempts: null,
      throttle_class: record.throttle_class ?? null,
      throttled_by: record.throttled_by ?? null,
      cache_hit: null,
      estimated_tokens: record.estimated_tokens,
      max_tokens: record.max_tokens ?? null,
      input_tokens: record.input_tokens ?? null,
      output_tokens: record.output_tokens ?? null,
      cache_read_tokens: record.cache_read_tokens ?? null,
    },
    countingOverrides,
  );
  return { rpm: Number(request), tpm: tokens, input_tpm: input, output_tpm: output };
}

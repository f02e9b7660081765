import { decodeSlowCall, getPaceValue } from "#lib/storage/index.ts";

/** Counts of calls by pace bin. */
export type PaceHistogram = Map<number, number>;

/** A pool's usual latency per output token. */
export interface PaceBaseline {
  /** The p90, which an ordinary slow call does not exceed. */
  high: number;
  /** A pace above this is far outside the usual spread. */
  fence: number;
}

const MIN_BASELINE_CALLS = 10;
/** The p99.9 of a log-normal distribution is this many times as far above its median as the p10 is below. */
const FENCE_EXPONENT = 2.4;
const MIN_FENCE_FACTOR = 2;
const MIN_TAIL_HOURS = 3;
const TAIL_FACTOR = 1.5;

const countCalls = (histogram: PaceHistogram) => histogram.values().reduce((total, count) => total + count, 0);

function getPaceQuantile(histogram: PaceHistogram, quantile: number): number {
  let remaining = quantile * countCalls(histogram);
  for (const [bin, count] of [...histogram].sort(([a], [b]) => a - b)) {
    remaining -= count;
    if (remaining <= 0) return getPaceValue(bin);
  }
  return 0;
}

/** Returns the p99 pace of the median hour, so that a slow tail that is present in most `hours` is not waiting. */
export function getUsualTail(hours: readonly PaceHistogram[]): number {
  if (hours.length < MIN_TAIL_HOURS) return 0;
  return hours.map((hour) => getPaceQuantile(hour, 0.99)).sort((a, b) => a - b)[(hours.length - 1) >> 1]!;
}

/** Estimates the spread from the faster half of `history`, which an incident does not affect. */
export function estimatePaceBaseline(history: PaceHistogram, usualTail: number): PaceBaseline | null {
  if (countCalls(history) < MIN_BASELINE_CALLS) return null;
  const median = getPaceQuantile(history, 0.5);
  const spread = median / getPaceQuantile(history, 0.1);
  return {
    high: Math.min(median * spread, getPaceQuantile(history, 0.9)),
    fence: Math.max(median * Math.max(MIN_FENCE_FACTOR, spread ** FENCE_EXPONENT), usualTail * TAIL_FACTOR),
  };
}

/** Whether a value of `slow_call_paces` is above the fence, and high even without the maximum wait. */
export function isHiddenWait(slowCall: number, { high, fence }: PaceBaseline): boolean {
  const { pace, paceWithoutWait } = decodeSlowCall(slowCall);
  return pace > fence && paceWithoutWait > high;
}

/** Rollups hold measures; metrics are formulas over them. Each measure is a column of the `rollups` table. */

/** Additive integers. Durations are microseconds and money is picodollars, so that sums are exact. */
export const SUM_MEASURES = [
  "attempts",
  "throttled",
  "errors",
  "input_tokens",
  "output_tokens",
  "cache_read_tokens",
  "cache_write_tokens",
  "quota_tokens",
  "demand_tokens",
  "first_tries",
  "estimate_reserved",
  "estimate_used",
  "latency_us",
  "limiter_wait_us",
  "retry_delay_us",
  "cost",
  "priced",
  "unpriced",
  "samples",
  "hiding_retries",
  "unlinked_failures",
  "requests",
  "retries",
  "requests_succeeded",
  "requests_succeeded_late",
  "requests_failed",
  "requests_open",
  "fallbacks",
  "fallbacks_succeeded",
  "early_retries",
  "futile_retries",
  "tasks",
  "tasks_accepted",
  "task_cost",
  "task_priced",
  /** The demand of first attempts that a governor refused. It is in the series without `throttled_by`. */
  "refused_requests",
  "refused_tokens",
  "governed_attempts",
  /** Requests with no success: those that hurt users, and those that are intended or inconclusive. */
  "impact_failures",
  "exempt_failures",
  /** The exempt failures that count while nearly every request to the pool fails. */
  "inconclusive_failures",
  "requests_delayed",
  "batch_successes",
  /** Successes that hide retries and took longer than the maximum wait. */
  "slow_calls",
  /** Failures and retries that a gateway logged with the SDK's retry count and no link. */
  "retryable_failures",
  "retryable_refusals",
  "retryable_long_waits",
  "unlinked_retries",
  "charged_requests",
  "charged_tokens",
  "charged_input",
  "charged_output",
  "charged_us",
  "governed_requests",
  "governed_tokens",
  "governed_input",
  "governed_output",
  "governed_us",
] as const;

/**
 * Histograms of weight by value. The base tier holds every value, so that a maximum can be retracted. Each entry says
 * what derived tiers retain: all values, only the highest or lowest, or all values in one-minute tiers only.
 */
export const DISTRIBUTIONS = {
  tokens_bins: "all",
  latency_bins: "all",
  queue_delay_bins: "all",
  e2e_bins: "all",
  ttft_bins: "all",
  /** Succeeded requests by `roundUpLatency()`, so that counts up to a round threshold are exact. */
  e2e_ceiling_ms: "all",
  ttft_ceiling_ms: "all",
  /** Successes that hide retries; see lib/storage/aggregation/pace.ts. */
  pace_bins: "all",
  slow_call_paces: "minute",
  /** Epoch seconds: when a failure's retry is overdue, and when an unlinked retry was sent. */
  open_due: "minute",
  retryable_due: "minute",
  unlinked_retry_sent: "minute",
  inconclusive_sent: "minute",
  tokens_max: "highest",
  queue_age_us: "highest",
  queue_depth: "highest",
  latest_ts: "highest",
  /** `remaining × 64 + second of the minute`, so that a trailing window can select the samples within it. */
  remaining: "lowest",
  requests_by_second: "minute",
  tokens_by_second: "minute",
  input_by_second: "minute",
  output_by_second: "minute",
  us_by_second: "minute",
  /** The most that the series' pool was charged in one minute. Only in hours and days. */
  peak_requests: "highest",
  peak_tokens: "highest",
  peak_input: "highest",
  peak_output: "highest",
  peak_us: "highest",
} as const;

/** What a pool is charged. `us` is the time that its calls were in flight, in microseconds. */
export const CHARGES = ["requests", "tokens", "input", "output", "us"] as const;

export const SECOND_SLOTS = 64;

export type SumMeasure = (typeof SUM_MEASURES)[number];
export type DistributionMeasure = keyof typeof DISTRIBUTIONS;
export type Measure = SumMeasure | DistributionMeasure;

export const MEASURES = [...SUM_MEASURES, ...Object.keys(DISTRIBUTIONS)] as readonly Measure[];

export const isDistribution = (measure: Measure): measure is DistributionMeasure => measure in DISTRIBUTIONS;

/** Whether `measure` belongs to a pool's load and limit series. Traffic and queue series have all the others. */
export const isLoadMeasure = (measure: Measure) =>
  measure === "latest_ts" ||
  measure === "remaining" ||
  CHARGES.some((charge) =>
    [`charged_${charge}`, `governed_${charge}`, `peak_${charge}`, `${charge}_by_second`].includes(measure),
  );

/** Whether derived tiers keep only the highest or the lowest value of `measure`. */
export const isExtremeMeasure = (measure: Measure) =>
  isDistribution(measure) && (DISTRIBUTIONS[measure] === "highest" || DISTRIBUTIONS[measure] === "lowest");

export const MICROS_PER_MS = 1000;
export const PICO_PER_USD = 1e12;

/** Rounds `ms` up to two significant digits, or to a multiple of 5 in the third where the first two are at most 25. */
export function roundUpLatency(ms: number): number {
  if (ms <= 100) return Math.ceil(ms);
  let unit = 10;
  while (ms > 100 * unit) unit *= 10;
  if (ms <= 25 * unit) unit /= 2;
  return Math.ceil(ms / unit) * unit;
}

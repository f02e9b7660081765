import type { LimitKind } from "#lib/model/index.ts";
import { chargesFailures, getPoolProvider } from "#lib/providers/index.ts";
import type { PoolHistory, PoolMinute } from "#lib/query/index.ts";
import type { AttemptRow } from "#lib/storage/index.ts";
import { calculatePercentile, MINUTE, maxBy, meanBy, sumBy } from "#lib/util/index.ts";
import type { TrafficMinute } from "./minutes.ts";
import type { ClassifiedRun } from "./runs.ts";

/** An episode's load relative to one limit. */
export interface LimitPressure {
  kind: LimitKind;
  /** In force in the worst minute. */
  limit: number;
  /** The configured limit or the one reported before the episode, where that is higher. */
  approved: number;
  /** Without retries, as a mean over the throttled attempts. */
  load: number;
  /** The load stayed at the limit for minutes in a row, and those hold most of the throttling. */
  sustained: boolean;
  /** The share of sampled rejections whose headers report too little remaining quota for the call. */
  exhaustedShare: number;
}

/** The inputs of cause classification. */
export interface EpisodeFeatures {
  run: ClassifiedRun;
  provider: string;
  /** Minutes with any throttling. */
  throttledMinutes: number;
  /** Highest share of its limit first. */
  pressures: LimitPressure[];
  /** First attempts and their tokens per minute. `demandBefore` is `null` if the pool was idle. */
  demand: { rpm: number; tpm: number };
  demandBefore: { rpm: number; tpm: number } | null;
  /** The share of minutes whose token demand exceeded `RAMP_FACTOR` times the baseline. */
  raisedDemandShare: number;
  /** The most requests in any 1 and 10 seconds. */
  peakRequests: { second: number; tenSeconds: number };
  /** The share of throttling in minutes with above-baseline demand that exceeded the prorated 10 s limit. */
  burstShare: number;
  /** The share of throttling in minutes with a throttle rate of at least `OUTAGE_THROTTLE_RATE`. */
  outageShare: number;
  /** Shares of the sampled rejections: with error text, and with limit headers but no retry-after. */
  errorTextShare: number;
  noRetryAfterShare: number;
  /** Medians over the sampled rejections. */
  retryAfterMs: number | null;
  rejectedTokens: number | null;
}

/** Below 1, because buckets and windows reject calls before a minute's total reaches the limit. */
export const SATURATION_THRESHOLD = 0.85;
export const TOKEN_LIMIT_KINDS: readonly LimitKind[] = ["tpm", "input_tpm", "output_tpm"];
const PRESSURE_KINDS: readonly LimitKind[] = ["rpm", ...TOKEN_LIMIT_KINDS, "concurrency"];
const RAMP_FACTOR = 1.5;
const OUTAGE_THROTTLE_RATE = 0.98;
const SPIKE_FACTOR = 1.2;

interface MinuteWithGauges extends TrafficMinute {
  gauges: PoolMinute;
}

function calculateLoad(kind: LimitKind, minute: MinuteWithGauges, history: PoolHistory): number {
  if (kind === "rpm") return Math.max(minute.first_tries, minute.attempts - minute.throttled);
  if (kind === "tpm") return Math.max(minute.demand_tokens, minute.admitted_tokens);
  const { charged } = history.getGauge(kind, minute.gauges);
  // If the provider charges rejected calls, scale them out so that retries do not count as load.
  const admitted = chargesFailures(getPoolProvider(history.pool)) ? 1 - minute.throttled / minute.attempts : 1;
  return kind === "concurrency" ? charged : charged * admitted;
}

function isExhausted(kind: LimitKind, { record, charge }: AttemptRow): boolean {
  const needed = kind === "tpm" || kind === "input_tpm" ? charge.demand : 1;
  return record.readings.some(
    (sample) => sample.kind === kind && sample.remaining !== null && sample.remaining < Math.max(1, needed),
  );
}

const calculateThrottledShare = (subset: readonly TrafficMinute[], all: readonly TrafficMinute[]) =>
  sumBy(subset, ({ throttled }) => throttled) / sumBy(all, ({ throttled }) => throttled);

function measurePressure(
  kind: LimitKind,
  minutes: MinuteWithGauges[],
  history: PoolHistory,
  sample: readonly AttemptRow[],
) {
  const getLimit = (minute: PoolMinute) => history.getGauge(kind, minute).limit?.value;
  const worst = maxBy(minutes, ({ throttled }) => throttled);
  const limit = worst && getLimit(worst.gauges);
  if (!limit) return [];

  const saturatedMinutes = minutes.filter(
    (minute) => calculateLoad(kind, minute, history) >= SATURATION_THRESHOLD * (getLimit(minute.gauges) ?? limit),
  );
  const hasConsecutiveMinutes = saturatedMinutes.some(
    ({ start }, index) => saturatedMinutes[index + 1]?.start === start + MINUTE,
  );
  const earlier = history.getMinutesBetween(0, worst.start).map((minute) => getLimit(minute) ?? 0);
  return {
    kind,
    limit,
    // A limit that alternates indicates two quotas in one pool, not a reduction.
    approved: Math.max(limit, history.configured[kind]?.value ?? 0, isNonIncreasing(earlier) ? (earlier[0] ?? 0) : 0),
    load:
      sumBy(minutes, (minute) => calculateLoad(kind, minute, history) * minute.throttled) /
      sumBy(minutes, (minute) => minute.throttled),
    sustained: hasConsecutiveMinutes && calculateThrottledShare(saturatedMinutes, minutes) >= 0.5,
    exhaustedShare: meanBy(sample, (row) => Number(isExhausted(kind, row))),
  };
}

const isNonIncreasing = (limits: readonly number[]) =>
  limits.every((limit, index) => limit <= (limits[index - 1] ?? limit));

function findPeakRequests({ seconds }: PoolMinute, length: number): number {
  let [inWindow, peak] = [0, 0];
  for (let second = 0; second < 60; second++) {
    inWindow += (seconds[second]?.requests ?? 0) - (seconds[second - length]?.requests ?? 0);
    peak = Math.max(peak, inWindow);
  }
  return peak;
}

/** Averages from the first of `minutes` to `to`, including idle minutes. */
function calculateMeanDemand(minutes: readonly TrafficMinute[], to: number) {
  const length = (to - (minutes[0]?.start ?? 0)) / MINUTE;
  return {
    rpm: sumBy(minutes, (minute) => minute.first_tries) / length,
    tpm: sumBy(minutes, (minute) => minute.demand_tokens) / length,
  };
}

/** `sample` is some of the episode's throttled attempts. */
export function extractEpisodeFeatures(
  run: ClassifiedRun,
  history: PoolHistory,
  sample: readonly AttemptRow[],
  now: number,
): EpisodeFeatures {
  // Excludes the current minute, whose partial counts understate load.
  const finished = run.minutes.filter(({ start }) => start + MINUTE <= now);
  const minutes = (finished.length > 0 ? finished : run.minutes).map((minute) => ({
    ...minute,
    gauges: history.getMinutesBetween(minute.start, minute.start + MINUTE)[0] ?? history.createIdleMinute(minute.start),
  }));
  const pressures = PRESSURE_KINDS.flatMap((kind) => measurePressure(kind, minutes, history, sample));
  const demandBefore = run.before.length > 0 ? calculateMeanDemand(run.before, run.from) : null;
  const rpm = pressures.find(({ kind }) => kind === "rpm")?.limit ?? Number.POSITIVE_INFINITY;
  const spikes = minutes.filter(
    ({ first_tries, gauges }) =>
      first_tries > SPIKE_FACTOR * (demandBefore?.rpm ?? 0) && findPeakRequests(gauges, 10) > rpm / 6,
  );
  const outageMinutes = run.minutes.filter(({ throttled, attempts }) => throttled >= OUTAGE_THROTTLE_RATE * attempts);
  const findEpisodePeak = (length: number) =>
    minutes.reduce((peak, { gauges }) => Math.max(peak, findPeakRequests(gauges, length)), 0);
  return {
    run,
    provider: getPoolProvider(run.pool),
    throttledMinutes: run.minutes.filter(({ throttled }) => throttled > 0).length,
    pressures: pressures.sort((a, b) => b.load / b.limit - a.load / a.limit),
    demand: calculateMeanDemand(minutes, (minutes.at(-1)?.start ?? 0) + MINUTE),
    demandBefore,
    raisedDemandShare: demandBefore
      ? meanBy(minutes, ({ demand_tokens }) => Number(demand_tokens > RAMP_FACTOR * demandBefore.tpm))
      : 0,
    peakRequests: { second: findEpisodePeak(1), tenSeconds: findEpisodePeak(10) },
    burstShare: calculateThrottledShare(spikes, minutes),
    outageShare: calculateThrottledShare(outageMinutes, run.minutes),
    errorTextShare: meanBy(sample, ({ record }) => Number(record.error !== null)),
    noRetryAfterShare: meanBy(sample, ({ record }) =>
      Number(record.readings.length > 0 && record.retry_after_ms === null),
    ),
    retryAfterMs: calculatePercentile(
      sample.flatMap(({ record }) => record.retry_after_ms ?? []),
      50,
    ),
    rejectedTokens: calculatePercentile(
      sample.flatMap(({ charge }) => charge.demand || []),
      50,
    ),
  };
}

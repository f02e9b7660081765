import { isSuccessful } from "#lib/model/index.ts";
import { readPoolHistory, type Store } from "#lib/query/index.ts";
import { type AttemptRow, toEpochMinute } from "#lib/storage/index.ts";
import { calculatePercentile, DAY, formatIsoTime, meanBy, sumBy, type TimeRange } from "#lib/util/index.ts";
import { sampleAttempts } from "../advisories/inputs.ts";
import { countByMinute, getEffectiveLimits } from "./pool.ts";
import type { PoolMeasurements, RequestSize } from "./types.ts";

/** Sampling holds the load of every second of its range in memory. */
const MAX_SAMPLE_RANGE_MS = 7 * DAY;

type Statistic = (values: number[]) => number | null;

const calculateMean: Statistic = (values) => (values.length === 0 ? null : meanBy(values, (value) => value));
const calculateP95: Statistic = (values) => calculatePercentile(values, 95);

/** Excludes records without token counts: their computed charge is 0, but the provider's is not. */
function measureRequestSize(servedRows: readonly AttemptRow[], statistic: Statistic): RequestSize {
  const withPrompt = servedRows.filter(({ record }) => (record.input_tokens ?? record.estimated_tokens) !== null);
  const withOutput = servedRows.filter(({ record }) => record.output_tokens !== null);
  return {
    tokens: statistic(withPrompt.map(({ charge }) => charge.tokens)),
    input: statistic(withPrompt.map(({ charge }) => charge.input)),
    output: statistic(withOutput.map(({ charge }) => charge.output)),
  };
}

/** A pool's limits, the size and latency of its requests, and its demand without retries. */
export async function measurePool(store: Store, pool: string, range: TimeRange): Promise<PoolMeasurements> {
  const sampleRange = { from: Math.max(range.from, range.to - MAX_SAMPLE_RANGE_MS), to: range.to };
  const [history, demand] = await Promise.all([
    readPoolHistory(store, pool, { ...sampleRange, seconds: true }),
    countByMinute(store, pool, range, "first_tries"),
  ]);
  const sample = await sampleAttempts(store, history, sampleRange);
  const servedRows = sample.filter(({ record }) => isSuccessful(record) && !record.cache_hit);
  const usedTokens = servedRows.flatMap(({ record: { input_tokens, output_tokens } }) =>
    input_tokens === null ? [] : input_tokens + (output_tokens ?? 0),
  );
  return {
    from: formatIsoTime(range.from),
    to: formatIsoTime(range.to),
    limits: getEffectiveLimits(history, range.to),
    sample: servedRows.length,
    sample_from: formatIsoTime(sampleRange.from),
    mean: measureRequestSize(servedRows, calculateMean),
    p95: measureRequestSize(servedRows, calculateP95),
    used_tokens: calculateMean(usedTokens),
    latency_ms: calculateMean(servedRows.flatMap(({ record }) => record.latency_ms ?? [])),
    demand_rpm: sumBy(demand, ({ count }) => count) / toEpochMinute(range.to - range.from),
    peak_demand_rpm: demand.reduce((peak, { count }) => Math.max(peak, count), 0),
  };
}

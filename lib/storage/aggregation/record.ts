import {
  createSeriesSpec,
  getOwnThrottleClass,
  isSuccessful,
  LIMIT_KINDS,
  type NormalizedAttempt,
  POOL_LABELS,
  pickLabels,
  type RateLimitSample,
  SECOND_SLOTS,
  type Series,
  TENANT_SCOPED_QUEUE,
  type ThrottleClass,
  type Throttler,
} from "#lib/model/index.ts";
import { isBatch } from "#lib/providers/index.ts";
import { MINUTE, SECOND } from "#lib/util/index.ts";
import { toEpochMinute } from "../epoch.ts";
import { type AttemptRow, isAttempt, isRejectedByGateway, type RecordRow } from "../records/row.ts";
import { getPoolReport } from "../records/sources.ts";
import type { RollupAccumulator } from "../rollups/accumulator.ts";
import { getBinIndex } from "../rollups/bins.ts";
import type { SeriesDictionary } from "../series/dictionary.ts";
import { getRollupLabels } from "./rollup-labels.ts";
import { type ContributionSign, toMicroseconds, toPicodollars } from "./units.ts";

function getOutcomeSeries(
  accumulator: RollupAccumulator,
  series: Series,
  throttle_class: ThrottleClass | null,
  throttledBy: Throttler | null,
): Series {
  if (throttle_class === null && throttledBy === null) return series;
  return accumulator.dictionary.getDerived(series, `${throttle_class} ${throttledBy}`, () =>
    createSeriesSpec(series.kind, series.labels, { throttle_class, throttled_by: throttledBy, queue: series.queue }),
  );
}

function getOutcomeCell(
  accumulator: RollupAccumulator,
  row: AttemptRow,
  throttleClass: ThrottleClass | null,
  isGateway: boolean,
  status: number | null,
) {
  const throttledBy = isGateway ? "gateway" : throttleClass === null ? null : "provider";
  return accumulator.getCell(
    toEpochMinute(row.record.ts),
    getOutcomeSeries(accumulator, row.series, throttleClass, throttledBy),
    accumulator.getLabelSet(getRollupLabels(row), row.sender, status),
  );
}

/** Returns the cell of the record's own attempt. */
export const getAttemptCell = (accumulator: RollupAccumulator, row: AttemptRow) =>
  getOutcomeCell(accumulator, row, getOwnThrottleClass(row.record), isRejectedByGateway(row.record), row.record.status);

/** Aggregates the measures of `row` itself, excluding those of its request and its task. */
export function aggregateRecord(accumulator: RollupAccumulator, row: RecordRow, sign: ContributionSign): void {
  if (isAttempt(row)) {
    aggregateAttempt(accumulator, row, sign);
    aggregateLoad(accumulator, row, sign);
  } else if (row.record.type === "queue") {
    const { ts, depth, oldest_age_ms } = row.record;
    const cell = accumulator.getCell(
      toEpochMinute(ts),
      row.series,
      accumulator.getLabelSet(getRollupLabels(row), row.sender, null),
    );
    accumulator.add(cell, "samples", sign);
    if (depth !== null) accumulator.addObservation(cell, "queue_depth", Math.round(depth), sign);
    if (oldest_age_ms !== null) accumulator.addObservation(cell, "queue_age_us", toMicroseconds(oldest_age_ms), sign);
  }
}

/** Whether the attempt used tokens, or succeeded without saying how many, and has no cost. */
export const isUnpriced = ({ record, cost_usd }: AttemptRow): boolean =>
  cost_usd === null &&
  ((record.input_tokens ?? 0) + (record.output_tokens ?? 0) > 0 ||
    Boolean(record.usage_missing && !record.cache_hit && isSuccessful(record)));

function aggregateAttempt(accumulator: RollupAccumulator, row: AttemptRow, sign: ContributionSign): void {
  const { record } = row;
  const cell = getAttemptCell(accumulator, row);
  const success = isSuccessful(record);
  const hasLatency = record.latency_ms !== null && !isBatch(row.series.labels.service_tier);
  const usedTokens = (record.input_tokens ?? 0) + (record.output_tokens ?? 0);

  accumulator.add(cell, "attempts", sign);
  if (!success) accumulator.add(cell, getOwnThrottleClass(record) ? "throttled" : "errors", sign);
  if (record.governed) accumulator.add(cell, "governed_attempts", sign);
  if (record.hides_retries) accumulator.add(cell, "hiding_retries", sign);
  accumulator.add(cell, "input_tokens", sign * (record.input_tokens ?? 0));
  accumulator.add(cell, "output_tokens", sign * (record.output_tokens ?? 0));
  accumulator.add(cell, "cache_read_tokens", sign * (record.cache_read_tokens ?? 0));
  accumulator.add(cell, "cache_write_tokens", sign * (record.cache_write_tokens ?? 0));
  accumulator.add(cell, "quota_tokens", sign * row.charge.tokens);
  accumulator.add(cell, "limiter_wait_us", sign * toMicroseconds(record.limiter_wait_ms));
  accumulator.add(cell, "retry_delay_us", sign * toMicroseconds(record.retry_delay_ms));
  if (hasLatency) accumulator.add(cell, "latency_us", sign * toMicroseconds(record.latency_ms));
  if (row.cost_usd !== null) {
    accumulator.add(cell, "cost", sign * toPicodollars(row.cost_usd));
    accumulator.add(cell, "priced", sign);
  } else if (isUnpriced(row)) accumulator.add(cell, "unpriced", sign);
  if (record.queue_delay_ms !== null) {
    const delay = toMicroseconds(record.queue_delay_ms);
    accumulator.addObservation(cell, "queue_delay_bins", getBinIndex(delay), sign);
    accumulator.addObservation(cell, "queue_age_us", delay, sign);
  }

  if (success && hasLatency)
    accumulator.addObservation(cell, "latency_bins", getBinIndex(toMicroseconds(record.latency_ms)), sign);
  if (success && record.ttft_ms !== null && !isBatch(row.series.labels.service_tier))
    accumulator.addObservation(cell, "ttft_bins", getBinIndex(toMicroseconds(record.ttft_ms)), sign);
  if (success && (record.input_tokens !== null || record.output_tokens !== null)) {
    accumulator.addObservation(cell, "tokens_bins", getBinIndex(usedTokens), sign);
    accumulator.addObservation(cell, "tokens_max", usedTokens, sign);
    if (record.estimated_tokens !== null) {
      accumulator.add(cell, "estimate_reserved", sign * record.estimated_tokens);
      accumulator.add(cell, "estimate_used", sign * usedTokens);
    }
  }

  const earlierAttempts = (record.attempts ?? 1) - 1;
  if (earlierAttempts > 0) {
    const earlierCell = getOutcomeCell(
      accumulator,
      row,
      record.throttle_class,
      record.throttled_by === "gateway",
      null,
    );
    accumulator.add(earlierCell, "attempts", sign * earlierAttempts);
    accumulator.add(earlierCell, record.throttle_class ? "throttled" : "errors", sign * earlierAttempts);
  }
}

const toLoadSpec = (series: Series) => createSeriesSpec("load", pickLabels(series.labels, POOL_LABELS));

/** Aggregates the attempt's pool charges and its report of the pool's state. */
function aggregateLoad(accumulator: RollupAccumulator, row: AttemptRow, sign: ContributionSign): void {
  const { record, series, charge } = row;
  const { dictionary } = accumulator;
  const load = dictionary.getDerived(series, "load", toLoadSpec);
  const minute = toEpochMinute(record.ts);
  const second = Math.floor((record.ts - minute * MINUTE) / SECOND);
  const cell = accumulator.getCell(minute, load);
  const reachedProvider = !isRejectedByGateway(record) && !record.cache_hit;

  accumulator.add(cell, "charged_requests", sign * charge.requests);
  accumulator.add(cell, "charged_tokens", sign * charge.tokens);
  accumulator.add(cell, "charged_input", sign * charge.input);
  accumulator.add(cell, "charged_output", sign * charge.output);
  accumulator.addObservation(cell, "requests_by_second", second, sign * charge.requests);
  accumulator.addObservation(cell, "tokens_by_second", second, sign * charge.tokens);
  accumulator.addObservation(cell, "input_by_second", second, sign * charge.input);
  accumulator.addObservation(cell, "output_by_second", second, sign * charge.output);
  if (record.governed) {
    accumulator.add(cell, "governed_requests", sign * charge.requests);
    accumulator.add(cell, "governed_tokens", sign * charge.tokens);
    accumulator.add(cell, "governed_input", sign * charge.input);
    accumulator.add(cell, "governed_output", sign * charge.output);
    if (reachedProvider) accumulator.add(cell, "governed_us", sign * toMicroseconds(record.latency_ms));
  }
  // A gateway's own rejection carries the gateway's limits, not the pool's.
  if (!reachedProvider) return;
  accumulator.add(cell, "charged_us", sign * toMicroseconds(record.latency_ms));
  accumulator.addObservation(cell, "us_by_second", second, sign * toMicroseconds(record.latency_ms));
  aggregatePoolReport(accumulator, row, load, sign);
}

const toScopedSpec = (load: Series) => createSeriesSpec("load", load.labels, { queue: TENANT_SCOPED_QUEUE });

const deriveLimitSeries = (
  dictionary: SeriesDictionary,
  reporter: Series,
  slot: number,
  { kind, limit }: RateLimitSample,
) => dictionary.getDerived(reporter, slot, ({ labels, queue }) => createSeriesSpec(kind, labels, { limit, queue }));

function aggregateResponseClass(
  accumulator: RollupAccumulator,
  reporter: Series,
  response: NormalizedAttempt,
  ts: number,
  sign: ContributionSign,
): void {
  const throttleClass = getOwnThrottleClass(response);
  // Other errors say nothing of whether the pool is blocked.
  if (throttleClass === null && !isSuccessful(response)) return;
  const cell = accumulator.getCell(toEpochMinute(ts), getOutcomeSeries(accumulator, reporter, throttleClass, null));
  accumulator.addObservation(cell, "latest_ts", ts, sign);
}

/** Aggregates the attempt's response class and rate-limit samples. Those from tenant-scoped keys have their own series. */
function aggregatePoolReport(
  accumulator: RollupAccumulator,
  row: AttemptRow,
  load: Series,
  sign: ContributionSign,
): void {
  const { dictionary } = accumulator;
  const { record, isTenantScoped } = getPoolReport(row);
  const { ts } = row.record;
  const minute = toEpochMinute(ts);
  const second = Math.floor((ts - minute * MINUTE) / SECOND);
  const reporter = isTenantScoped ? dictionary.getDerived(load, TENANT_SCOPED_QUEUE, toScopedSpec) : load;
  aggregateResponseClass(accumulator, reporter, record, ts, sign);
  // The merged outcome may come from a tenant-scoped source.
  if (record !== row.record)
    aggregateResponseClass(
      accumulator,
      dictionary.getDerived(load, TENANT_SCOPED_QUEUE, toScopedSpec),
      row.record,
      ts,
      sign,
    );

  for (const sample of record.readings) {
    const slot = (sample.limit ?? -1) * LIMIT_KINDS.length + LIMIT_KINDS.indexOf(sample.kind);
    const series = reporter.derivedSeries?.get(slot) ?? deriveLimitSeries(dictionary, reporter, slot, sample);
    const limitCell = accumulator.getCell(minute, series);
    accumulator.addObservation(limitCell, "latest_ts", ts, sign);
    if (sample.remaining !== null)
      accumulator.addObservation(limitCell, "remaining", sample.remaining * SECOND_SLOTS + second, sign);
  }
}

import {
  getOwnThrottleClass,
  hasRetryCount,
  isIntendedRejection,
  isRetriedStatus,
  isSuccessful,
  isUnlinkedRetry,
  MICROS_PER_MS,
  NON_RETRYABLE_CLASSES,
  type NormalizedAttempt,
  roundUpLatency,
  type Series,
} from "#lib/model/index.ts";
import { getBaseModel, isBatch } from "#lib/providers/index.ts";
import { toEpochMinute } from "../epoch.ts";
import { type AttemptRow, isFinal, isInRequest, isRejectedByGateway } from "../records/row.ts";
import type { RollupAccumulator } from "../rollups/accumulator.ts";
import { getBinIndex } from "../rollups/bins.ts";
import { aggregateImpact, aggregateRetryableFailure, aggregateUnlinkedRetry } from "./impact.ts";
import { getAttemptCell } from "./record.ts";
import { getRollupLabels, REQUEST_CELL_STATUS } from "./rollup-labels.ts";
import { aggregateTask, summariseTaskRows } from "./task.ts";
import { type ContributionSign, toMicroseconds } from "./units.ts";

/** Compares base models: a failure often names the requested model and a success its dated version, which is no fallback. */
const isSameTarget = ({ labels: a }: Series, { labels: b }: Series) =>
  a.provider === b.provider &&
  (a.account ?? "default") === (b.account ?? "default") &&
  (a.model === b.model || getBaseModel(a.model ?? "") === getBaseModel(b.model ?? ""));

/** Aggregates one request from `rows`, in send order. A request with no task is also aggregated as a task. */
export function aggregateRequest(
  accumulator: RollupAccumulator,
  rows: readonly AttemptRow[],
  sign: ContributionSign,
): void {
  const [first] = rows;
  if (!first) return;
  const isBatchRequest = isBatch(first.series.labels.service_tier);
  const isContinuation = isUnlinkedRetry(first.record) && !isBatchRequest;
  if (isContinuation) {
    // A gateway logs no tokens for a rejected attempt, so the request's demand shows only on its success.
    if (isSuccessful(first.record))
      accumulator.add(getAttemptCell(accumulator, first), "demand_tokens", sign * first.charge.demand);
  } else if ((first.record.attempt ?? 1) <= (first.record.attempts ?? 1)) {
    const cell = getAttemptCell(accumulator, first);
    accumulator.add(cell, "first_tries", sign);
    accumulator.add(cell, "demand_tokens", sign * first.charge.demand);
    if (
      isRejectedByGateway(first.record) &&
      first.record.throttle_class !== null &&
      !isIntendedRejection(first.record)
    ) {
      const requestCell = accumulator.getCell(toEpochMinute(first.record.ts), first.series);
      accumulator.add(requestCell, "refused_requests", sign);
      accumulator.add(requestCell, "refused_tokens", sign * first.charge.demand);
    }
  }
  if (!isInRequest(first)) return;

  let attemptCount = 0;
  let highestAttempt = 0;
  let success: NormalizedAttempt | null = null;
  let timedSuccess = false;
  let final = false;
  let fellBack = false;
  let earlyRetries = 0;
  let futileRetries = 0;
  let startOffset = Infinity;
  let endOffset = -Infinity;
  let previous: AttemptRow | null = null;
  for (const row of rows) {
    const { record } = row;
    const rowAttempts = record.attempts ?? 1;
    // Offsets from the first attempt keep fractions of a millisecond, which epoch times would round.
    const sentOffset = record.ts - first.record.ts;
    attemptCount += rowAttempts;
    highestAttempt = Math.max(highestAttempt, record.attempt ?? 0);
    final ||= isFinal(record) || row.request_key === null;
    fellBack ||= row.series !== first.series && !isSameTarget(row.series, first.series);
    startOffset = Math.min(startOffset, sentOffset - (record.queue_delay_ms ?? 0) - (record.retry_delay_ms ?? 0));
    endOffset = Math.max(endOffset, sentOffset + (record.latency_ms ?? 0));
    if (isSuccessful(record)) {
      success ??= record;
      timedSuccess ||= record.latency_ms !== null;
    }
    if (rowAttempts > 1 && NON_RETRYABLE_CLASSES.has(record.throttle_class)) futileRetries += rowAttempts - 1;
    if (previous?.series.pool === row.series.pool) {
      const { ts, latency_ms, retry_after_ms } = previous.record;
      if (retry_after_ms !== null && record.ts < ts + (latency_ms ?? 0) + retry_after_ms) earlyRetries++;
      if (NON_RETRYABLE_CLASSES.has(getOwnThrottleClass(previous.record))) futileRetries++;
    }
    previous = row;
  }

  const labelSet = accumulator.getLabelSet(getRollupLabels(first), first.sender, REQUEST_CELL_STATUS);
  const cell = accumulator.getCell(toEpochMinute(first.record.ts), first.series, labelSet);
  const retries = Math.max(attemptCount, highestAttempt) - (isContinuation ? 0 : 1);
  const last = rows[rows.length - 1]!.record;
  // `limiter_wait_ms` is part of `queue_delay_ms`, which a sender may leave out.
  const { queue_delay_ms, limiter_wait_ms } = first.record;
  const startedAt = first.record.ts + Math.min(startOffset, -(queue_delay_ms ?? limiter_wait_ms ?? 0));
  const outcome = { first: first.record, last, success, startedAt, final, linked: first.request_key !== null };
  if (isContinuation) aggregateUnlinkedRetry(accumulator, cell, outcome, sign);
  else accumulator.add(cell, "requests", sign);
  accumulator.add(cell, "retries", sign * retries);
  if (!success && !isBatchRequest && hasRetryCount(first.record) && isRetriedStatus(last.status))
    aggregateRetryableFailure(accumulator, cell, outcome, sign);
  else {
    accumulator.add(cell, success ? "requests_succeeded" : final ? "requests_failed" : "requests_open", sign);
    if (!isBatchRequest) aggregateImpact(accumulator, cell, outcome, sign);
    else if (success) accumulator.add(cell, "batch_successes", sign);
  }
  if (!success && first.record.unlinked) accumulator.add(cell, "unlinked_failures", sign);
  if (success && retries > 0) accumulator.add(cell, "requests_succeeded_late", sign);
  if (fellBack) accumulator.add(cell, "fallbacks", sign);
  if (fellBack && success) accumulator.add(cell, "fallbacks_succeeded", sign);
  accumulator.add(cell, "early_retries", sign * earlyRetries);
  accumulator.add(cell, "futile_retries", sign * futileRetries);
  if (timedSuccess && !isBatchRequest) {
    const duration = toMicroseconds(endOffset - startOffset);
    accumulator.addObservation(cell, "e2e_bins", getBinIndex(duration), sign);
    accumulator.addObservation(cell, "e2e_ceiling_ms", roundUpLatency(duration / MICROS_PER_MS), sign);
  }
  if (success && success.ttft_ms !== null && !isBatchRequest)
    accumulator.addObservation(
      cell,
      "ttft_ceiling_ms",
      roundUpLatency(toMicroseconds(success.ttft_ms) / MICROS_PER_MS),
      sign,
    );

  if (first.task !== null) return;
  aggregateTask(accumulator, summariseTaskRows(rows), sign);
  // The request's first attempt has already counted the task.
  if (isContinuation) accumulator.add(cell, "tasks", -sign);
}

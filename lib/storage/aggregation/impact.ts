import {
  getMaxWaitMs,
  getOwnThrottleClass,
  isCallerError,
  isIntendedRejection,
  isUnlinkedRetry,
  mayHaveUnseenRetry,
  type NormalizedAttempt,
} from "#lib/model/index.ts";
import { MINUTE, SECOND } from "#lib/util/index.ts";
import type { RollupAccumulator } from "../rollups/accumulator.ts";
import { encodeSlowCall, getPaceBin } from "./pace.ts";
import type { ContributionSign } from "./units.ts";

/** The fields of a request that its impact depends on. */
export interface RequestOutcome {
  first: NormalizedAttempt;
  last: NormalizedAttempt;
  /** The first successful attempt. */
  success: NormalizedAttempt | null;
  /** When the request entered its queue, in epoch milliseconds. */
  startedAt: number;
  final: boolean;
  /** Whether it has a request id, under which more attempts may arrive. */
  linked: boolean;
}

/** The default of the OpenAI and Anthropic SDKs. */
export const SDK_MAX_RETRIES = 2;
/** The same SDKs back off from 0.5 to 8 s, or follow a retry-after of up to a minute. */
const SDK_BACKOFF_MS = { base: 500, max: 8 * SECOND, maxRetryAfter: MINUTE };
const SDK_BACKOFF_TOLERANCE_MS = SECOND;
/** Unless its sender says that a retry follows, a failure is expected to be retried this soon after its retry-after. */
const RETRY_TIMEOUT_MS = { error: 15 * SECOND, throttled: 20 * SECOND, exhausted: 10 * SECOND };
/** Stands for the retry count of an intended rejection, which must stay matched with the request's first attempt. */
export const INTENDED_REJECTION_COUNT = -1;
const EPOCH_SECOND_RANGE = 2 ** 32;

/** Packs a value of `retryable_due` or `unlinked_retry_sent`: a time, and the retry count of the failed attempt. */
const encodeRetryTime = (time: number, retryCount: number) =>
  (retryCount + 1) * EPOCH_SECOND_RANGE + toEpochSecond(time);

export const decodeRetryTime = (value: number) => ({
  time: (value % EPOCH_SECOND_RANGE) * SECOND,
  retryCount: Math.floor(value / EPOCH_SECOND_RANGE) - 1,
});

const toEpochSecond = (time: number) => Math.ceil(time / SECOND);
const getEndTime = ({ ts, latency_ms }: NormalizedAttempt) => ts + (latency_ms ?? 0);

/** Returns the time after which a request with no success so far has either failed or been delayed. */
function getOverdueTime({ first, last, startedAt }: RequestOutcome): number {
  const deadline = startedAt + getMaxWaitMs(first);
  if (last.final === false) return deadline;
  const isExhausted = (last.attempt ?? 1) > SDK_MAX_RETRIES;
  const timeoutMs = RETRY_TIMEOUT_MS[isExhausted ? "exhausted" : getOwnThrottleClass(last) ? "throttled" : "error"];
  return Math.min(deadline, getEndTime(last) + (last.retry_after_ms ?? 0) + timeoutMs);
}

function getSdkBackoffMs({ retry_after_ms, sdk_retry_count }: NormalizedAttempt): number {
  if (retry_after_ms && retry_after_ms <= SDK_BACKOFF_MS.maxRetryAfter) return retry_after_ms;
  return Math.min(SDK_BACKOFF_MS.max, SDK_BACKOFF_MS.base * 2 ** (sdk_retry_count ?? 0));
}

/**
 * Aggregates a failure that a gateway logged with the SDK's retry count. It is a failed request unless a retry
 * follows, which the query determines by subtracting `unlinked_retries`.
 */
export function aggregateRetryableFailure(
  accumulator: RollupAccumulator,
  cell: number,
  outcome: RequestOutcome,
  sign: ContributionSign,
): void {
  const { first, last } = outcome;
  const backoffMs = getSdkBackoffMs(last);
  const retryTime = getEndTime(last) + backoffMs + SDK_BACKOFF_TOLERANCE_MS;
  const dueTime = outcome.linked && !outcome.final ? Math.max(retryTime, getOverdueTime(outcome)) : retryTime;
  accumulator.add(cell, "retryable_failures", sign);
  const isIntended = isIntendedRejection(last);
  const retryCount = isIntended ? INTENDED_REJECTION_COUNT : (first.sdk_retry_count ?? 0);
  accumulator.addObservation(cell, "retryable_due", encodeRetryTime(dueTime, retryCount), sign);
  if (isIntended) {
    if (!isUnlinkedRetry(first)) accumulator.add(cell, "retryable_refusals", sign);
    return;
  }
  // The request's earlier attempts are unknown, so each is assumed to have cost as much time as this one.
  const attemptMs = getEndTime(last) - first.ts + (last.retry_after_ms ?? backoffMs);
  const crossesMaxWait = Math.floor(getMaxWaitMs(first) / attemptMs) === first.sdk_retry_count;
  if (crossesMaxWait) accumulator.add(cell, "retryable_long_waits", sign);
}

export function aggregateUnlinkedRetry(
  accumulator: RollupAccumulator,
  cell: number,
  { first }: RequestOutcome,
  sign: ContributionSign,
): void {
  accumulator.add(cell, "unlinked_retries", sign);
  accumulator.addObservation(
    cell,
    "unlinked_retry_sent",
    encodeRetryTime(first.ts, (first.sdk_retry_count ?? 1) - 1),
    sign,
  );
}

/** Aggregates the impact of a request that is neither batch traffic nor a retryable failure. */
export function aggregateImpact(
  accumulator: RollupAccumulator,
  cell: number,
  outcome: RequestOutcome,
  sign: ContributionSign,
): void {
  const { first, last, success } = outcome;
  if (success) {
    const maxWaitMs = getMaxWaitMs(first);
    const { latency_ms: latencyMs } = success;
    if (success.ts - outcome.startedAt > maxWaitMs) accumulator.add(cell, "requests_delayed", sign);
    else if (success.hides_retries && latencyMs !== null) {
      accumulator.addObservation(cell, "pace_bins", getPaceBin(latencyMs, success), sign);
      if ((success.ttft_ms ?? latencyMs) > maxWaitMs && latencyMs > maxWaitMs) {
        accumulator.add(cell, "slow_calls", sign);
        accumulator.addObservation(cell, "slow_call_paces", encodeSlowCall(success, latencyMs, maxWaitMs), sign);
      }
    }
  } else if (isIntendedRejection(last)) accumulator.add(cell, "exempt_failures", sign);
  else if (isCallerError(last) || mayHaveUnseenRetry(last)) {
    accumulator.add(cell, "exempt_failures", sign);
    accumulator.add(cell, "inconclusive_failures", sign);
    accumulator.addObservation(cell, "inconclusive_sent", Math.floor(first.ts / SECOND), sign);
  } else {
    accumulator.add(cell, "impact_failures", sign);
    if (!outcome.final) accumulator.addObservation(cell, "open_due", toEpochSecond(getOverdueTime(outcome)), sign);
  }
}

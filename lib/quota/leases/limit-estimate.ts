import { MINUTE, maxBy, SECOND } from "#lib/util/index.ts";
import { type EstimatedKind, getUsageSince, type UsageHistory } from "./usage-history.ts";

/** A limit that was learned from 429s. It grows while unchallenged, in case it is too low or the quota was raised. */
export interface LearnedLimit {
  limit: number;
  /** The `saturatedMs` after which the limit has doubled. As in TCP CUBIC, it grows very little at first. */
  doublingMs: number;
  /** The time since the last 429 during which the fleet used over half of the limit. */
  saturatedMs: number;
}

export interface LimitEstimate extends LearnedLimit {
  /** The time for which the provider first accepted an excess rate, which indicates the size of its bucket. */
  burstMs: number;
  /** The highest recent `limit`. The further `limit` is below it, the faster it grows, since the cause may have passed. */
  peakLimit: number;
}

/** A 429 that shows the quota to be exhausted. */
export interface ThrottleEvent {
  time: number;
  retryAfterMs: number;
}

/** When the provider had capacity again after a `ThrottleEvent`, and the total that it had accepted by then. */
export interface QuotaRefill {
  time: number;
  acceptedTotal: number;
}

export const MAX_DOUBLING_MS = 10 * MINUTE;
/** The lengths of the windows that providers are known to use. */
const WINDOW_LENGTHS_MS = { rpm: [10 * SECOND, MINUTE], tpm: [MINUTE] };
const MIN_DOUBLING_MS = 4 * SECOND;
const PEAK_HALF_LIFE_MS = 10 * MINUTE;
const RATE_SAMPLE_MS = 10 * SECOND;
/** A token bucket's retry-after is the time of a few calls at most, unless it is rounded up to a second. */
const MAX_BUCKET_RETRY_CALLS = 4;
/** An estimate that has held for this long is not far too high. */
const CONFIRMATION_MS = 30 * SECOND;

export const getCurrentLimit = ({ limit, doublingMs, saturatedMs }: LearnedLimit) =>
  Math.max(1, limit) * (1 + (saturatedMs / doublingMs) ** 4);

export const getQuotaRefill = (history: UsageHistory, kind: EstimatedKind, event: ThrottleEvent): QuotaRefill => ({
  time: event.time + event.retryAfterMs,
  acceptedTotal: history.at(-1)?.[kind] ?? 0,
});

/** Whether `retryAfterMs` is the rest of a fixed or sliding window, rather than the refill time of a token bucket. */
function isWindowExhausted(history: UsageHistory, { time, retryAfterMs }: ThrottleEvent): boolean {
  const callCount = (getUsageSince(history, "rpm", time - RATE_SAMPLE_MS) * retryAfterMs) / RATE_SAMPLE_MS;
  return retryAfterMs !== SECOND && callCount > MAX_BUCKET_RETRY_CALLS;
}

/** The window that ends with the retry-after held exactly the limit. A wrong window length gives a lower rate. */
function measureWindowLimit(history: UsageHistory, kind: EstimatedKind, event: ThrottleEvent): number {
  const windowEnd = event.time + event.retryAfterMs;
  return Math.max(
    ...WINDOW_LENGTHS_MS[kind].map(
      (lengthMs) => (getUsageSince(history, kind, windowEnd - lengthMs) * MINUTE) / lengthMs,
    ),
  );
}

/**
 * Since it was last full, a bucket has accepted its size, which is `bucketMs` of the limit, and its refill. A wrong start
 * time or a smaller bucket gives a lower rate.
 */
function measureBucketLimit(history: UsageHistory, kind: EstimatedKind, event: ThrottleEvent, bucketMs: number) {
  const candidates = history.map(({ time }) => {
    const drainMs = Math.max(0, event.time - time);
    return { drainMs, limit: (getUsageSince(history, kind, time) * MINUTE) / (drainMs + bucketMs) };
  });
  return maxBy(candidates, ({ limit }) => limit) ?? { drainMs: 0, limit: 0 };
}

/** Estimates the limit from the `history` before the first `event`. */
export function createEstimate(history: UsageHistory, kind: EstimatedKind, event: ThrottleEvent): LimitEstimate {
  const { limit, drainMs } = isWindowExhausted(history, event)
    ? { limit: measureWindowLimit(history, kind, event), drainMs: MINUTE }
    : measureBucketLimit(history, kind, event, MINUTE);
  const burstMs = Math.min(MINUTE, Math.max(SECOND, drainMs));
  // The sooner a bucket was drained, the likelier it holds less than a minute, and the estimate is too low.
  const doublingMs = MIN_DOUBLING_MS + (MAX_DOUBLING_MS / 2) * (burstMs / MINUTE) ** 2;
  return { limit, doublingMs, saturatedMs: 0, burstMs, peakLimit: limit };
}

/** Corrects `estimate` at `event`, to the highest of several lower bounds. */
export function reduceEstimate(
  estimate: LimitEstimate,
  history: UsageHistory,
  kind: EstimatedKind,
  previousRefill: QuotaRefill,
  event: ThrottleEvent,
): LimitEstimate {
  const currentLimit = getCurrentLimit(estimate);
  const refill = getQuotaRefill(history, kind, event);
  const acceptedAmount = refill.acceptedTotal - previousRefill.acceptedTotal;
  const elapsedMs = Math.max(SECOND, refill.time - previousRefill.time);
  const recentHistory = history.filter(({ time }) => time >= previousRefill.time);
  const lowerBound = Math.max(
    // The quota was exhausted at both ends, so this is exact unless capacity went unused in between.
    (acceptedAmount * MINUTE) / elapsedMs,
    isWindowExhausted(history, event)
      ? measureWindowLimit(history, kind, event)
      : measureBucketLimit(recentHistory, kind, event, estimate.burstMs).limit,
    estimate.saturatedMs > CONFIRMATION_MS ? Math.min(estimate.limit, 0.9 * currentLimit) : 0,
    currentLimit / 2,
  );
  const limit = Math.min(lowerBound, 0.95 * currentLimit);
  const peakLimit = Math.max(limit, estimate.peakLimit / 2 ** (elapsedMs / PEAK_HALF_LIFE_MS));
  // A provider that accepts nothing has an outage, which says nothing about its limit.
  const isUnmeasured = acceptedAmount < 1;
  const doublingMs = MIN_DOUBLING_MS + (isUnmeasured ? 0 : MAX_DOUBLING_MS * (limit / peakLimit) ** 2);
  return { limit, doublingMs, saturatedMs: 0, burstMs: estimate.burstMs, peakLimit };
}

import { INITIAL_QUOTA_SHARE } from "#lib/quota/pure.ts";
import { SECOND } from "#lib/util/pure.ts";
import type { Cap } from "./caps.ts";
import type { QuotaCost } from "./cost.ts";
import type { FairQueue, QueueEntry } from "./fair-queue.ts";
import type { Limiter, LimiterDelay } from "./limiter.ts";
import type { QueuedCall } from "./pool-types.ts";

export interface WaitEstimate extends LimiterDelay {
  ahead: number;
  /** Set if this cap, rather than the pool, determines the wait. */
  cap?: Cap;
}

/** The state of a pool that determines a call's wait. */
export interface PoolLoad {
  readonly queue: FairQueue<QueuedCall>;
  readonly limiter: Limiter;
  readonly averageLatency: number | undefined;
  readonly waitingFor: string | null;
}

/** A lease responds to new demand within this time, so a longer wait shows that the current share is all there is. */
const LEASE_RESPONSE_MS = 3 * SECOND;

/** The time in milliseconds that `cost` occupies the pool, under its rate limits or its concurrency limit. */
export const calculatePoolTimeMs = (
  { limiter, averageLatency = 0 }: PoolLoad,
  cost: QuotaCost,
  now: number,
  minShare = 1,
) =>
  Math.max(
    limiter.getServiceMs(cost, minShare),
    (cost.rpm * averageLatency) / limiter.getConcurrencyLimit(now, minShare),
  );

/** The least share that a new call of `priority` can expect: the whole, unless such calls have been waiting. */
function getExpectedShare({ flows }: PoolLoad["queue"], priority: number, now: number): number {
  for (const { schedulingClass, items } of flows.values()) {
    const waitedMs = now - (items[0]?.enqueuedAt ?? now);
    if (schedulingClass.priority >= priority && waitedMs > LEASE_RESPONSE_MS) return INITIAL_QUOTA_SHARE;
  }
  return 1;
}

/** How long `entry` can expect to wait, and for what. A retry goes to the front of its flow. */
export function estimateEntryWait(
  pool: PoolLoad,
  entry: QueueEntry,
  caps: Cap[],
  now: number,
  isRetry = false,
): WaitEstimate {
  const { queue, limiter, waitingFor } = pool;
  const minShare = getExpectedShare(queue, entry.schedulingClass.priority, now);
  const getServiceMs = (cost: QuotaCost) => calculatePoolTimeMs(pool, cost, now, minShare);
  const first = limiter.getDelay(entry.cost, now, minShare);
  // Waiting for a call to end takes, on average, one call's share of the pool's time.
  const firstMs = Number.isFinite(first.ms) ? first.ms : getServiceMs(entry.cost);
  if (isRetry) return { ms: firstMs, reason: first.reason, ahead: 0 };

  const { all, own } = queue.estimateCostAhead(entry, getServiceMs);
  let estimate: WaitEstimate = {
    // Calls blocked by a cap do not delay others while the pool has capacity.
    ms: first.ms === 0 && waitingFor === "share" ? 0 : firstMs + getServiceMs(all),
    reason: first.ms > 0 ? first.reason : (waitingFor ?? first.reason),
    ahead: Math.round(all.rpm),
  };
  for (const cap of caps) {
    const getCapTimeMs = (cost: QuotaCost) => cap.getServiceMs(cost, calculatePoolTimeMs(pool, cost, now));
    const ms =
      cap.getDelayMs(getCapTimeMs(entry.cost), now, minShare) + getCapTimeMs(own) / Math.max(cap.fraction, minShare);
    if (ms > estimate.ms) estimate = { ...estimate, ms, reason: "share", cap };
  }
  return estimate;
}

import { calculatePercentile, HOUR, SECOND, sumBy } from "#lib/util/index.ts";

/** The lag is this rank among the newest slots' p95 delays, so that one late batch, which spans two slots, has no effect. */
const LAG_RANK = 3;
/** Records with a longer delay are a backfill, unless they keep arriving with the same delay. */
export const MAX_LAG_MS = HOUR;
/** Alert windows follow a sender whose clock is behind by up to this much. */
const MAX_FOLLOWED_SKEW_MS = 3 * HOUR;
const MIN_SKEW_MS = 30 * SECOND;
const MIN_OFFSET_TOLERANCE_MS = 10 * SECOND;
/** A sender with a smaller share of a pool's attempts does not affect the pool's lag. */
const MIN_SENDER_SHARE = 0.02;
/** A sender is busy if each of its two newest slots has this many attempts. */
const MIN_BUSY_SLOT_ATTEMPTS = 10;

export interface LagSnapshot {
  max_ms: number;
  /** The lowest of `punctualPools`, and at most 0. */
  min_ms: number;
  /** By pool, before merges: that of its slowest sender. Pools without a lag are left out. */
  pools: ReadonlyMap<string, number>;
  /** By pool, before merges: that of its most punctual sender, which is negative if its clock is ahead. */
  punctualPools: ReadonlyMap<string, number>;
  /** By pool, before merges: when its newest batch arrived. Only for pools so busy that a gap means a paused sender. */
  latestArrivals: ReadonlyMap<string, number>;
  senders: ReadonlyMap<number, number>;
  /** By sender: how far its clock is ahead, or behind if negative. Senders without a measurable skew are left out. */
  skews: ReadonlyMap<number, number>;
}

/** One sender's recent arrivals for one pool. `slots` is newest first. */
export interface ArrivalHistory {
  pool: string;
  sender: number;
  attempts: number;
  latest_at: number | null;
  slots: { slot: number; late_ms: number; offset_ms: number | null; attempts: number }[];
}

/** Returns the median offset of `slots` if it is constant. That of a backfill changes at least as fast as the clock. */
function findSteadyOffset(slots: ArrivalHistory["slots"]): number | null {
  if (slots.length < LAG_RANK) return null;
  const offsets = slots.map(({ offset_ms }) => offset_ms ?? 0);
  const median = calculatePercentile(offsets, 50) ?? 0;
  const tolerance = Math.max(MIN_OFFSET_TOLERANCE_MS, (slots[0]!.slot - slots.at(-1)!.slot) / 4);
  return offsets.filter((offset) => Math.abs(offset - median) <= tolerance).length >=
    Math.max(LAG_RANK, 0.75 * slots.length)
    ? median
    : null;
}

/** `lag` is `null` until it can be measured. */
function estimateSenderLag({ slots }: ArrivalHistory): { lag: number | null; skew: number } {
  const offset = findSteadyOffset(slots) ?? 0;
  if (offset < -MIN_SKEW_MS || offset > MAX_LAG_MS) return { lag: offset, skew: -offset };
  const delays = slots.map(({ late_ms }) => late_ms).filter((delay) => delay <= MAX_LAG_MS);
  return { lag: delays.sort((a, b) => b - a)[LAG_RANK - 1] ?? null, skew: 0 };
}

const isBusy = ({ slots }: ArrivalHistory) =>
  Math.min(slots[0]?.attempts ?? 0, slots[1]?.attempts ?? 0) >= MIN_BUSY_SLOT_ATTEMPTS;

export function estimateLags(histories: readonly ArrivalHistory[]): LagSnapshot {
  const [pools, punctualPools] = [new Map<string, number>(), new Map<string, number>()];
  const [senders, skews] = [new Map<number, number>(), new Map<number, number>()];
  const latestArrivals = new Map<string, number>();
  let [max_ms, min_ms] = [0, 0];
  for (const [pool, poolHistories] of Map.groupBy(histories, (history) => history.pool)) {
    const minAttempts = MIN_SENDER_SHARE * sumBy(poolHistories, ({ attempts }) => attempts);
    const lags: (number | null)[] = [];
    for (const history of poolHistories) {
      const { sender, attempts } = history;
      const { lag, skew } = estimateSenderLag(history);
      if (lag !== null) senders.set(sender, Math.max(lag, senders.get(sender) ?? 0));
      if (Math.abs(skew) > Math.abs(skews.get(sender) ?? 0)) skews.set(sender, skew);
      if (attempts >= minAttempts && (lag ?? 0) <= MAX_FOLLOWED_SKEW_MS) lags.push(lag);
    }
    const latestAt = Math.max(...poolHistories.map(({ latest_at }) => latest_at ?? Infinity));
    if (poolHistories.some(isBusy)) latestArrivals.set(pool, latestAt);
    if (pool === "" || lags.every((lag) => lag === null)) continue;
    const knownLags = lags.map((lag) => lag ?? 0);
    const [punctual, slowest] = [Math.min(...knownLags), Math.max(0, ...knownLags)];
    punctualPools.set(pool, punctual);
    pools.set(pool, slowest);
    [max_ms, min_ms] = [Math.max(max_ms, slowest), Math.min(min_ms, punctual)];
  }
  return { max_ms, min_ms, pools, punctualPools, latestArrivals, senders, skews };
}

import { CHARGES, LIMIT_KINDS, type LimitKind, resolveMergedPool } from "#lib/model/index.ts";
import { getPoolProvider } from "#lib/providers/index.ts";
import { DAY, floorTo, formatIsoTime, MINUTE, SECOND } from "#lib/util/index.ts";
import type { Store } from "../store.ts";
import {
  HEADROOM_KINDS,
  type HeadroomMetric,
  minNullable,
  type PoolHistory,
  type PoolMinute,
  readPoolHistories,
} from "./history.ts";
import { markSilentPools } from "./silence.ts";
import type { LimitGauge, LivePool } from "./types.ts";

export const POOL_LISTING_TTL_MS = 7 * DAY;

/** The 60 whole seconds up to and including that of `asOf`, as one minute, with the limits and day of `latest`. */
function buildTrailingMinute(history: PoolHistory, asOf: number, latest: PoolMinute): PoolMinute {
  const end = floorTo(asOf, SECOND) + SECOND;
  const trailing = {
    ...history.createIdleMinute(end),
    start: end - MINUTE,
    reported: latest.reported,
    today: latest.today,
  };
  for (const minute of history.getMinutesBetween(floorTo(trailing.start, MINUTE), end)) {
    const isInWindow = (second: number) =>
      minute.start + second * SECOND >= trailing.start && minute.start + second * SECOND < end;
    minute.seconds.forEach((charged, second) => {
      if (isInWindow(second)) for (const name of CHARGES) trailing.charged[name] += charged[name];
    });
    for (const sample of minute.limitSamples) {
      const lowest = sample.remaining.find(({ second }) => isInWindow(second));
      if (lowest) trailing.limitSamples.push({ ...sample, remaining: [lowest] });
    }
  }
  return trailing;
}

function buildLivePool(history: PoolHistory, lag_ms: number, now: number): LivePool | null {
  const responses = history.own.steps.flatMap((step) => step.latestResponses);
  const lastSeen = history.own.steps.reduce(
    (last, { start, charged }) => (charged.requests > 0 ? Math.max(last, start) : last),
    responses.reduce((last, { ts }) => Math.max(last, ts), 0),
  );
  if (lastSeen < now - POOL_LISTING_TTL_MS && !history.own.hasLimits) return null;

  // A throttled response takes precedence over any other with the same `ts`.
  const latest = responses.filter(({ ts }) => responses.every((other) => other.ts <= ts));
  const wasThrottled = (cause: string, maxAgeMs: number) =>
    latest.some(({ throttle_class, ts }) => throttle_class === cause && ts > now - maxAgeMs);
  const blocked = wasThrottled("billing", POOL_LISTING_TTL_MS)
    ? "billing"
    : wasThrottled("daily", DAY)
      ? "daily"
      : null;

  const current = history.getMinutesBetween(floorTo(now, MINUTE), now + 1)[0] ?? history.createIdleMinute(now);
  const minute = buildTrailingMinute(history, now - lag_ms, current);
  const gauges = Object.fromEntries(LIMIT_KINDS.map((kind) => [kind, history.getGauge(kind, minute)])) as Record<
    LimitKind,
    LimitGauge
  >;
  const getMinHeadroom = (kinds: readonly LimitKind[]) =>
    kinds.map((kind) => gauges[kind].headroom).reduce(minNullable);
  const headrooms = Object.entries(HEADROOM_KINDS).map(([metric, kinds]) => [metric, getMinHeadroom(kinds)]);
  return {
    pool: history.pool,
    provider: getPoolProvider(history.pool),
    as_of: formatIsoTime(now - lag_ms),
    lag_ms,
    last_seen: lastSeen === 0 ? null : formatIsoTime(lastSeen),
    blocked,
    silent: false,
    headroom: getMinHeadroom(LIMIT_KINDS),
    ...(Object.fromEntries(headrooms) as Record<HeadroomMetric, number | null>),
    gauges,
    shared_with: [...history.own.siblings],
  };
}

/** Blocked pools first, then by headroom, then those with no known limit. */
const compareByHeadroom = (a: LivePool, b: LivePool) =>
  Number(b.blocked !== null) - Number(a.blocked !== null) ||
  (a.headroom ?? 2) - (b.headroom ?? 2) ||
  a.pool.localeCompare(b.pool);

/** The pools that had traffic this week or have a configured limit, each over its latest complete 60 seconds. */
export async function readLivePools(store: Store, now: number, pools?: ReadonlySet<string>): Promise<LivePool[]> {
  const { merges } = await store.settings.getSnapshot();
  const lags = new Map<string, Set<number>>();
  for (const [unmergedPool, lag] of [...store.lag.current.punctualPools, ...store.lag.current.pools])
    lags.getOrInsertComputed(resolveMergedPool(unmergedPool, merges), () => new Set()).add(Math.max(0, lag));
  // With senders of different lags, neither the newest nor the complete 60 seconds may hide the other's load.
  const buildWorstPool = (history: PoolHistory) =>
    [...(lags.get(history.pool) ?? [0])]
      .sort((a, b) => a - b)
      .flatMap((lag) => buildLivePool(history, lag, now) ?? [])
      .sort(compareByHeadroom)[0] ?? null;
  const from = floorTo(now - store.lag.current.max_ms - MINUTE, MINUTE);
  const histories = await readPoolHistories(store, {
    from,
    to: floorTo(now, MINUTE) + MINUTE,
    pools,
    seconds: true,
    allSamples: true,
  });
  const livePools = [...histories.values()].map(buildWorstPool).filter((pool) => pool !== null);
  return (await markSilentPools(store, livePools, now)).sort(compareByHeadroom);
}

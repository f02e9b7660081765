import { floorTo, MINUTE, sumBy } from "#lib/util/index.ts";
import type { Store } from "../store.ts";
import { readPoolHistories } from "./history.ts";
import type { LivePool } from "./types.ts";

/** A pool is silent for at most this long, after which it is idle. */
const MAX_SILENCE_MS = 30 * MINUTE;
/** Traffic is steady if each of this many minutes before its last had calls. */
const STEADY_MINUTES = 2;
/** A Poisson process misses this many expected calls less than once in 100,000 times. */
const MIN_MISSING_CALLS = 12;

const getLastMinute = ({ last_seen }: LivePool) => floorTo(Date.parse(last_seen ?? ""), MINUTE);

/** Marks the pools whose steady traffic has stopped. Their load, and so their per-minute headroom, is unknown. */
export async function markSilentPools(store: Store, pools: LivePool[], now: number): Promise<LivePool[]> {
  const getSilenceMs = ({ pool, last_seen }: LivePool) =>
    now - Math.max(0, store.lag.current.punctualPools.get(pool) ?? 0) - Date.parse(last_seen ?? "");
  const candidates = pools.filter(
    (pool) => !pool.gauges?.rpm.charged && getSilenceMs(pool) > MINUTE && getSilenceMs(pool) < MAX_SILENCE_MS,
  );
  if (candidates.length === 0) return pools;
  const histories = await readPoolHistories(store, {
    from: Math.min(...candidates.map(getLastMinute)) - STEADY_MINUTES * MINUTE,
    to: floorTo(now, MINUTE) + MINUTE,
    pools: new Set(candidates.map(({ pool }) => pool)),
  });
  return pools.map((pool) => {
    const end = getLastMinute(pool);
    const minutes = histories.get(pool.pool)?.getMinutesBetween(end - STEADY_MINUTES * MINUTE, end) ?? [];
    const missingCalls =
      (sumBy(minutes, ({ charged }) => charged.requests) / STEADY_MINUTES) * (getSilenceMs(pool) / MINUTE);
    if (minutes.length < STEADY_MINUTES || missingCalls < MIN_MISSING_CALLS || pool.blocked) return pool;
    return {
      ...pool,
      silent: true,
      headroom: null,
      rpm_headroom: null,
      tpm_headroom: null,
      concurrency_headroom: null,
    };
  });
}

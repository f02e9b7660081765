import { ceilTo, HOUR } from "#lib/util/index.ts";
import type { Store } from "../store.ts";
import { type PoolHistory, readPoolHistories } from "./history.ts";

/** Below this many hours, reading by minute is as fast. */
const MIN_HOUR_COUNT = 3;

/** Finds the `hours` whose headroom cannot be computed from peaks: `peak` is not built yet, or a limit changed. */
function findHoursToSplit(history: PoolHistory, hours: ReadonlySet<number>): number[] {
  return history.minutes.flatMap(({ start, peak, limitSamples }) => {
    if (!hours.has(start)) return [];
    const previous = history.createIdleMinute(start);
    const limitsUnchanged = limitSamples.every(
      ({ kind, limit }) => limit === null || limit === history.getLimit(kind, previous),
    );
    return peak && limitsUnchanged ? [] : start;
  });
}

/**
 * Reads histories by hour where that gives the same headroom between any two `edges` as by minute, from 1/60 of the
 * rows. Merged pools are read by minute, because their peaks may be in different minutes, as are pools whose limits
 * change in most hours.
 */
export async function readHourlyHistories(store: Store, edges: readonly number[], pools: ReadonlySet<string>) {
  const range = { from: edges[0] ?? 0, to: edges.at(-1) ?? 0 };
  const hours = new Set<number>();
  for (let index = 1; index < edges.length; index++) {
    for (let hour = ceilTo(edges[index - 1]!, HOUR); hour + HOUR <= edges[index]!; hour += HOUR) hours.add(hour);
  }
  const mergedPools = new Set((await store.settings.getSnapshot()).merges.values());
  const pendingPools = new Set([...pools].filter((pool) => !mergedPools.has(pool)));
  const histories = new Map<string, PoolHistory>();

  while (hours.size >= MIN_HOUR_COUNT && pendingPools.size > 0) {
    const hoursToSplit: number[] = [];
    for (const [pool, history] of await readPoolHistories(store, { ...range, pools: pendingPools, hours })) {
      const poolHoursToSplit = findHoursToSplit(history, hours);
      if (poolHoursToSplit.length === 0) histories.set(pool, history);
      if (poolHoursToSplit.length === 0 || poolHoursToSplit.length > hours.size / 2) pendingPools.delete(pool);
      else hoursToSplit.push(...poolHoursToSplit);
    }
    for (const hour of hoursToSplit) hours.delete(hour);
  }
  const remainingPools = new Set([...pools].filter((pool) => !histories.has(pool)));
  return remainingPools.size === 0
    ? histories
    : new Map([...histories, ...(await readPoolHistories(store, { ...range, pools: remainingPools }))]);
}

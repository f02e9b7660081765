import { resolveMergedPool, type SumMeasure } from "#lib/model/index.ts";
import { BASE_TIER, CUBES, getFinestTier } from "#lib/storage/index.ts";
import { floorTo, MINUTE } from "#lib/util/index.ts";
import type { Store } from "../store.ts";
import { BASELINE_HOURS, countHiddenWaits, findHiddenWaits } from "./hidden-waits.ts";
import type { PaceBaseline } from "./pace-baseline.ts";
import { HOUR_MINUTES, iterateEdges, type PoolStep, scanPools } from "./pool-steps.ts";
import { createCellLookup, scanGroupsByPool, type TimelineGrid, toMinuteRanges } from "./step-cells.ts";
import { findTotalFailures, TOTAL_FAILURE_MEASURES } from "./total-failures.ts";

/** An hour with a lower share of inconclusive failures cannot contain a whole minute of them. */
const MIN_HOURLY_SHARE = 0.005;
const MAX_UNBOUNDED_MINUTES = 35 * 24 * HOUR_MINUTES;

/** How one pool's minute changes the counting of its requests. */
interface MinuteAnomaly {
  isTotalFailure?: true;
  /** Set if some of the minute's slow calls are hidden waits. */
  baseline?: PaceBaseline;
}

/** Finds the anomalies of the epoch minutes `[from, to)`, by merged pool. Only hours that can have any are read by minute. */
export async function findPoolAnomalies(store: Store, from: number, to: number, now: number) {
  const firstHour = floorTo(from, HOUR_MINUTES);
  const hourly = await scanPools(store, iterateEdges(firstHour, to + HOUR_MINUTES - 1, HOUR_MINUTES), [
    "inconclusive_failures",
    "requests_succeeded",
    "slow_calls",
  ]);
  const edges = new Set<number>();
  const candidatePools = new Set<string>();
  for (const [pool, steps] of hourly.stepsByPool) {
    for (const { cell, start } of steps) {
      const getSum = (measure: SumMeasure) => hourly.cells.getSum(cell, measure);
      const hasSlowCalls = getSum("slow_calls") > 0;
      if (!hasSlowCalls && getSum("inconclusive_failures") <= MIN_HOURLY_SHARE * getSum("requests_succeeded")) continue;
      candidatePools.add(pool);
      // A run of failures may begin before its hour.
      for (const edge of iterateEdges(start - 15, start + HOUR_MINUTES + 15, 1)) edges.add(edge);
      if (hasSlowCalls)
        for (const edge of iterateEdges(start - BASELINE_HOURS * HOUR_MINUTES, start, HOUR_MINUTES)) edges.add(edge);
    }
  }

  const anomalies = new Map<string, Map<number, MinuteAnomaly>>();
  if (edges.size === 0) return anomalies;
  const { cells, stepsByPool } = await scanPools(store, edges, [
    ...TOTAL_FAILURE_MEASURES,
    "pace_bins",
    "slow_call_paces",
    "slow_calls",
  ]);
  const isMinute = (start: number) => edges.has(start + 1);
  const updateAnomaly = (pool: string, minute: number, change: MinuteAnomaly) => {
    if (minute < from || minute >= to || !isMinute(minute)) return;
    Object.assign(anomalies.getOrInsert(pool, new Map()).getOrInsert(minute, {}), change);
  };
  const minutesByPool = new Map<string, PoolStep[]>();
  for (const pool of candidatePools) {
    const steps = stepsByPool.get(pool) ?? [];
    minutesByPool.set(
      pool,
      steps.filter(({ start }) => isMinute(start)),
    );
    for (const [minute, baseline] of findHiddenWaits(cells, steps)) updateAnomaly(pool, minute, { baseline });
  }
  for (const { pool, minutes } of await findTotalFailures(store, cells, minutesByPool, now))
    for (const minute of minutes) updateAnomaly(pool, minute, { isTotalFailure: true });
  return anomalies;
}

/**
 * Counts the impact that only a whole pool's traffic shows: inconclusive failures while nearly every request fails,
 * and calls whose latency is so far above the pool's baseline that it must contain an SDK's retries.
 */
export async function applyPoolAnomalies(store: Store, timeline: TimelineGrid, now: number): Promise<void> {
  const { grid, edges } = timeline;
  const candidateStarts = grid.starts.filter(
    (_, cell) => grid.cells.getSum(cell, "inconclusive_failures") + grid.cells.getSum(cell, "slow_calls") > 0,
  );
  if (candidateStarts.length === 0) return;
  const to = Math.min(edges[edges.indexOf(candidateStarts.at(-1)!) + 1]!, Math.ceil(now / MINUTE) + HOUR_MINUTES);
  const [start = 0] = candidateStarts;
  const from = to - start > MAX_UNBOUNDED_MINUTES ? Math.max(start, await findFirstMinute(store)) : start;
  const anomalies = await findPoolAnomalies(store, from, to, now);
  if (anomalies.size === 0) return;

  const { merges } = await store.settings.getSnapshot();
  const findCell = createCellLookup(timeline);
  const minutes = [...anomalies.values()].flatMap((byMinute) => [...byMinute.keys()]).sort((a, b) => a - b);
  for (const range of toMinuteRanges(minutes)) {
    const { cells, entries } = await scanGroupsByPool(store, timeline, range, [
      "inconclusive_failures",
      "slow_call_paces",
    ]);
    for (const { cell, minute, group, pool } of entries) {
      const anomaly = anomalies.get(resolveMergedPool(pool, merges))?.get(minute);
      const target = findCell(group, minute);
      if (!anomaly || target === undefined) continue;
      if (anomaly.baseline) grid.cells.add(target, "requests_delayed", countHiddenWaits(cells, cell, anomaly.baseline));
      if (!anomaly.isTotalFailure) continue;
      grid.cells.add(target, "impact_failures", cells.getSum(cell, "inconclusive_failures"));
      grid.cells.add(target, "exempt_failures", -cells.getSum(cell, "inconclusive_failures"));
    }
  }
}

/** Bounds the hourly scan of a range that begins long before the first record. */
async function findFirstMinute({ sql }: Store): Promise<number> {
  const [row] = await sql<{ minute: number | null }[]>`
    select least((select min(bucket) from rollups where tier = ${BASE_TIER.id}),
      (select min(bucket) from rollups where tier = ${getFinestTier(CUBES.pool).id})) as minute`;
  return row?.minute ?? 0;
}

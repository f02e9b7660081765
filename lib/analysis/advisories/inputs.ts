import { resolveMergedPool } from "#lib/model/index.ts";
import { getModelCounting } from "#lib/providers/index.ts";
import type { PoolHistory, Store } from "#lib/query/index.ts";
import {
  type AttemptRow,
  CUBES,
  createRowFilter,
  fetchRecordRows,
  scanRollups,
  selectInTimeRanges,
  toEpochMinute,
} from "#lib/storage/index.ts";
import { MINUTE, SECOND, type TimeRange } from "#lib/util/index.ts";
import { getChargesBySecond } from "./peaks.ts";

/** A pool's input tokens per minute since `from`: the total, and the cache reads that count against no limit. */
export interface InputByMinute {
  from: number;
  total: Float64Array;
  freeCacheReads: Float64Array;
}

export async function readInputByMinute(store: Store, pool: string, { from, to }: TimeRange): Promise<InputByMinute> {
  const { merges } = await store.settings.getSnapshot();
  const { cells, groups, starts } = await scanRollups(store, {
    cube: CUBES.pool,
    edges: [toEpochMinute(from), toEpochMinute(to)],
    perMinuteFrom: toEpochMinute(from),
    measures: ["input_tokens", "cache_read_tokens"],
    getGroupIndex: ({ pool: storedPool, labels }) =>
      storedPool !== null && resolveMergedPool(storedPool, merges) === pool
        ? Number(getModelCounting(labels.provider, labels.model).freeCacheReads)
        : -1,
  });
  const all = new Float64Array((to - from) / MINUTE);
  const free = new Float64Array(all.length);
  starts.forEach((start, cell) => {
    const index = start - toEpochMinute(from);
    all[index] = (all[index] ?? 0) + cells.getSum(cell, "input_tokens");
    if (groups[cell] === 1) free[index] = cells.getSum(cell, "cache_read_tokens");
  });
  return { from, total: all, freeCacheReads: free };
}

const SAMPLE_SIZE = 3000;
const MIN_SAMPLED_SECONDS = 100;

/**
 * Returns a pool's attempts: all of them up to `SAMPLE_SIZE`, otherwise those of evenly spaced seconds. Rollups
 * identify the seconds with traffic, which avoids scanning other pools' records.
 */
export async function sampleAttempts(store: Store, history: PoolHistory, range: TimeRange): Promise<AttemptRow[]> {
  const activeSeconds: { from: number; count: number }[] = [];
  let requests = 0;
  getChargesBySecond(history, range, "requests").forEach((count, second) => {
    if (count > 0) activeSeconds.push({ from: range.from + second * SECOND, count });
    requests += count;
  });
  if (requests === 0) return [];
  const sampledSecondCount = Math.min(
    activeSeconds.length,
    Math.max(MIN_SAMPLED_SECONDS, Math.floor((activeSeconds.length * SAMPLE_SIZE) / requests)),
  );
  const perSecond = requests <= SAMPLE_SIZE ? SAMPLE_SIZE : Math.ceil((2 * SAMPLE_SIZE) / sampledSecondCount);
  // A second with more than `perSecond` attempts is truncated.
  const sampledRanges = Array.from({ length: sampledSecondCount }, (_, index) => {
    const { from = 0, count = 1 } =
      activeSeconds[Math.floor((index * activeSeconds.length) / sampledSecondCount)] ?? {};
    return { from, to: from + Math.ceil(SECOND * Math.min(1, perSecond / count)) };
  });

  const { sql } = store;
  const { condition, matches } = await createRowFilter(store, { pool: [history.pool] });
  const rangeCondition = sql`ts >= ${new Date(range.from)} and ts < ${new Date(range.to)} and ${condition}`;
  const rows = await fetchRecordRows(
    store.dictionary,
    sql`${selectInTimeRanges(sql, sampledRanges, rangeCondition)} limit ${3 * SAMPLE_SIZE}`,
  );
  return rows.filter(matches);
}

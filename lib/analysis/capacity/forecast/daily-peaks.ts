import { Grouping, LIMIT_KINDS, type LimitKind, MICROS_PER_MS, type SumMeasure } from "#lib/model/index.ts";
import { getModelCounting } from "#lib/providers/index.ts";
import type { Store } from "#lib/query/index.ts";
import { CUBES, scanRollups, toEpochMinute } from "#lib/storage/index.ts";
import { MINUTE } from "#lib/util/index.ts";
import {
  DEMAND_MEASURES,
  EXCLUDE_GATEWAY_FILTER,
  getOfferedRequests,
  getOfferedTokens,
} from "../../diagnosis/minutes.ts";

/** One pool's demand on one day: the busiest minute for a per-minute limit, and the total for a daily limit. */
export type DemandPeaks = Record<LimitKind, number>;
type PeaksByPool = Map<string, DemandPeaks>;

const PEAK_MEASURES = [
  ...DEMAND_MEASURES,
  "quota_tokens",
  "input_tokens",
  "output_tokens",
  "cache_read_tokens",
  "attempts",
  "throttled",
  "latency_us",
] as const satisfies SumMeasure[];

/** Calls `visit` for each pool in each step between `edges`, or in each minute. */
async function scanDemand(
  store: Store,
  edges: readonly number[],
  perMinute: boolean,
  visit: (pool: string, start: number, demand: DemandPeaks) => void,
): Promise<void> {
  const grouping = new Grouping(["pool"], EXCLUDE_GATEWAY_FILTER, (await store.settings.getSnapshot()).merges);
  const hasFreeCacheReads: boolean[] = [];
  const { cells, groups, starts } = await scanRollups(store, {
    cube: CUBES.pool,
    edges: edges.map(toEpochMinute),
    perMinuteFrom: perMinute ? toEpochMinute(edges[0] ?? 0) : undefined,
    measures: PEAK_MEASURES,
    getGroupIndex(series) {
      const group = series.kind === "traffic" && series.pool !== null ? grouping.getGroupIndex(series) : -1;
      if (group >= 0)
        hasFreeCacheReads[group] ??= getModelCounting(series.labels.provider, series.labels.model).freeCacheReads;
      return group;
    },
  });
  groups.forEach((group, cell) => {
    const getSum = (measure: SumMeasure) => cells.getSum(cell, measure);
    const [requests, tokens] = [getOfferedRequests(cells, cell), getOfferedTokens(cells, cell)];
    if (requests <= 0) return;
    // Rollups do not split demand into input, output and time in flight, so the served attempts are scaled to it.
    const tokenScale = getSum("quota_tokens") > 0 ? tokens / getSum("quota_tokens") : 0;
    const input = getSum("input_tokens") - (hasFreeCacheReads[group] ? getSum("cache_read_tokens") : 0);
    const meanLatencyUs = getSum("latency_us") / Math.max(1, getSum("attempts") - getSum("throttled"));
    visit(grouping.labels[group]?.pool ?? "", (starts[cell] ?? 0) * MINUTE, {
      rpm: requests,
      rpd: requests,
      tpm: tokens,
      tpd: tokens,
      input_tpm: input > 0 ? input * tokenScale : tokens,
      output_tpm: getSum("output_tokens") * tokenScale,
      concurrency: (requests * meanLatencyUs) / MICROS_PER_MS / MINUTE,
    });
  });
}

async function readPeaksOfDay(store: Store, from: number, to: number): Promise<PeaksByPool> {
  const peaksByPool: PeaksByPool = new Map();
  await scanDemand(store, [from, to], true, (pool, _start, demand) => {
    const peaks = peaksByPool.get(pool);
    if (!peaks) return void peaksByPool.set(pool, demand);
    for (const kind of LIMIT_KINDS)
      peaks[kind] = kind === "rpd" || kind === "tpd" ? peaks[kind] + demand[kind] : Math.max(peaks[kind], demand[kind]);
  });
  return peaksByPool;
}

/** A day's peaks take 1,440 blocks to read and its totals one, so peaks are cached under the day's start and totals. */
const peakCaches = new WeakMap<Store["sql"], Map<string, PeaksByPool>>();

/** Returns each pool's demand on each day between `dayEdges`. A pool without traffic on a day is absent from it. */
export async function readDailyPeaks(store: Store, dayEdges: readonly number[]): Promise<PeaksByPool[]> {
  const totalsByDay = new Map<number, string[]>();
  await scanDemand(store, dayEdges, false, (pool, start, demand) =>
    totalsByDay.getOrInsert(start, []).push(JSON.stringify([pool, demand])),
  );
  const previousCache = peakCaches.get(store.sql);
  const cache = new Map<string, PeaksByPool>();
  for (const [index, from] of dayEdges.slice(0, -1).entries()) {
    const totals = totalsByDay.get(from);
    const key = `${from} ${totals?.sort()}`;
    const cached = totals ? previousCache?.get(key) : new Map();
    cache.set(key, cached ?? (await readPeaksOfDay(store, from, dayEdges[index + 1] ?? from)));
  }
  peakCaches.set(store.sql, cache);
  return [...cache.values()];
}

import { Grouping, resolveMergedPool } from "#lib/model/index.ts";
import { isBatchPool } from "#lib/providers/index.ts";
import type { PoolHistory, Store } from "#lib/query/index.ts";
import { CUBES, scanRollups, toEpochMinute } from "#lib/storage/index.ts";
import { type TimeRange, UserError } from "#lib/util/index.ts";
import { EXCLUDE_GATEWAY_FILTER } from "../diagnosis/minutes.ts";
import { RATE_LIMIT_KINDS, type RateLimits } from "./types.ts";

/** Resolves `name` through pool merges. Throws for a batch pool. */
export async function resolvePlannedPool(store: Store, name: string): Promise<string> {
  const pool = resolveMergedPool(name, (await store.settings.getSnapshot()).merges);
  if (isBatchPool(pool)) throw new UserError("pool: batch traffic is not subject to per-minute limits.");
  return pool;
}

/** Returns the limits in effect at `time`. */
export function getEffectiveLimits(history: PoolHistory, time: number): RateLimits {
  const minute = history.createIdleMinute(time);
  const limits: RateLimits = {};
  for (const kind of RATE_LIMIT_KINDS) {
    const { limit } = history.getGauge(kind, minute);
    if (limit) limits[kind] = limit.value;
  }
  return limits;
}

/** Returns `measure` for each minute in which it is non-zero, excluding intended refusals. */
export async function countByMinute(store: Store, pool: string, range: TimeRange, measure: "attempts" | "first_tries") {
  const grouping = new Grouping(
    [],
    { pool: [pool], ...EXCLUDE_GATEWAY_FILTER },
    (await store.settings.getSnapshot()).merges,
  );
  const { cells, starts } = await scanRollups(store, {
    cube: CUBES.pool,
    edges: [toEpochMinute(range.from), toEpochMinute(range.to)],
    perMinuteFrom: toEpochMinute(range.from),
    measures: [measure, "refused_requests"],
    getGroupIndex: (series) => (series.kind === "traffic" ? grouping.getGroupIndex(series) : -1),
  });
  return starts
    .map((start, cell) => ({ start, count: cells.getSum(cell, measure) + cells.getSum(cell, "refused_requests") }))
    .filter(({ count }) => count > 0);
}

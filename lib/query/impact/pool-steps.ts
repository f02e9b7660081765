import { type Measure, resolveMergedPool } from "#lib/model/index.ts";
import { CUBES, scanRollups } from "#lib/storage/index.ts";
import { appendToGroup } from "#lib/util/index.ts";
import type { Store } from "../store.ts";

export const HOUR_MINUTES = 60;

export interface PoolStep {
  cell: number;
  start: number;
}

/** Reads `measures` between `edges`, in epoch minutes, for each merged pool. */
export async function scanPools(store: Store, edges: Iterable<number>, measures: readonly Measure[]) {
  const { merges } = await store.settings.getSnapshot();
  const pools = new Map<string, number>();
  const { cells, groups, starts } = await scanRollups(store, {
    cube: CUBES.pool,
    edges: [...new Set(edges)].sort((a, b) => a - b),
    measures,
    getGroupIndex: ({ kind, pool }) =>
      kind === "traffic" && pool !== null ? pools.getOrInsert(resolveMergedPool(pool, merges), pools.size) : -1,
  });
  const names = [...pools.keys()];
  const stepsByPool = new Map<string, PoolStep[]>();
  for (const [cell, start] of starts.entries()) appendToGroup(stepsByPool, names[groups[cell]!]!, { cell, start });
  return { cells, stepsByPool };
}

export function* iterateEdges(from: number, to: number, step: number) {
  for (let edge = from; edge <= to; edge += step) yield edge;
}

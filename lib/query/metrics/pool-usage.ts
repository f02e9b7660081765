import type { Dimension, Grouping } from "#lib/model/index.ts";
import { scanRollups, selectCube } from "#lib/storage/index.ts";
import { MINUTE } from "#lib/util/index.ts";
import type { Store } from "../store.ts";

/** For each pool that a group used, before merges: the start times of the steps in which it was used. */
export type PoolUsage = Map<string, number[]>;

/** Returns one `PoolUsage` per group index. `edges` are epoch minutes. */
export async function readPoolUsage(
  store: Store,
  grouping: Grouping,
  dimensions: readonly Dimension[],
  edges: readonly number[],
): Promise<PoolUsage[]> {
  const pairs: { group: number; pool: string }[] = [];
  const pairIndexes = new Map<string, number>();
  const { cells, groups, starts } = await scanRollups(store, {
    cube: selectCube([...dimensions, "pool"]),
    edges,
    measures: ["attempts"],
    filter: grouping.filter,
    getGroupIndex(series) {
      const { pool } = series;
      const group = series.kind === "traffic" ? grouping.getGroupIndex(series) : -1;
      return group < 0 || pool === null
        ? -1
        : pairIndexes.getOrInsertComputed(`${group} ${pool}`, () => pairs.push({ group, pool }) - 1);
    },
  });
  const byGroup: PoolUsage[] = [];
  for (let cell = 0; cell < cells.count; cell++) {
    if (cells.getSum(cell, "attempts") <= 0) continue;
    const { group, pool } = pairs[groups[cell]!]!;
    byGroup[group] ??= new Map();
    byGroup[group].getOrInsertComputed(pool, () => []).push(starts[cell]! * MINUTE);
  }
  return byGroup;
}

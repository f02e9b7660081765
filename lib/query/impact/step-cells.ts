import type { Dimension, Grouping, Measure, Series } from "#lib/model/index.ts";
import { findLowerBound, type RollupGrid, scanRollups, selectCube } from "#lib/storage/index.ts";
import type { Store } from "../store.ts";

/** A timeline's totals by group and step, which the corrections in this directory update in place. */
export interface TimelineGrid {
  grid: RollupGrid;
  grouping: Grouping;
  dimensions: readonly Dimension[];
  /** Epoch minutes. */
  edges: readonly number[];
}

/** Returns a lookup of the cell that holds `group` at epoch minute `minute`; `undefined` if there is none. */
export function createCellLookup({ grid, edges }: TimelineGrid) {
  const cells = new Map(grid.starts.map((start, cell) => [`${grid.groups[cell]} ${start}`, cell]));
  return (group: number, minute: number) => cells.get(`${group} ${edges[findLowerBound(edges, minute + 1) - 1]}`);
}

/** Reading this many extra minutes costs less than another query. */
const MAX_GAP_MINUTES = 10;

/** Covers ascending `minutes` with `[from, to)` ranges. */
export function toMinuteRanges(minutes: readonly number[]): [number, number][] {
  const ranges: [number, number][] = [];
  for (const minute of minutes) {
    const last = ranges.at(-1);
    if (last && minute <= last[1] + MAX_GAP_MINUTES) last[1] = minute + 1;
    else ranges.push([minute, minute + 1]);
  }
  return ranges;
}

/** Reads `measures` for the timeline's groups in each minute of `[from, to)`, split by unmerged pool. */
export async function scanGroupsByPool(
  store: Store,
  { grouping, dimensions }: TimelineGrid,
  [from, to]: readonly [number, number],
  measures: readonly Measure[],
) {
  const pairs: { group: number; pool: string }[] = [];
  const pairIndexes = new Map<string, number>();
  const { cells, groups, starts } = await scanRollups(store, {
    cube: selectCube([...dimensions, "pool"]),
    edges: [from, to],
    perMinuteFrom: from,
    measures,
    filter: grouping.filter,
    getGroupIndex(series: Series) {
      const { pool } = series;
      const group = series.kind === "traffic" ? grouping.getGroupIndex(series) : -1;
      if (group < 0 || pool === null) return -1;
      return pairIndexes.getOrInsertComputed(`${group} ${pool}`, () => pairs.push({ group, pool }) - 1);
    },
  });
  return { cells, entries: starts.map((minute, cell) => ({ cell, minute, ...pairs[groups[cell]!]! })) };
}

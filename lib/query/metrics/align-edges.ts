import type { Dimension } from "#lib/model/index.ts";
import { getLongRetentionGrain, listSplitHours, SPLIT_GRAIN, selectCube, toEpochMinute } from "#lib/storage/index.ts";
import { ceilTo, floorTo, formatIsoTime, HOUR, MINUTE } from "#lib/util/index.ts";
import type { Store } from "../store.ts";
import type { QueryWarning } from "./warnings.ts";

/** Aligns edges past raw retention to the grain that remains. The first and last round outwards, so the range stays covered. */
export async function alignEdges(store: Store, edges: readonly number[], dimensions: readonly Dimension[]) {
  const grain = getLongRetentionGrain(selectCube(dimensions)) * MINUTE;
  const isExact = (edge: number) => edge >= store.cutoffs.retentionCutoff * MINUTE || edge % grain === 0;
  if (edges.every(isExact)) return [...new Set(edges)];
  const splitHours = await listSplitHours(store.sql);
  const alignedEdges = edges.map((edge, index) => {
    if (isExact(edge)) return edge;
    const edgeGrain = splitHours.has(toEpochMinute(floorTo(edge, HOUR))) ? SPLIT_GRAIN * MINUTE : grain;
    return index === edges.length - 1 ? ceilTo(edge, edgeGrain) : floorTo(edge, edgeGrain);
  });
  return [...new Set(alignedEdges)];
}

/** Describes how `alignEdges` changed the `requested` edges to `aligned`, if it did. */
export function listRangeWarnings(requested: readonly number[], aligned: readonly number[]): QueryWarning[] {
  if (requested.length === aligned.length && requested.every((edge, index) => edge === aligned[index])) return [];
  const [from = 0, to = 0] = [aligned[0], aligned.at(-1)];
  const change =
    from === requested[0] && to === requested.at(-1)
      ? "some steps begin up to an hour early"
      : `these figures cover ${formatIsoTime(from)} to ${formatIsoTime(to)}, which is more than was requested`;
  return [{ code: "range_moved", message: `Data past raw retention is kept at a coarser resolution, so ${change}.` }];
}

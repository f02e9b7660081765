import type { Grouping } from "#lib/model/index.ts";
import { CUBES, findLowerBound, scanRollups } from "#lib/storage/index.ts";
import { MINUTE } from "#lib/util/index.ts";
import type { Store } from "../store.ts";

/** A group's depth in each minute that has a sample. */
export class QueueDepths {
  readonly times: number[] = [];
  readonly depths: number[] = [];

  getMax(from: number, to: number): number | null {
    const depthsInRange = this.depths.slice(findLowerBound(this.times, from), findLowerBound(this.times, to));
    return depthsInRange.length === 0 ? null : depthsInRange.reduce((highest, depth) => Math.max(highest, depth));
  }
}

/** By group. Each queue's highest sample in a minute, summed over the group's queues. */
export async function readQueueDepths(
  store: Store,
  grouping: Grouping,
  from: number,
  to: number,
): Promise<QueueDepths[]> {
  const groupByQueueIndex: number[] = [];
  const { cells, groups, starts } = await scanRollups(store, {
    cube: { ...CUBES.queue, requested: grouping.dimensions },
    filter: grouping.filter,
    edges: [from, to],
    perMinuteFrom: from,
    everyLabel: true,
    measures: ["queue_depth"],
    getGroupIndex(series) {
      const group = grouping.getGroupIndex(series);
      return group < 0 ? -1 : groupByQueueIndex.push(group) - 1;
    },
  });
  const byGroup: QueueDepths[] = [];
  for (let cell = 0; cell < cells.count; cell++) {
    const depth = cells.getMax(cell, "queue_depth");
    if (depth === null) continue;
    const group = groupByQueueIndex[groups[cell]!]!;
    byGroup[group] ??= new QueueDepths();
    const { times, depths } = byGroup[group];
    if (times.at(-1) === starts[cell]! * MINUTE) depths[depths.length - 1]! += depth;
    else {
      times.push(starts[cell]! * MINUTE);
      depths.push(depth);
    }
  }
  return byGroup;
}

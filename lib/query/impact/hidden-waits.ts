import type { MeasureCells } from "#lib/storage/index.ts";
import { floorTo } from "#lib/util/index.ts";
import {
  estimatePaceBaseline,
  getUsualTail,
  isHiddenWait,
  type PaceBaseline,
  type PaceHistogram,
} from "./pace-baseline.ts";
import { HOUR_MINUTES, iterateEdges, type PoolStep } from "./pool-steps.ts";

export const BASELINE_HOURS = 6;

/** Returns the baseline of each minute with hidden waits: the earlier calls of its hour and of `BASELINE_HOURS` before. */
export function findHiddenWaits(cells: MeasureCells, steps: readonly PoolStep[]): Map<number, PaceBaseline> {
  const found = new Map<number, PaceBaseline>();
  const hours = new Map<number, PaceHistogram>();
  const addCount = (histogram: PaceHistogram, bin: number, count: number) =>
    histogram.set(bin, (histogram.get(bin) ?? 0) + count);
  for (const [hour, hourSteps] of Map.groupBy(steps, ({ start }) => floorTo(start, HOUR_MINUTES))) {
    const earlierHours = [...iterateEdges(hour - BASELINE_HOURS * HOUR_MINUTES, hour - 1, HOUR_MINUTES)].flatMap(
      (start) => (hours.get(start)?.size ? hours.get(start)! : []),
    );
    const usualTail = getUsualTail(earlierHours);
    const history: PaceHistogram = new Map();
    for (const earlier of earlierHours) for (const [bin, count] of earlier) addCount(history, bin, count);
    const current = hours.getOrInsert(hour, new Map());
    for (const { cell, start } of hourSteps) {
      const baseline = cells.getSum(cell, "slow_calls") > 0 && estimatePaceBaseline(history, usualTail);
      if (baseline && countHiddenWaits(cells, cell, baseline) > 0) found.set(start, baseline);
      cells.forEachValue(cell, "pace_bins", (bin, count) => {
        // An incident must not become its own baseline. A lasting change enters it with the next hour.
        if (!found.has(start)) addCount(history, bin, count);
        addCount(current, bin, count);
      });
    }
  }
  return found;
}

export function countHiddenWaits(cells: MeasureCells, cell: number, baseline: PaceBaseline): number {
  let count = 0;
  cells.forEachValue(cell, "slow_call_paces", (slowCall, weight) => {
    if (isHiddenWait(slowCall, baseline)) count += weight;
  });
  return count;
}

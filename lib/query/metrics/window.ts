import type { DistributionMeasure, SumMeasure } from "#lib/model/index.ts";
import { BIN_COUNT, findLowerBound, getBinValue, type MeasureCells, type RollupGrid } from "#lib/storage/index.ts";
import { MINUTE } from "#lib/util/index.ts";
import type { MeasureTotals } from "./catalogue.ts";

/** Above this many steps, prefix sums are faster than a loop. */
const PREFIX_SUM_THRESHOLD = 2;
const binCounts = new Float64Array(BIN_COUNT);

/** The steps that have data, by group and then by time. All groups share the arrays, because there may be millions. */
export class GroupSteps {
  readonly cells: MeasureCells;
  /** The steps of group `n` are those from `offsets[n]` up to `offsets[n + 1]`. */
  readonly offsets: Int32Array;
  readonly cellIndexes: Int32Array;
  /** The start of each step, in epoch milliseconds. */
  readonly starts: Float64Array;

  constructor({ cells, groups, starts }: RollupGrid, groupCount: number) {
    const [attempts, samples] = [cells.sums.get("attempts"), cells.sums.get("samples")];
    // A cell is empty if all of its contributions have been retracted.
    const hasData = (cell: number) => (attempts?.[cell] ?? 0) + (samples?.[cell] ?? 0) > 0;
    const offsets = new Int32Array(groupCount + 2);
    for (let cell = 0; cell < cells.count; cell++) if (hasData(cell)) offsets[groups[cell]! + 2]!++;
    for (let index = 2; index < offsets.length; index++) offsets[index]! += offsets[index - 1]!;
    this.cells = cells;
    this.offsets = offsets;
    this.cellIndexes = new Int32Array(offsets[groupCount + 1]!);
    this.starts = new Float64Array(this.cellIndexes.length);
    for (let cell = 0; cell < cells.count; cell++) {
      if (!hasData(cell)) continue;
      const step = offsets[groups[cell]! + 1]!++;
      this.cellIndexes[step] = cell;
      this.starts[step] = starts[cell]! * MINUTE;
    }
  }

  hasSteps(group: number): boolean {
    return this.offsets[group]! < this.offsets[group + 1]!;
  }
}

/** A movable window over the steps of one group, which gives the totals of the steps within it. */
export class MetricWindow implements MeasureTotals {
  minutes = 0;
  /** Indexes into `steps`: the group's are from `first` up to `end`, and the window's from `low` up to `high`. */
  private readonly first: number;
  private readonly end: number;
  private low: number;
  private high: number;
  private failureCutoff = 0;
  private prefixSums: Map<SumMeasure, number[]> | null = null;
  private readonly steps: GroupSteps;

  constructor(steps: GroupSteps, group: number) {
    this.steps = steps;
    this.first = this.low = this.high = steps.offsets[group]!;
    this.end = steps.offsets[group + 1]!;
  }

  /** The start of each step in which the group has data, in epoch milliseconds. */
  get starts(): number[] {
    return Array.from(this.steps.starts.subarray(this.first, this.end));
  }

  /** Whether the group has data in a step that begins in `[from, to)`. */
  hasData(from = -Infinity, to = Infinity): boolean {
    return this.findStepIndex(this.first, from) < this.findStepIndex(this.first, to);
  }

  /** Selects the steps that begin in `[from, to)`. Open requests in steps before `failureCutoff` count as failed. */
  moveTo(from: number, to: number, failureCutoff: number): this {
    this.low = this.findStepIndex(this.low, from);
    this.high = this.findStepIndex(this.high, to);
    this.minutes = (to - from) / MINUTE;
    this.failureCutoff = failureCutoff;
    return this;
  }

  sum(measure: SumMeasure): number {
    const total = this.sumUpTo(measure, this.high);
    if (measure !== "requests_failed") return total;
    let end = this.high;
    while (end > this.low && this.steps.starts[end - 1]! >= this.failureCutoff) end--;
    return total + this.sumUpTo("requests_open", end);
  }

  highest(measure: DistributionMeasure): number | null {
    const { cells, cellIndexes } = this.steps;
    let highest: number | null = null;
    for (let index = this.low; index < this.high; index++) {
      const value = cells.getMax(cellIndexes[index]!, measure);
      if (value !== null && (highest === null || value > highest)) highest = value;
    }
    return highest;
  }

  /** The number of observations of `measure` whose value is above `threshold`. */
  countAbove(measure: DistributionMeasure, threshold: number): number {
    const { cells, cellIndexes } = this.steps;
    let count = 0;
    const addWeight = (value: number, weight: number) => {
      if (value > threshold) count += weight;
    };
    for (let index = this.low; index < this.high; index++) cells.forEachValue(cellIndexes[index]!, measure, addWeight);
    return count;
  }

  /** By nearest rank. */
  percentile(measure: DistributionMeasure, percent: number): number | null {
    const { cells, cellIndexes } = this.steps;
    const histogram = cells.distributions.get(measure);
    if (!histogram) return null;
    let total = 0;
    let lowest = BIN_COUNT;
    let highest = -1;
    for (let index = this.low; index < this.high; index++) {
      const from = histogram.getStartIndex(cellIndexes[index]!);
      const to = histogram.getStartIndex(cellIndexes[index]! + 1);
      if (from === to) continue;
      const { values, weights } = histogram;
      lowest = Math.min(lowest, values[from]! | 0);
      highest = Math.max(highest, values[to - 1]! | 0);
      for (let entry = from; entry < to; entry++) {
        binCounts[values[entry]! | 0]! += weights[entry]!;
        total += weights[entry]!;
      }
    }
    let bin = lowest;
    for (let rank = Math.ceil((total * percent) / 100); bin < highest && rank > binCounts[bin]!;)
      rank -= binCounts[bin++]!;
    binCounts.fill(0, lowest, highest + 1);
    return total > 0 ? getBinValue(bin) : null;
  }

  /** Finds the first step at or after `time`. Windows usually slide, so `startIndex` and the next index are tried first. */
  private findStepIndex(startIndex: number, time: number): number {
    const { first, end } = this;
    const { starts } = this.steps;
    if (startIndex > first && starts[startIndex - 1]! >= time) return findLowerBound(starts, time, first, startIndex);
    if (startIndex === end || starts[startIndex]! >= time) return startIndex;
    return startIndex + 1 === end || starts[startIndex + 1]! >= time
      ? startIndex + 1
      : findLowerBound(starts, time, startIndex, end);
  }

  private sumUpTo(measure: SumMeasure, high: number): number {
    const { first, low, steps } = this;
    const column = high > low ? steps.cells.sums.get(measure) : undefined;
    if (!column) return 0;
    if (high - low > PREFIX_SUM_THRESHOLD) {
      this.prefixSums ??= new Map();
      const prefixSums =
        this.prefixSums.get(measure) ?? this.prefixSums.getOrInsert(measure, this.buildPrefixSums(column));
      return prefixSums[high - first]! - prefixSums[low - first]!;
    }
    let total = 0;
    for (let index = low; index < high; index++) total += column[steps.cellIndexes[index]!]!;
    return total;
  }

  private buildPrefixSums(column: Float64Array): number[] {
    const prefixSums = [0];
    for (let index = this.first, total = 0; index < this.end; index++) {
      total += column[this.steps.cellIndexes[index]!]!;
      prefixSums.push(total);
    }
    return prefixSums;
  }
}

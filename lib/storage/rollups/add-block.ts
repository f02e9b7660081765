import { DISTRIBUTIONS, isDistribution, type Measure } from "#lib/model/index.ts";
import type { IntegerColumn } from "../encoding/typed-arrays.ts";
import type { CellSelection } from "./cell-keys.ts";
import type { MeasureCells } from "./cells.ts";
import type { HistogramColumn } from "./decoded-block.ts";
import type { SparseHistogram } from "./sparse-histogram.ts";

function addSum(amounts: IntegerColumn, { sources, targets, from, to }: CellSelection, totals: Float64Array): void {
  for (let index = from; index < to; index++) totals[targets[index]!]! += amounts[sources[index]!]!;
}

function addHistogram(
  { starts, values, weights }: HistogramColumn,
  { sources, targets, from, to }: CellSelection,
  histogram: SparseHistogram,
): void {
  for (let index = from; index < to; index++) {
    const start = starts[sources[index]!]!;
    const end = starts[sources[index]! + 1]!;
    if (start < end) histogram.addEntries(targets[index]!, values, weights, start, end);
  }
}

function addExtremes(
  { starts, values, weights }: HistogramColumn,
  { sources, targets, from, to }: CellSelection,
  histogram: SparseHistogram,
  direction: 1 | -1,
): void {
  for (let index = from; index < to; index++) {
    const start = starts[sources[index]!]!;
    const end = starts[sources[index]! + 1]!;
    const entry = direction === 1 ? end - 1 : start;
    if (start < end && weights[entry]! > 0) histogram.addExtreme(targets[index]!, values[entry]!, direction);
  }
}

/**
 * Adds `measures` of the selected cells to their targets in `cells`. With `extremesOnly`, values that cannot be a maximum
 * or minimum are skipped, which is correct only if no block of the same bucket has `retracts` set.
 */
export function addBlock(
  selection: CellSelection,
  cells: MeasureCells,
  measures: readonly Measure[],
  extremesOnly: boolean,
): void {
  for (const measure of measures) {
    const column = selection.block.measures.get(measure);
    if (!column) continue;
    if (!isDistribution(measure)) {
      addSum(column as IntegerColumn, selection, cells.getColumn(measure));
      continue;
    }
    const policy = extremesOnly ? DISTRIBUTIONS[measure] : "all";
    if (policy === "highest" || policy === "lowest")
      addExtremes(column as HistogramColumn, selection, cells.getHistogram(measure), policy === "highest" ? 1 : -1);
    else addHistogram(column as HistogramColumn, selection, cells.getHistogram(measure));
  }
}

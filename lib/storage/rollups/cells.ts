import type { DistributionMeasure, SumMeasure } from "#lib/model/index.ts";
import { growTypedArray } from "../encoding/typed-arrays.ts";
import { SparseHistogram } from "./sparse-histogram.ts";

/** Columnar storage for measures being aggregated. The caller defines what each cell index represents. */
export class MeasureCells {
  count = 0;
  private capacity = 64;
  readonly sums = new Map<SumMeasure, Float64Array>();
  readonly distributions = new Map<DistributionMeasure, SparseHistogram>();

  allocateCell(): number {
    if (this.count === this.capacity) {
      this.capacity *= this.capacity < 1 << 16 ? 4 : 2;
      for (const [measure, column] of this.sums) this.sums.set(measure, growTypedArray(column, this.capacity));
    }
    return this.count++;
  }

  /** `allocateCell()` invalidates the returned array. */
  getColumn(measure: SumMeasure): Float64Array {
    let column = this.sums.get(measure);
    if (!column) {
      column = new Float64Array(this.capacity);
      this.sums.set(measure, column);
    }
    return column;
  }

  getHistogram(measure: DistributionMeasure): SparseHistogram {
    let histogram = this.distributions.get(measure);
    if (!histogram) {
      histogram = new SparseHistogram();
      this.distributions.set(measure, histogram);
    }
    return histogram;
  }

  add(cell: number, measure: SumMeasure, amount: number): void {
    if (amount !== 0) this.getColumn(measure)[cell]! += amount;
  }

  addObservation(cell: number, measure: DistributionMeasure, value: number, weight: number): void {
    if (weight !== 0) this.getHistogram(measure).add(cell, value, weight);
  }

  getSum(cell: number, measure: SumMeasure): number {
    return this.sums.get(measure)?.[cell] ?? 0;
  }

  getMax(cell: number, measure: DistributionMeasure): number | null {
    const histogram = this.distributions.get(measure);
    if (!histogram) return null;
    const end = histogram.getStartIndex(cell + 1);
    return end > histogram.getStartIndex(cell) ? histogram.values[end - 1]! : null;
  }

  forEachValue(cell: number, measure: DistributionMeasure, visit: (value: number, weight: number) => void): void {
    const histogram = this.distributions.get(measure);
    if (!histogram) return;
    for (let index = histogram.getStartIndex(cell), end = histogram.getStartIndex(cell + 1); index < end; index++) {
      visit(histogram.values[index]!, histogram.weights[index]!);
    }
  }
}

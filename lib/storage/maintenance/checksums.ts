import { isDistribution, MEASURES, type Measure } from "#lib/model/index.ts";
import { hashId } from "../encoding/keys.ts";
import type { RollupAccumulator } from "../rollups/accumulator.ts";
import type { DecodedBlock } from "../rollups/decoded-block.ts";
import { isCustomColumn } from "../rollups/label-sets.ts";

const PRIME = 1_000_003;
/** Relative tolerance: far above accumulated rounding error, and far below one record in a busy minute. */
const TOLERANCE = 1e-12;

/** These decide only how the newest minutes are counted, and 0.3.0 stored other values in them. */
const UNVERIFIED_MEASURES: ReadonlySet<Measure> = new Set([
  "inconclusive_sent",
  "open_due",
  "retryable_due",
  "unlinked_retry_sent",
]);

const hashToWeight = (number: number) => 1 + (((number % PRIME) * 618_033) % PRIME) / PRIME;

/** Status and sender are excluded, because the rollups of earlier versions lack them. */
const hashLabel = (column: string, value: string | null) =>
  value !== null && isCustomColumn(column) ? hashId(value, column) % PRIME : 0;

/**
 * A weighted total for each bucket and measure, which changes if any amount, series or value does. One side of a
 * comparison is added and the other subtracted, so a month is compared without holding its cells.
 */
export class Checksums {
  private readonly buckets = new Map<number, { balance: Float64Array; size: Float64Array }>();

  async add(accumulator: RollupAccumulator, sign: 1 | -1): Promise<void> {
    await accumulator.lookUpSeries();
    const measureIndexes = [...accumulator.sums.keys(), ...accumulator.distributions.keys()].map(
      (name) => [name, MEASURES.indexOf(name)] as const,
    );
    accumulator.forEachCell((cell, bucket, series, labelSet) => {
      let cellHash = series.id;
      accumulator.labelSets.forEachValue(labelSet, (column, value) => {
        cellHash += hashLabel(column, value);
      });
      const { balance, size } = this.getTotals(bucket);
      for (const [measure, index] of measureIndexes) {
        let amount = 0;
        if (!isDistribution(measure)) amount = accumulator.getSum(cell, measure);
        else
          accumulator.forEachValue(cell, measure, (value, weight) => {
            amount += weight * hashToWeight(value);
          });
        balance[index]! += sign * amount * hashToWeight(cellHash);
        size[index]! += Math.abs(amount);
      }
    });
  }

  addBlock(block: DecodedBlock, measures: readonly Measure[], sign: 1 | -1): void {
    const cellHashes = Float64Array.from(block.seriesIds);
    for (const [name, label] of block.labels) {
      const valueHashes = label?.values.map((value) => hashLabel(name, value)) ?? [];
      label?.valueIndexes.forEach((valueIndex, cell) => {
        cellHashes[cell]! += valueHashes[valueIndex]!;
      });
    }
    const cellWeights = cellHashes.map(hashToWeight);
    const { balance, size } = this.getTotals(block.bucket);
    for (const measure of measures) {
      const column = block.measures.get(measure);
      const index = MEASURES.indexOf(measure);
      for (let cell = 0; column && cell < cellWeights.length; cell++) {
        let amount = 0;
        if (!("starts" in column)) amount = column[cell]!;
        else
          for (let entry = column.starts[cell]!; entry < column.starts[cell + 1]!; entry++)
            amount += column.weights[entry]! * hashToWeight(column.values[entry]!);
        balance[index]! += sign * amount * cellWeights[cell]!;
        size[index]! += Math.abs(amount);
      }
    }
  }

  listDifferences(): { bucket: number; measures: Measure[] }[] {
    return [...this.buckets]
      .map(([bucket, { balance, size }]) => ({
        bucket,
        measures: MEASURES.filter(
          (measure, index) => !UNVERIFIED_MEASURES.has(measure) && Math.abs(balance[index]!) > size[index]! * TOLERANCE,
        ),
      }))
      .filter(({ measures }) => measures.length > 0);
  }

  private getTotals(bucket: number) {
    return this.buckets.getOrInsertComputed(bucket, () => ({
      balance: new Float64Array(MEASURES.length),
      size: new Float64Array(MEASURES.length),
    }));
  }
}

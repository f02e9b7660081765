import { DISTRIBUTIONS, type DistributionMeasure, isExtremeMeasure, type Measure } from "#lib/model/index.ts";
import { writeIntegers } from "../encoding/integers.ts";
import { createScratchArray } from "../encoding/typed-arrays.ts";
import { VarintWriter } from "../encoding/varint.ts";
import type { MeasureCells } from "./cells.ts";
import type { LabelColumns, LabelSets } from "./label-sets.ts";
import type { SparseHistogram } from "./sparse-histogram.ts";
import { BASE_TIER, type Tier } from "./tiers.ts";

/**
 * One bucket of one tier: a row of `rollups`. Each column is `PACKED_MARKER`, then sequences of `writeIntegers`:
 *
 * - `series`: the cell count and the first id as varints, then the differences between the cells' ascending ids.
 * - A sum: each cell's amount.
 * - A distribution: each cell's entry count; the lowest value of each cell that has any; the differences between the
 *   consecutive values of a cell; each entry's weight.
 *
 * A measure is `null` if no cell has it. Columns without the marker are in the format of varint-columns.ts.
 */
export type RollupBlock = {
  tier: number;
  bucket: number;
  /** Set only on a newly built block. */
  shard?: number;
  /** Whether it retracts a candidate maximum or minimum that another block of its bucket holds. */
  retracts: boolean;
  series: Buffer;
  /** A series has one cell for each combination of these. */
  labels?: LabelColumns | null;
} & { [Name in Measure]?: Buffer | null };

/** The varint of negative zero, with which no column of the earlier format begins. */
export const PACKED_MARKER = 0x40;

const writer = new VarintWriter();
const getAmounts = createScratchArray(Float64Array);
const getFirstValues = createScratchArray(Float64Array);
const getDifferences = createScratchArray(Float64Array);
const getWeights = createScratchArray(Float64Array);

const writeMarker = () => writer.write(0, true);

function encodeSum(column: Float64Array, order: Int32Array): Buffer | null {
  const amounts = getAmounts(order.length);
  let isEmpty = true;
  for (let index = 0; index < order.length; index++) {
    const amount = column[order[index]!]!;
    amounts[index] = amount;
    if (amount !== 0) isEmpty = false;
  }
  if (isEmpty) return null;
  writeMarker();
  writeIntegers(writer, amounts, order.length);
  return writer.flush();
}

function encodeHistogram(
  block: RollupBlock,
  measure: DistributionMeasure,
  histogram: SparseHistogram,
  order: Int32Array,
): Buffer | null {
  const isExtreme = isExtremeMeasure(measure);
  const policy = isExtreme && block.tier !== BASE_TIER.id ? DISTRIBUTIONS[measure] : "all";
  const starts = histogram.getStarts();
  const { values, weights } = histogram;
  const entryCounts = getAmounts(order.length);
  const firstValues = getFirstValues(order.length);
  const differences = getDifferences(starts[starts.length - 1]!);
  const entryWeights = getWeights(starts[starts.length - 1]!);
  let firstCount = 0;
  let entryCount = 0;
  for (let index = 0; index < order.length; index++) {
    const cell = order[index]!;
    entryCounts[index] = 0;
    if (cell + 1 >= starts.length || starts[cell] === starts[cell + 1]) continue;
    const from = policy === "highest" ? starts[cell + 1]! - 1 : starts[cell]!;
    const to = policy === "lowest" ? from + 1 : starts[cell + 1]!;
    entryCounts[index] = to - from;
    firstValues[firstCount++] = values[from]!;
    for (let entry = from; entry < to; entry++) {
      if (entry > from) differences[entryCount - firstCount] = values[entry]! - values[entry - 1]!;
      const weight = policy === "all" ? weights[entry]! : 1;
      if (isExtreme && weight < 0) block.retracts = true;
      entryWeights[entryCount++] = weight;
    }
  }
  if (entryCount === 0) return null;
  writeMarker();
  writeIntegers(writer, entryCounts, order.length);
  writeIntegers(writer, firstValues, firstCount);
  writeIntegers(writer, differences, entryCount - firstCount);
  writeIntegers(writer, entryWeights, entryCount);
  return writer.flush();
}

/** Aggregated cells, with the series and label set of each. */
export interface KeyedCells {
  cells: MeasureCells;
  labelSets: LabelSets;
  getSeriesId(cell: number): number;
  getLabelSet(cell: number): number;
}

/** A series id has 31 bits, which leaves 22 of a double for the position of its cell. */
const CELL_SLOTS = 2 ** 22;

/** Encodes the cells in `cellIndexes`, of which there must be at least one, as a block. */
export function encodeBlock(
  tier: Tier,
  bucket: number,
  { cells, labelSets, getSeriesId, getLabelSet }: KeyedCells,
  cellIndexes: readonly number[],
): RollupBlock {
  const cellCount = cellIndexes.length;
  const sorted = getFirstValues(cellCount).subarray(0, cellCount);
  for (let index = 0; index < cellCount; index++) sorted[index] = getSeriesId(cellIndexes[index]!) * CELL_SLOTS + index;
  sorted.sort();
  const order = new Int32Array(cellCount);
  const sets = new Int32Array(cellCount);
  const idDifferences = getDifferences(cellCount);
  const firstId = Math.floor(sorted[0]! / CELL_SLOTS);
  for (let index = 0, previousId = firstId; index < cellCount; index++) {
    const id = Math.floor(sorted[index]! / CELL_SLOTS);
    order[index] = cellIndexes[sorted[index]! - id * CELL_SLOTS]!;
    sets[index] = getLabelSet(order[index]!);
    idDifferences[index] = id - previousId;
    previousId = id;
  }
  writeMarker();
  writer.write(cellCount);
  writer.write(firstId);
  writeIntegers(writer, idDifferences, cellCount);
  const block: RollupBlock = { tier: tier.id, bucket, retracts: false, series: writer.flush()! };
  block.labels = labelSets.encode(sets);
  for (const [measure, column] of cells.sums) block[measure] = encodeSum(column, order);
  for (const [measure, histogram] of cells.distributions)
    block[measure] = encodeHistogram(block, measure, histogram, order);
  return block;
}

import { isDistribution, type Measure } from "#lib/model/index.ts";
import { readIntegers } from "../encoding/integers.ts";
import { type ColumnAllocator, createScratchArray, type IntegerColumn } from "../encoding/typed-arrays.ts";
import { VarintReader } from "../encoding/varint.ts";
import { PACKED_MARKER, type RollupBlock } from "./block.ts";
import { decodeLabelColumn, type LabelColumn } from "./label-sets.ts";
import { readVarintHistogram, readVarintIds, readVarintSum } from "./varint-columns.ts";

/** The entries of cell `n` are those from `starts[n]` up to `starts[n + 1]`, in ascending order of value. */
export interface HistogramColumn {
  starts: IntegerColumn;
  values: IntegerColumn;
  weights: IntegerColumn;
}

const getCellValues = createScratchArray(Float64Array);
const getFirstValues = createScratchArray(Float64Array);
const getDifferences = createScratchArray(Float64Array);
const getEntryValues = createScratchArray(Float64Array);

/** Returns a reader positioned after `PACKED_MARKER`, or `null` if `packed` is in the earlier format. */
function openPackedColumn(packed: Buffer): VarintReader | null {
  if (packed[0] !== PACKED_MARKER) return null;
  const reader = new VarintReader(packed);
  reader.read();
  return reader;
}

function decodeSeriesIds(packed: Buffer, allocator: ColumnAllocator): IntegerColumn {
  const reader = openPackedColumn(packed);
  if (!reader) {
    const { ids, count } = readVarintIds(packed);
    return allocator.createColumn(ids, count);
  }
  const cellCount = reader.read();
  const ids = getCellValues(cellCount);
  let id = reader.read();
  readIntegers(reader, ids, cellCount);
  for (let cell = 0; cell < cellCount; cell++) {
    id += ids[cell]!;
    ids[cell] = id;
  }
  return allocator.createColumn(ids, cellCount);
}

function decodeSum(packed: Buffer, cellCount: number, allocator: ColumnAllocator): IntegerColumn {
  const amounts = getCellValues(cellCount);
  const reader = openPackedColumn(packed);
  if (reader) readIntegers(reader, amounts, cellCount);
  else readVarintSum(packed, amounts, cellCount);
  return allocator.createColumn(amounts, cellCount);
}

/** Fills `starts` as in `HistogramColumn`, and returns the entries in scratch arrays. */
function readPackedHistogram(reader: VarintReader, starts: Float64Array, cellCount: number) {
  readIntegers(reader, starts, cellCount);
  let entryCount = 0;
  let firstCount = 0;
  for (let cell = 0; cell < cellCount; cell++) {
    const count = starts[cell]!;
    starts[cell] = entryCount;
    entryCount += count;
    if (count > 0) firstCount++;
  }
  starts[cellCount] = entryCount;
  const firstValues = getFirstValues(firstCount);
  const differences = getDifferences(entryCount);
  const values = getEntryValues(entryCount);
  readIntegers(reader, firstValues, firstCount);
  readIntegers(reader, differences, entryCount - firstCount);
  for (let cell = 0, entry = 0, firstIndex = 0; cell < cellCount; cell++) {
    const end = starts[cell + 1]!;
    if (entry === end) continue;
    values[entry++] = firstValues[firstIndex++]!;
    for (; entry < end; entry++) values[entry] = values[entry - 1]! + differences[entry - firstIndex]!;
  }
  const weights = differences;
  readIntegers(reader, weights, entryCount);
  return { values, weights };
}

function decodeHistogram(packed: Buffer, cellCount: number, allocator: ColumnAllocator): HistogramColumn {
  const starts = getCellValues(cellCount + 1);
  const reader = openPackedColumn(packed);
  const { values, weights } = reader
    ? readPackedHistogram(reader, starts, cellCount)
    : readVarintHistogram(packed, starts, cellCount);
  return {
    starts: allocator.createColumn(starts, cellCount + 1),
    values: allocator.createColumn(values, starts[cellCount]!),
    weights: allocator.createColumn(weights, starts[cellCount]!),
  };
}

/** The columns of a block that have been decoded, with one item for each cell. A column that it lacks is `null`. */
export class DecodedBlock {
  readonly tier: number;
  readonly bucket: number;
  readonly retracts: boolean;
  readonly seriesIds: IntegerColumn;
  readonly measures = new Map<Measure, IntegerColumn | HistogramColumn | null>();
  readonly labels = new Map<string, LabelColumn | null>();

  constructor(block: RollupBlock, allocator: ColumnAllocator) {
    this.tier = block.tier;
    this.bucket = block.bucket;
    this.retracts = block.retracts;
    this.seriesIds = decodeSeriesIds(block.series, allocator);
  }

  /** Decodes `measures` and all label columns of `block`, except those that are already decoded. */
  addColumns(block: RollupBlock, measures: readonly Measure[], allocator: ColumnAllocator): this {
    const cellCount = this.seriesIds.length;
    for (const measure of measures) {
      if (this.measures.has(measure)) continue;
      const packed = block[measure];
      const decodeColumn = isDistribution(measure) ? decodeHistogram : decodeSum;
      this.measures.set(measure, packed ? decodeColumn(packed, cellCount, allocator) : null);
    }
    for (const [name, column] of Object.entries(block.labels ?? {}))
      if (!this.labels.has(name)) this.labels.set(name, column && decodeLabelColumn(column, cellCount, allocator));
    return this;
  }
}

export const decodeBlock = (block: RollupBlock, measures: readonly Measure[], allocator: ColumnAllocator) =>
  new DecodedBlock(block, allocator).addColumns(block, measures, allocator);

import { createScratchArray, growTypedArray, type IntegerColumn } from "../encoding/typed-arrays.ts";

/** Runs up to this long are sorted by insertion. */
const SHORT_RUN = 12;
const COMPACTION_THRESHOLD = 1 << 17;
const MAX_DENSE_RANGE = 1 << 16;
/** The weight of each value in a dense range, and one bit for each value that has any. Both are zero between runs. */
const denseWeights = new Float64Array(MAX_DENSE_RANGE);
const denseBitmap = new Int32Array(MAX_DENSE_RANGE / 32);
const getValuesByCell = createScratchArray(Float64Array);
const getWeightsByCell = createScratchArray(Float64Array);

/** One distribution of many cells: signed weights by cell and value, appended in any order and sorted on demand. */
export class SparseHistogram {
  private cells = new Int32Array(64);
  values = new Float64Array(64);
  weights = new Float64Array(64);
  /** For each cell, 1 more than the index of the entry that `addExtreme` maintains. */
  private extremeIndexes = new Int32Array(0);
  private length = 0;
  private cellCount = 0;
  private starts: Int32Array | null = null;

  add(cell: number, value: number, weight: number): void {
    if (this.length === this.cells.length) this.reserveEntries(1);
    const index = this.length++;
    this.cells[index] = cell;
    this.values[index] = value;
    this.weights[index] = weight;
    if (cell >= this.cellCount) this.cellCount = cell + 1;
    this.starts = null;
  }

  /** Adds the entries `from` up to `to` of `values` and `weights` to `cell`. */
  addEntries(cell: number, values: IntegerColumn, weights: IntegerColumn, from: number, to: number): void {
    if (this.length + to - from > this.cells.length) this.reserveEntries(to - from);
    const { cells, values: ownValues, weights: ownWeights } = this;
    let index = this.length;
    for (let entry = from; entry < to; entry++, index++) {
      cells[index] = cell;
      ownValues[index] = values[entry]!;
      ownWeights[index] = weights[entry]!;
    }
    this.length = index;
    if (cell >= this.cellCount) this.cellCount = cell + 1;
    this.starts = null;
  }

  /** Like `add`, for a cell of which only the highest (1) or lowest (-1) value matters. */
  addExtreme(cell: number, value: number, direction: 1 | -1): void {
    if (cell >= this.extremeIndexes.length) this.extremeIndexes = growTypedArray(this.extremeIndexes, cell * 2 + 64);
    const index = this.extremeIndexes[cell]! - 1;
    if (index < 0) {
      this.add(cell, value, 1);
      this.extremeIndexes[cell] = this.length;
    } else if ((value - this.values[index]!) * direction > 0) this.values[index] = value;
  }

  /**
   * Returns where each cell's entries begin in `values` and `weights`, up to the last cell that has any, and then the
   * entry count. A cell's values are ascending and distinct, and none has weight 0.
   */
  getStarts(): Int32Array {
    return this.starts ?? this.compact();
  }

  /** As `getStarts`, for any `cell`. */
  getStartIndex(cell: number): number {
    const starts = this.getStarts();
    return cell < this.cellCount ? starts[cell]! : this.length;
  }

  private reserveEntries(count: number): void {
    if (this.length >= COMPACTION_THRESHOLD) this.compact();
    if (this.length * 2 + count <= this.cells.length) return;
    const capacity = this.cells.length * (this.length >= COMPACTION_THRESHOLD / 4 ? 2 : 4) + count;
    this.cells = growTypedArray(this.cells, capacity);
    this.values = growTypedArray(this.values, capacity);
    this.weights = growTypedArray(this.weights, capacity);
  }

  private compact(): Int32Array {
    const { cells, length, cellCount } = this;
    const starts = new Int32Array(cellCount + 1);
    for (let index = 0; index < length; index++) starts[cells[index]! + 1]!++;
    for (let cell = 1; cell <= cellCount; cell++) starts[cell]! += starts[cell - 1]!;
    const [values, weights] = [getValuesByCell(length), getWeightsByCell(length)];
    for (let index = 0; index < length; index++) {
      const position = starts[cells[index]!]!++;
      values[position] = this.values[index]!;
      weights[position] = this.weights[index]!;
    }

    this.length = 0;
    for (let cell = 0, from = 0; cell < cellCount; cell++) {
      // The counting sort has advanced each cell's start to its end.
      const to = starts[cell]!;
      const start = this.length;
      starts[cell] = start;
      if (to - from === 1) this.appendEntry(values[from]!, weights[from]!);
      else if (to - from <= SHORT_RUN) this.compactShortRun(values, weights, from, to);
      else this.compactLongRun(values, weights, from, to);
      for (let index = start; index < this.length; index++) cells[index] = cell;
      from = to;
    }
    starts[cellCount] = this.length;
    this.extremeIndexes.fill(0);
    this.starts = starts;
    return starts;
  }

  private appendEntry(value: number, weight: number): void {
    if (weight === 0) return;
    this.values[this.length] = value;
    this.weights[this.length++] = weight;
  }

  private compactShortRun(values: Float64Array, weights: Float64Array, from: number, to: number): void {
    for (let next = from + 1; next < to; next++) {
      const value = values[next]!;
      const weight = weights[next]!;
      let index = next;
      for (; index > from && values[index - 1]! > value; index--) {
        values[index] = values[index - 1]!;
        weights[index] = weights[index - 1]!;
      }
      values[index] = value;
      weights[index] = weight;
    }
    for (let index = from; index < to;) {
      const value = values[index]!;
      let weight = 0;
      while (index < to && values[index] === value) weight += weights[index++]!;
      this.appendEntry(value, weight);
    }
  }

  private compactLongRun(values: Float64Array, weights: Float64Array, from: number, to: number): void {
    let lowest = values[from]!;
    let highest = lowest;
    for (let index = from + 1; index < to; index++) {
      const value = values[index]!;
      if (value < lowest) lowest = value;
      if (value > highest) highest = value;
    }
    // Bins, seconds and the milliseconds of a busy minute lie close enough together to be counted without sorting.
    if (highest - lowest < Math.min(MAX_DENSE_RANGE, (to - from) * 1024)) {
      for (let index = from; index < to; index++) {
        const offset = (values[index]! - lowest) | 0;
        denseWeights[offset]! += weights[index]!;
        denseBitmap[offset >> 5]! |= 1 << offset;
      }
      for (let word = 0, lastWord = (highest - lowest) >> 5; word <= lastWord; word++) {
        for (let bits = denseBitmap[word]!; bits !== 0; bits &= bits - 1) {
          const offset = word * 32 + 31 - Math.clz32(bits & -bits);
          this.appendEntry(lowest + offset, denseWeights[offset]!);
          denseWeights[offset] = 0;
        }
        denseBitmap[word] = 0;
      }
      return;
    }
    if (to - from <= 4 * SHORT_RUN) {
      this.compactShortRun(values, weights, from, to);
      return;
    }
    const sorted = values.slice(from, to).sort();
    const totals = new Float64Array(sorted.length);
    for (let index = from; index < to; index++) totals[findLowerBound(sorted, values[index]!)]! += weights[index]!;
    for (let index = 0; index < sorted.length; index++) this.appendEntry(sorted[index]!, totals[index]!);
  }
}

/** The index of the first item that is not below `value`, in `sorted[from..to)`, which must be ascending. */
export function findLowerBound(sorted: ArrayLike<number>, value: number, from = 0, to = sorted.length): number {
  let low = from;
  let high = to;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle]! < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

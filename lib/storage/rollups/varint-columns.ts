import { createScratchArray } from "../encoding/typed-arrays.ts";
import { VarintReader } from "../encoding/varint.ts";

// The column format of version 0.2.0 and earlier, which rollups past raw retention keep for good. In a sum and a
// distribution, 0 is followed by a count of empty cells, and trailing empty cells are omitted.

const getValues = createScratchArray(Float64Array);
const getWeights = createScratchArray(Float64Array);

/** Reads the differences between ascending series ids, and returns the ids in a scratch array. */
export function readVarintIds(packed: Buffer): { ids: Float64Array; count: number } {
  const reader = new VarintReader(packed);
  const ids = getValues(packed.length);
  let count = 0;
  for (let id = 0; !reader.done; count++) {
    id += reader.read();
    ids[count] = id;
  }
  return { ids, count };
}

/** Reads the signed amounts of `cellCount` cells into `amounts`. */
export function readVarintSum(packed: Buffer, amounts: Float64Array, cellCount: number): void {
  const reader = new VarintReader(packed);
  amounts.fill(0, 0, cellCount);
  for (let cell = 0; !reader.done;) {
    const amount = reader.readSigned();
    if (amount === 0) cell += reader.read();
    else amounts[cell++] = amount;
  }
}

/**
 * Reads each cell's entry count, then the differences between its values, flagged where a weight other than 1 follows.
 * Fills `starts` with each cell's first entry and then the entry count, and returns the entries in scratch arrays.
 */
export function readVarintHistogram(packed: Buffer, starts: Float64Array, cellCount: number) {
  const reader = new VarintReader(packed);
  const [values, weights] = [getValues(packed.length), getWeights(packed.length)];
  let entryCount = 0;
  for (let cell = 0, emptyCount = 0; cell < cellCount; cell++) {
    starts[cell] = entryCount;
    if (emptyCount > 0 || reader.done) {
      emptyCount--;
      continue;
    }
    const end = entryCount + reader.read();
    if (end === entryCount) emptyCount = reader.read() - 1;
    for (let value = 0; entryCount < end; entryCount++) {
      value += reader.read();
      values[entryCount] = value;
      weights[entryCount] = reader.flag ? reader.readSigned() : 1;
    }
  }
  starts[cellCount] = entryCount;
  return { values, weights };
}

/** Integers in the narrowest array type that holds them all. */
export type IntegerColumn = Uint8Array | Uint16Array | Int32Array | Float64Array;

const SLAB_BYTES = 16 << 10;
/** Up to this length, a loop copies faster than `set`. */
const SHORT_COLUMN = 24;

export function growTypedArray<Items extends Int32Array | Float64Array>(items: Items, length: number): Items {
  const larger = new (items.constructor as new (length: number) => Items)(length);
  larger.set(items);
  return larger;
}

/** Returns a function that gives a reused array of at least `length` items, with unspecified contents. */
export function createScratchArray<Items extends Int32Array | Float64Array>(
  ArrayType: new (length: number) => Items,
): (length: number) => Items {
  let items = new ArrayType(1024);
  return (length) => {
    if (items.length < length) items = new ArrayType(Math.ceil(length * 1.5));
    return items;
  };
}

/**
 * Allocates small columns as views of shared slabs, because an `ArrayBuffer` costs more to allocate than a small
 * column to decode. A slab is freed with its last view, so columns with different lifetimes need separate allocators.
 */
export class ColumnAllocator {
  /** The total size of the columns allocated so far. */
  allocatedBytes = 0;
  private slab = new ArrayBuffer(0);
  private slabOffset = 0;

  /** Copies the first `count` of `values`. */
  createColumn(values: Float64Array, count: number): IntegerColumn {
    let lowest = 0;
    let highest = 0;
    for (let index = 0; index < count; index++) {
      const value = values[index]!;
      if (value < lowest) lowest = value;
      if (value > highest) highest = value;
    }
    const magnitude = Math.max(highest, -lowest);
    const itemBytes = magnitude >= 2 ** 31 ? 8 : lowest < 0 || highest >= 2 ** 16 ? 4 : highest >= 2 ** 8 ? 2 : 1;
    const byteCount = (count * itemBytes + 7) & ~7;
    this.allocatedBytes += byteCount;
    let buffer = this.slab;
    let offset = 0;
    if (byteCount > SLAB_BYTES / 4) buffer = new ArrayBuffer(byteCount);
    else {
      if (this.slabOffset + byteCount <= buffer.byteLength) offset = this.slabOffset;
      else buffer = this.slab = new ArrayBuffer(SLAB_BYTES);
      this.slabOffset = offset + byteCount;
    }
    const column =
      itemBytes === 1
        ? new Uint8Array(buffer, offset, count)
        : itemBytes === 2
          ? new Uint16Array(buffer, offset, count)
          : itemBytes === 4
            ? new Int32Array(buffer, offset, count)
            : new Float64Array(buffer, offset, count);
    if (count > SHORT_COLUMN) column.set(values.subarray(0, count));
    else for (let index = 0; index < count; index++) column[index] = values[index]!;
    return column;
  }
}

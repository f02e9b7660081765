import type { VarintReader, VarintWriter } from "./varint.ts";

/** Shorter sequences are plain varints, because the header would cost more than packing saves. */
const MIN_PACKED_COUNT = 8;
/** Each group of this many values has its own bit width, so that an outlier widens only its group. */
const GROUP_SIZE = 16;
const MAX_BIT_WIDTH = 24;
const MAX_PACKED_VALUE = 2 ** MAX_BIT_WIDTH - 1;
/** In place of a bit width: the group's values are varints. */
const VARINT_GROUP = MAX_BIT_WIDTH + 1;
/** Below this magnitude, the differences and products of the scaling are exact. */
const MAX_SCALED_MAGNITUDE = 2 ** 51;

/** Returns the greatest common divisor of the first `count` of `values`, each less `base`. */
function findScale(values: Float64Array, count: number, base: number): number {
  let scale = 0;
  for (let index = 0; index < count; index++) {
    let offset = values[index]! - base;
    if (offset === 0 || Math.floor(offset / scale) * scale === offset) continue;
    while (offset >= 1) [scale, offset] = [offset, scale % offset];
    if (scale < 2) return 1;
  }
  return scale;
}

/**
 * Writes the first `count` of `values` as `base + scale × n`, with each `n` bit-packed: a frame-of-reference encoding.
 * A scale of 0 stands for a constant sequence. It overwrites `values`, and does not write `count`.
 */
export function writeIntegers(writer: VarintWriter, values: Float64Array, count: number): void {
  if (count < MIN_PACKED_COUNT) {
    for (let index = 0; index < count; index++) writer.writeSigned(values[index]!);
    return;
  }
  let lowest = values[0]!;
  let highest = lowest;
  for (let index = 1; index < count; index++) {
    const value = values[index]!;
    if (value < lowest) lowest = value;
    if (value > highest) highest = value;
  }
  const isScalable = Math.max(highest, -lowest) < MAX_SCALED_MAGNITUDE;
  const base = isScalable ? lowest : 0;
  const scale = !isScalable ? 1 : highest === lowest ? 0 : findScale(values, count, base);
  writer.writeSigned(base);
  writer.write(scale);
  if (scale === 0) return;
  if (base !== 0 || scale !== 1)
    for (let index = 0; index < count; index++) values[index] = (values[index]! - base) / scale;
  for (let from = 0; from < count; from += GROUP_SIZE) {
    const to = Math.min(count, from + GROUP_SIZE);
    let usedBits = 0;
    for (let index = from; index < to; index++)
      usedBits |= values[index]! <= MAX_PACKED_VALUE ? values[index]! | 0 : -1;
    const width = isScalable ? Math.min(32 - Math.clz32(usedBits), VARINT_GROUP) : VARINT_GROUP;
    writer.write(width);
    if (width === VARINT_GROUP) for (let index = from; index < to; index++) writer.writeSigned(values[index]!);
    else if (width > 0) writer.writeBits(values, from, to, width);
  }
}

/** Reads the `count` values of one `writeIntegers` call into `target`. */
export function readIntegers(reader: VarintReader, target: Float64Array, count: number): void {
  if (count < MIN_PACKED_COUNT) {
    for (let index = 0; index < count; index++) target[index] = reader.readSigned();
    return;
  }
  const base = reader.readSigned();
  const scale = reader.read();
  if (scale === 0) {
    target.fill(base, 0, count);
    return;
  }
  for (let from = 0; from < count; from += GROUP_SIZE) {
    const to = Math.min(count, from + GROUP_SIZE);
    const width = reader.read();
    if (width !== VARINT_GROUP) reader.readBits(target, from, to, width, base, scale);
    else for (let index = from; index < to; index++) target[index] = base + scale * reader.readSigned();
  }
}

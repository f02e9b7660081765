/**
 * Whole numbers of any size that a double holds, each with one flag bit. The flag sits in the first byte rather than
 * being multiplied in, which would round numbers near 2^53.
 */
const CONTINUATION_BIT = 0x80;
const FLAG_BIT = 0x40;
const MAX_VARINT_BYTES = 32;

export class VarintWriter {
  private bytes = Buffer.allocUnsafe(1 << 12);
  private length = 0;

  write(magnitude: number, flag = false): void {
    const bytes = this.reserveBytes(MAX_VARINT_BYTES);
    let offset = this.length;
    let byte: number;
    let rest: number;
    if (magnitude <= 0x7fffffff) {
      byte = magnitude & 0x3f;
      rest = magnitude >>> 6;
    } else {
      rest = Math.floor(magnitude / 64);
      byte = magnitude - rest * 64;
    }
    if (flag) byte |= FLAG_BIT;
    while (rest > 0x7fffffff) {
      bytes[offset++] = byte | CONTINUATION_BIT;
      const high = Math.floor(rest / 128);
      byte = rest - high * 128;
      rest = high;
    }
    for (; rest > 0; rest >>>= 7) {
      bytes[offset++] = byte | CONTINUATION_BIT;
      byte = rest & 0x7f;
    }
    bytes[offset++] = byte;
    this.length = offset;
  }

  writeSigned(value: number): void {
    this.write(Math.abs(value), value < 0);
  }

  /** Packs `values[from..to)` in `width` bits each, at most 24, and pads them to a whole byte. */
  writeBits(values: Float64Array, from: number, to: number, width: number): void {
    const bytes = this.reserveBytes(3 * (to - from));
    let offset = this.length;
    let pendingBits = 0;
    let bitCount = 0;
    for (let index = from; index < to; index++) {
      pendingBits |= values[index]! << bitCount;
      for (bitCount += width; bitCount >= 8; bitCount -= 8) {
        bytes[offset++] = pendingBits;
        pendingBits >>= 8;
      }
    }
    if (bitCount > 0) bytes[offset++] = pendingBits;
    this.length = offset;
  }

  /** Returns the bytes written since the last `flush()`, or `null` if there are none. */
  flush(): Buffer | null {
    const written = this.length === 0 ? null : Buffer.from(this.bytes.subarray(0, this.length));
    this.length = 0;
    return written;
  }

  private reserveBytes(count: number): Buffer {
    if (this.length + count > this.bytes.length)
      this.bytes = Buffer.concat([this.bytes], this.bytes.length * 2 + count);
    return this.bytes;
  }
}

export class VarintReader {
  private offset = 0;
  /** The flag of the number last read. */
  flag = false;
  private readonly bytes: Uint8Array;
  private view: DataView | undefined;

  constructor(bytes: Uint8Array) {
    this.bytes = bytes;
  }

  get done(): boolean {
    return this.offset >= this.bytes.length;
  }

  read(): number {
    const { bytes } = this;
    let byte = bytes[this.offset++]!;
    this.flag = (byte & FLAG_BIT) !== 0;
    let value = byte & 0x3f;
    for (let scale = 64; byte >= CONTINUATION_BIT; scale *= 128) {
      byte = bytes[this.offset++]!;
      value += (byte & 0x7f) * scale;
    }
    return value;
  }

  readSigned(): number {
    const magnitude = this.read();
    return this.flag ? -magnitude : magnitude;
  }

  /** Reads what `writeBits` wrote, and stores each number `n` in `target[from..to)` as `base + scale × n`. */
  readBits(target: Float64Array, from: number, to: number, width: number, base: number, scale: number): void {
    const { bytes, offset } = this;
    this.view ??= new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const { view } = this;
    const mask = (1 << width) - 1;
    const lastWord = bytes.length - 4;
    for (let index = from, bit = 0; index < to; index++, bit += width) {
      const position = offset + (bit >> 3);
      let word = 0;
      if (position <= lastWord) word = view.getInt32(position, true);
      else for (let last = bytes.length - 1; last >= position; last--) word = (word << 8) | bytes[last]!;
      target[index] = base + scale * ((word >> (bit & 7)) & mask);
    }
    this.offset += ((to - from) * width + 7) >> 3;
  }
}

import { growTypedArray } from "../encoding/typed-arrays.ts";

const INITIAL_CAPACITY = 64;

/**
 * Assigns consecutive indexes to pairs of 32-bit integers. It is an open-addressing hash table, because a `Map` with
 * composite keys is several times slower, and this runs once per cell read.
 */
export class PairIndex {
  size = 0;
  /** The two integers of each pair, by index. */
  firsts = new Int32Array(INITIAL_CAPACITY);
  seconds = new Int32Array(INITIAL_CAPACITY);
  /** 1 more than a pair's index, or 0 for an empty slot. At most half of the slots are used. */
  private slots = new Int32Array(2 * INITIAL_CAPACITY);

  /** Returns the index of the pair, which is the previous `size` if the pair is new. */
  getOrAdd(first: number, second: number): number {
    const slot = this.findSlot(first, second);
    const entry = this.slots[slot]!;
    if (entry !== 0) return entry - 1;
    this.firsts[this.size] = first;
    this.seconds[this.size] = second;
    this.slots[slot] = ++this.size;
    if (this.size === this.firsts.length) this.grow();
    return this.size - 1;
  }

  /** Returns the index of the pair, or -1 if it has none. */
  findIndex(first: number, second: number): number {
    return this.slots[this.findSlot(first, second)]! - 1;
  }

  /** Consecutive values of `first` take consecutive slots, for locality. Double hashing keeps those runs from clustering. */
  private findSlot(first: number, second: number): number {
    const { slots, firsts, seconds } = this;
    const hash = (first + Math.imul(second, 0x9e3779b1)) | 0;
    const mask = slots.length - 1;
    for (let slot = hash & mask; ; slot = (slot + ((Math.imul(hash, 0x85ebca6b) >>> 7) | 1)) & mask) {
      const index = slots[slot]! - 1;
      if (index < 0 || (firsts[index] === first && seconds[index] === second)) return slot;
    }
  }

  private grow(): void {
    const capacity = this.size * (this.size < 1 << 14 ? 4 : 2);
    this.firsts = growTypedArray(this.firsts, capacity);
    this.seconds = growTypedArray(this.seconds, capacity);
    this.slots = new Int32Array(2 * capacity);
    for (let index = 0; index < this.size; index++)
      this.slots[this.findSlot(this.firsts[index]!, this.seconds[index]!)] = index + 1;
  }
}

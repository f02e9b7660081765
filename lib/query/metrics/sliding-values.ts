/** A sliding window of per-minute values, in a ring buffer and a sorted array. NaN is unknown. */
export class SlidingValues {
  private readonly ring: Float64Array;
  private readonly ascending: Float64Array;
  private valueCount = 0;
  private from = 0;
  private to = 0;

  constructor(capacity: number) {
    this.ring = new Float64Array(capacity);
    this.ascending = new Float64Array(capacity);
  }

  clear(): void {
    this.from = this.to = this.valueCount = 0;
  }

  /** Moves the window to the minutes `[from, to)`. When it slides forward, `readValue` is called only for new minutes. */
  moveTo(from: number, to: number, readValue: (minute: number) => number): void {
    if (from < this.from || from >= this.to || to < this.to) {
      this.refill(from, to, readValue);
      return;
    }
    const { ring } = this;
    for (; this.from < from; this.from++) this.remove(ring[this.from % ring.length]!);
    for (; this.to < to; this.to++) {
      const value = readValue(this.to);
      ring[this.to % ring.length] = value;
      this.insert(value);
    }
  }

  /** The `rank`th highest of the known values, or lowest if negative. */
  getByRank(rank: number): number {
    return Math.abs(rank) > this.valueCount
      ? Number.NaN
      : this.ascending[rank > 0 ? this.valueCount - rank : -rank - 1]!;
  }

  listChronologically(): number[] {
    return Array.from(
      { length: this.to - this.from },
      (_, index) => this.ring[(this.from + index) % this.ring.length]!,
    );
  }

  /** Sorts once: inserting a week of minutes one by one would take quadratic time. */
  private refill(from: number, to: number, readValue: (minute: number) => number): void {
    const { ring, ascending } = this;
    this.valueCount = 0;
    for (let minute = from; minute < to; minute++) {
      const value = readValue(minute);
      ring[minute % ring.length] = value;
      if (!Number.isNaN(value)) ascending[this.valueCount++] = value;
    }
    ascending.subarray(0, this.valueCount).sort();
    this.from = from;
    this.to = to;
  }

  private insert(value: number): void {
    if (Number.isNaN(value)) return;
    const { ascending } = this;
    let index = this.valueCount++;
    for (; index > 0 && ascending[index - 1]! > value; index--) ascending[index] = ascending[index - 1]!;
    ascending[index] = value;
  }

  private remove(value: number): void {
    if (Number.isNaN(value)) return;
    const { ascending } = this;
    let index = --this.valueCount;
    for (let displaced = ascending[index]!; displaced !== value;) {
      const next = ascending[--index]!;
      ascending[index] = displaced;
      displaced = next;
    }
  }
}

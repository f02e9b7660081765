/** A seeded source of random numbers (Mulberry32), so that a run can be repeated. */
export class SeededRandom {
  private state: number;

  constructor(seed: number) {
    this.state = Math.imul(seed | 0, 0x9e3779b1) ^ 0x5bd1e995;
  }

  /** From 0, included, to 1, excluded. */
  next(): number {
    this.state = (this.state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(this.state ^ (this.state >>> 15), this.state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  }

  /** Returns an independent generator, so that one consumer's draws do not affect another's. */
  fork(): SeededRandom {
    return new SeededRandom(this.next() * 2 ** 32);
  }

  nextFloat(low: number, high: number): number {
    return low + (high - low) * this.next();
  }

  nextInteger(low: number, high: number): number {
    return Math.floor(this.nextFloat(low, high + 1));
  }

  nextBoolean(probability: number): boolean {
    return this.next() < probability;
  }

  pickElement<T>(choices: readonly T[]): T {
    return choices[Math.floor(this.next() * choices.length)] as T;
  }

  nextExponential(mean: number): number {
    return -mean * Math.log(1 - this.next());
  }

  /** With mean 0 and standard deviation 1. */
  nextNormal(): number {
    return Math.sqrt(-2 * Math.log(1 - this.next())) * Math.cos(2 * Math.PI * this.next());
  }

  /** `spread` is the standard deviation of the logarithm. */
  nextLogNormal(mean: number, spread: number): number {
    return mean * Math.exp(spread * this.nextNormal() - (spread * spread) / 2);
  }

  nextHex(length: number): string {
    let text = "";
    while (text.length < length) text += (2 ** 24 + Math.floor(this.next() * 2 ** 24)).toString(16).slice(1);
    return text.slice(0, length);
  }
}

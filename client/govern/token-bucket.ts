/** Starts full. The level may become negative, so that an amount above `capacity` is eventually admitted. */
export class TokenBucket {
  private level = Number.POSITIVE_INFINITY;
  private updatedAt = 0;
  private perMs = 0;
  private capacity = Number.POSITIVE_INFINITY;

  /** Refills up to `now` at the previous rate, then applies `perMs` and `capacity`. */
  setRate(perMs: number, capacity: number, now: number): this {
    this.level = Math.min(capacity, this.capacity, this.level + (now - this.updatedAt) * this.perMs);
    this.updatedAt = now;
    this.perMs = perMs;
    this.capacity = capacity;
    return this;
  }

  /** How long until `amount` may be taken, if `ahead` is taken first. */
  getWaitMs(amount: number, ahead = 0): number {
    const deficit = ahead + Math.min(amount, this.capacity) - this.level;
    return deficit > 1e-9 ? deficit / this.perMs : 0;
  }

  /** A negative `amount` returns tokens. */
  takeTokens(amount: number): void {
    this.level = Math.min(this.capacity, this.level - amount);
  }

  setLevel(level: number): void {
    this.level = Math.min(this.capacity, level);
  }

  drainTokens(): void {
    this.level = Math.min(0, this.level);
  }
}

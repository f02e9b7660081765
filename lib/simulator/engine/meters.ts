import { ceilTo, floorTo } from "#lib/util/index.ts";
import type { QuotaLevel } from "./types.ts";

/** Tracks usage of one limit. `now` must not decrease between calls. */
export interface QuotaMeter {
  limit: number;
  /** How long until `amount` fits; 0 if it does now. */
  getWaitMs(amount: number, now: number): number;
  /** A negative `amount` is a refund. */
  consume(amount: number, now: number): void;
  /** Charges a rejected call. */
  consumeRejected(amount: number, now: number): void;
  getLevel(now: number): QuotaLevel;
}

/** Holds one window's worth, and refills continuously. */
export class TokenBucket implements QuotaMeter {
  private used = 0;
  private updatedAt = Number.NEGATIVE_INFINITY;
  limit: number;
  private readonly windowMs: number;

  constructor(limit: number, windowMs: number) {
    this.limit = limit;
    this.windowMs = windowMs;
  }

  private updateUsage(now: number): number {
    this.used = Math.max(0, this.used - ((now - this.updatedAt) * this.limit) / this.windowMs);
    this.updatedAt = now;
    return this.used;
  }

  getWaitMs(amount: number, now: number): number {
    const excess = this.updateUsage(now) + amount - this.limit;
    return excess > 1e-6 ? Math.ceil((excess * this.windowMs) / this.limit) : 0;
  }

  consume(amount: number, now: number): void {
    this.used = Math.max(0, this.updateUsage(now) + amount);
  }

  /** Charges nothing if this bucket caused the rejection, because that would invalidate its retry-after. */
  consumeRejected(amount: number, now: number): void {
    if (this.getWaitMs(amount, now) === 0) this.consume(amount, now);
  }

  getLevel(now: number): QuotaLevel {
    const used = this.updateUsage(now);
    return {
      limit: Math.round(this.limit),
      remaining: Math.max(0, Math.floor(this.limit - used)),
      reset_ms: Math.ceil((used * this.windowMs) / this.limit),
      window_ms: this.windowMs,
    };
  }
}

/** Resets usage at each clock-aligned window boundary. */
export class FixedWindow implements QuotaMeter {
  private used = 0;
  private start = Number.NEGATIVE_INFINITY;
  limit: number;
  private readonly windowMs: number;

  constructor(limit: number, windowMs: number) {
    this.limit = limit;
    this.windowMs = windowMs;
  }

  private updateUsage(now: number): number {
    const start = floorTo(now, this.windowMs);
    if (start > this.start) this.used = 0;
    this.start = start;
    return this.used;
  }

  private getMsUntilReset(now: number): number {
    return Math.ceil(ceilTo(now + 1, this.windowMs) - now);
  }

  getWaitMs(amount: number, now: number): number {
    return this.updateUsage(now) + amount > this.limit ? this.getMsUntilReset(now) : 0;
  }

  consume(amount: number, now: number): void {
    this.used = Math.max(0, this.updateUsage(now) + amount);
  }

  consumeRejected(amount: number, now: number): void {
    this.consume(amount, now);
  }

  getLevel(now: number): QuotaLevel {
    return {
      limit: Math.round(this.limit),
      remaining: Math.max(0, Math.floor(this.limit - this.updateUsage(now))),
      reset_ms: this.getMsUntilReset(now),
      window_ms: this.windowMs,
    };
  }
}

import { SECOND } from "#lib/util/pure.ts";
import type { ResolvedPolicy } from "./policy-schema.ts";
import { TokenBucket } from "./token-bucket.ts";

/** A minimum retry rate, so that a low-traffic service can still retry. */
const FREE_PER_SECOND = 1;
const MAX_FREE = 20;
/** The budget's decay time constant: long enough for a brief error spike, too short to triple an outage's load. */
const BUDGET_DECAY_MS = 30 * SECOND;

/** When to retry, within one budget for all pools: in an outage, retries add only a set share to the load. */
export class RetryBudget {
  private readonly free = new TokenBucket();
  private earned = { retries: 0, updatedAt: 0 };
  private readonly rules: Pick<ResolvedPolicy, "retry">;

  constructor(rules: Pick<ResolvedPolicy, "retry">) {
    this.rules = rules;
  }

  recordFirstAttempt(now: number): void {
    this.decayBudget(now).retries += this.rules.retry.budget;
  }

  /** `retryAfterMs` plus jitter, so that throttled calls do not retry together; otherwise full-jitter backoff. */
  getDelayMs(attemptCount: number, retryAfterMs: number | null): number {
    const { base_delay, max_delay } = this.rules.retry;
    if (retryAfterMs !== null) return retryAfterMs + Math.random() * Math.min(base_delay, retryAfterMs / 10);
    return Math.random() * Math.min(max_delay, base_delay * 2 ** (attemptCount - 1));
  }

  acquireRetry(now: number): boolean {
    if (this.rules.retry.budget === 0) return false;
    if (this.decayBudget(now).retries >= 1) this.earned.retries--;
    else if (this.free.setRate(FREE_PER_SECOND / SECOND, MAX_FREE, now).getWaitMs(1) === 0) this.free.takeTokens(1);
    else return false;
    return true;
  }

  private decayBudget(now: number) {
    this.earned = {
      retries: this.earned.retries * Math.exp((this.earned.updatedAt - now) / BUDGET_DECAY_MS),
      updatedAt: now,
    };
    return this.earned;
  }
}

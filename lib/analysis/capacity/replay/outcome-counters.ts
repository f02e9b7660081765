import { ceilTo, MINUTE, sumBy, type TimeRange } from "#lib/util/index.ts";
import type { ReplayOutcome } from "../types.ts";

const MAX_STEPS = 120;

const calculateShare = (part: number, total: number) => (total === 0 ? null : part / total);

/** Counts the outcomes of a period's requests. Attempts count in the step in which their request started. */
export class OutcomeCounters {
  readonly stepMs: number;
  readonly steps: { ts: number; attempts: number; throttled: number }[] = [];
  private requests = 0;
  private failed = 0;
  private oldestAge: number | null = null;
  private readonly period: TimeRange;

  constructor(period: TimeRange) {
    this.period = period;
    this.stepMs = ceilTo((period.to - period.from) / MAX_STEPS, MINUTE);
    for (let ts = period.from; ts < period.to; ts += this.stepMs) this.steps.push({ ts, attempts: 0, throttled: 0 });
  }

  /** `requestStart` is the start time of the request that the attempts belong to. */
  addAttempts(requestStart: number, count: number, throttled: boolean): void {
    const step = this.findStep(requestStart);
    if (!step) return;
    step.attempts += count;
    if (throttled) step.throttled += count;
  }

  addRequest(requestStart: number, failed: boolean): void {
    if (!this.findStep(requestStart)) return;
    this.requests++;
    if (failed) this.failed++;
  }

  addQueueDelay(requestStart: number, delayMs: number | null): void {
    if (delayMs !== null && this.findStep(requestStart)) this.oldestAge = Math.max(this.oldestAge ?? 0, delayMs);
  }

  getThrottleRate(step: number): number | null {
    return calculateShare(this.steps[step]?.throttled ?? 0, this.steps[step]?.attempts ?? 0);
  }

  getOutcome(): ReplayOutcome {
    const attempts = sumBy(this.steps, (step) => step.attempts);
    const throttled = sumBy(this.steps, (step) => step.throttled);
    return {
      requests: this.requests,
      attempts,
      throttled,
      throttle_rate: calculateShare(throttled, attempts),
      failed_requests: this.failed,
      final_failure_rate: calculateShare(this.failed, this.requests),
      oldest_queue_age_ms: this.oldestAge,
    };
  }

  private findStep(time: number) {
    return time < this.period.to ? this.steps[Math.floor((time - this.period.from) / this.stepMs)] : undefined;
  }
}

import { floorTo, MINUTE, SECOND } from "#lib/util/pure.ts";
import { addCost, createZeroCost, type QuotaCost } from "./cost.ts";

export interface RateWindow {
  lengthMs: number;
  /** A recent count this many standard deviations from the window's mean is a change of rate, not Poisson noise. */
  changeThreshold: number;
}

export const RECENT_WINDOW: RateWindow = { lengthMs: 15 * SECOND, changeThreshold: 3.5 };
export const STEADY_WINDOW: RateWindow = { lengthMs: MINUTE, changeThreshold: 5 };
/** The part of the window in which changes are detected. */
const CHANGE_FRACTION = 0.4;

/** The square of the deviation of `count` in standard deviations. Unlike a normal approximation, it holds for small counts. */
const calculatePoissonDeviance = (count: number, expected: number) =>
  2 * (expected - count + (count > 0 ? count * Math.log(count / expected) : 0));

/** Estimates a rate over a sliding window, which restarts when the rate changes significantly. */
export class RateEstimator {
  private readonly seconds: { start: number; total: QuotaCost }[] = [];
  private readonly window: RateWindow;
  private changedAt: number;

  /** The window does not extend before `startedAt`. */
  constructor(window: RateWindow, startedAt: number) {
    this.window = window;
    this.changedAt = floorTo(startedAt, SECOND);
  }

  recordCost(cost: QuotaCost, now: number): void {
    const start = floorTo(now, SECOND);
    const last = this.seconds.at(-1);
    if (last?.start === start) addCost(last.total, cost);
    else if (this.seconds.push({ start, total: { ...cost } }) > this.window.lengthMs / SECOND + 1) this.seconds.shift();
  }

  getRatePerMinute(now: number): QuotaCost {
    const { lengthMs, changeThreshold } = this.window;
    const currentSecond = floorTo(now, SECOND);
    let from = Math.max(this.changedAt, currentSecond - lengthMs);
    const countPerMs = this.sumSince(from).rpm / Math.max(1, now - from);
    const earliestCutoff = Math.max(from + SECOND, currentSecond - lengthMs * CHANGE_FRACTION);
    let [index, count] = [this.seconds.length - 1, 0];
    for (let cutoff = currentSecond - SECOND; cutoff >= earliestCutoff; cutoff -= SECOND) {
      while ((this.seconds[index]?.start ?? from) >= cutoff) count += this.seconds[index--]?.total.rpm ?? 0;
      if (calculatePoissonDeviance(count, countPerMs * (now - cutoff)) <= changeThreshold ** 2) continue;
      from = this.changedAt = cutoff;
      break;
    }
    return addCost(createZeroCost(), this.sumSince(from), MINUTE / Math.max(SECOND, now - from));
  }

  private sumSince(from: number): QuotaCost {
    return this.seconds.reduce(
      (sum, { start, total }) => (start >= from ? addCost(sum, total) : sum),
      createZeroCost(),
    );
  }
}

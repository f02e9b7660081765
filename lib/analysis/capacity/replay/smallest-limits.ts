import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import {
  calculateFinalCost,
  calculateUpfrontCost,
  createLimiters,
  type PoolSpec,
  type QuotaCost,
} from "#lib/simulator/index.ts";
import type { TimeRange } from "#lib/util/index.ts";
import type { RateLimitKind, RateLimits } from "../types.ts";
import { type ReplaySetup, runReplay } from "./replay.ts";

/** The upfront charge at a call's start, or the adjustment at its end. */
interface ChargeEvent {
  timestamp: number;
  isStart: boolean;
  cost: QuotaCost;
}

/** Relative tolerance of the binary search. */
const PRECISION = 0.002;

async function collectUnlimitedCharges(setup: ReplaySetup, { from, to }: TimeRange): Promise<ChargeEvent[]> {
  const pool = { ...setup.pool, limits: {} };
  const arrivals = setup.arrivals.filter(({ ts }) => ts >= from && ts < to);
  const charges: ChargeEvent[] = [];
  await runReplay({ ...setup, arrivals, schedule: [], faults: new Map() }, ({ arrival, admission }, now) => {
    const upfront = calculateUpfrontCost(pool, arrival);
    const { tokens, input, output } = calculateFinalCost(pool, arrival);
    const adjustment = {
      requests: 0,
      tokens: tokens - upfront.tokens,
      input: input - upfront.input,
      output: output - upfront.output,
    };
    charges.push(
      { timestamp: admission.timestamp, isStart: true, cost: upfront },
      { timestamp: now, isStart: false, cost: adjustment },
    );
  });
  return charges.sort((a, b) => a.timestamp - b.timestamp);
}

function admitsAllCharges(charges: readonly ChargeEvent[], pool: PoolSpec): boolean {
  return createLimiters(pool).every(({ meter, unit }) =>
    charges.every(({ timestamp, isStart, cost }) => {
      if (isStart && meter.getWaitMs(Math.max(1, cost[unit]), timestamp) > 0) return false;
      meter.consume(cost[unit], timestamp);
      return true;
    }),
  );
}

function findPeakConcurrency(charges: readonly ChargeEvent[]): number {
  let [inFlight, peak] = [0, 0];
  for (const { isStart } of charges) {
    inFlight += isStart ? 1 : -1;
    peak = Math.max(peak, inFlight);
  }
  return peak;
}

/** Searches each limit independently, which is valid because a run without rejections has no retries. */
export async function findSmallestLimits(
  setup: ReplaySetup,
  period: TimeRange,
  kinds: readonly RateLimitKind[],
): Promise<RateLimits> {
  const charges = await collectUnlimitedCharges(setup, period);
  const smallest: RateLimits = {};
  for (const kind of kinds) {
    const isSufficient = (limit: number) => admitsAllCharges(charges, { ...setup.pool, limits: { [kind]: limit } });
    let [lowerBound, upperBound] = [0, 1];
    while (kind !== "concurrency" && !isSufficient(upperBound)) [lowerBound, upperBound] = [upperBound, upperBound * 4];
    while (upperBound - lowerBound > Math.max(1, upperBound * PRECISION)) {
      const middle = Math.floor((lowerBound + upperBound) / 2);
      if (isSufficient(middle)) upperBound = middle;
      else lowerBound = middle;
      await yieldToEventLoop();
    }
    smallest[kind] = kind === "concurrency" ? findPeakConcurrency(charges) : upperBound;
  }
  return smallest;
}

import { MAX_CAP_WAIT_MS, matchesOverride, type OverrideEffect } from "#lib/quota/index.ts";
import { calculateFinalCost } from "#lib/simulator/index.ts";
import { MINUTE, type TimeRange } from "#lib/util/index.ts";
import { getLimitsAt } from "../limit-schedule.ts";
import type { OverrideOutcome } from "../types.ts";
import type { LoggedArrival } from "./arrivals.ts";
import type { ReplaySetup } from "./replay.ts";

/** The governor's default, of which `max_share` is a fraction. */
const SAFETY_FACTOR = 0.9;

/** The time in milliseconds for which `arrival` occupies the tightest cap of `effect`. */
function calculateCapTimeMs(effect: OverrideEffect, { pool, schedule }: ReplaySetup, arrival: LoggedArrival): number {
  const limits = getLimitsAt(schedule, arrival.ts);
  const { tokens, input, output } = calculateFinalCost(pool, arrival);
  const getMinutes = (amount: number, limit?: number | null) => (limit ? amount / limit : 0);
  const poolMinutes = Math.max(
    getMinutes(1, limits.rpm),
    getMinutes(tokens, limits.tpm),
    getMinutes(input, limits.input_tpm),
    getMinutes(output, limits.output_tpm),
  );
  const shareMinutes = getMinutes(poolMinutes / SAFETY_FACTOR, effect.max_share);
  return Math.max(getMinutes(1, effect.rpm), getMinutes(tokens, effect.tpm), shareMinutes) * MINUTE;
}

/** Delays or removes the governed arrivals that match `effect`, as governors would. `outcome` covers only `period`. */
export function applyOverride(
  setup: ReplaySetup,
  effect: OverrideEffect,
  period: TimeRange,
): { setup: ReplaySetup; outcome: OverrideOutcome } {
  const outcome = { matched_requests: 0, governed_requests: 0, refused_requests: 0 };
  const filter = { ...effect.filter, pool: undefined };
  let capFreeAt = Number.NEGATIVE_INFINITY;
  const arrivals = setup.arrivals.flatMap((arrival) => {
    if (!matchesOverride(filter, arrival.caller, [])) return arrival;
    const count = Number(arrival.ts >= period.from && arrival.ts < period.to);
    outcome.matched_requests += count;
    if (!arrival.governed) return arrival;
    outcome.governed_requests += count;
    const ts = Math.max(arrival.ts, Math.round(capFreeAt));
    if (effect.paused || ts - arrival.ts > MAX_CAP_WAIT_MS) {
      outcome.refused_requests += count;
      return [];
    }
    capFreeAt = Math.max(arrival.ts, capFreeAt) + calculateCapTimeMs(effect, setup, arrival);
    return { ...arrival, ts };
  });
  return { setup: { ...setup, arrivals: arrivals.sort((a, b) => a.ts - b.ts) }, outcome };
}

import { MINUTE, SECOND } from "#lib/util/index.ts";
import type { LagSnapshot } from "../lag/estimate.ts";

const MIN_SETTLING_MS = 2 * SECOND;
/** Of a longer lag, only this much is taken to be latency. The rest may be the interval between a sender's batches. */
const MAX_LATENCY_MS = 15 * SECOND;
/** A longer gap in a busy pool's records is no longer taken to be a paused sender. */
export const MAX_PAUSE_MS = 2 * MINUTE;

/** How far one pool's records are complete, in its senders' time. A retry that was sent later may still be reported. */
export interface SettledTimes {
  /** The records of nearly all calls sent before this have arrived. */
  usual: number;
  /** The lag is a p95, so the slowest calls are allowed a second lag, of up to a minute. */
  slowest: number;
}

/** Returns the `SettledTimes` of a pool whose lag is `lagMs`, which is negative for a clock that is ahead. */
export function calculateSettledTimes(lagMs: number, now: number): SettledTimes {
  const usual = now - (lagMs < 0 ? lagMs + MINUTE / 2 : Math.max(lagMs, MIN_SETTLING_MS));
  return { usual, slowest: usual - Math.min(Math.abs(lagMs), MINUTE) };
}

/** As `calculateSettledTimes`, but time stops while the senders of `pool` pause, since its retries cannot be seen. */
export function getSettledTimes(
  { punctualPools, latestArrivals }: LagSnapshot,
  pool: string,
  now: number,
): SettledTimes {
  const lagMs = punctualPools.get(pool) ?? 0;
  const pausedAt = (latestArrivals.get(pool) ?? now) + Math.max(0, lagMs - MAX_LATENCY_MS);
  return calculateSettledTimes(lagMs, Math.max(now - MAX_PAUSE_MS, Math.min(now, pausedAt)));
}

import { SECOND } from "#lib/util/index.ts";
import type { QuotaAmounts } from "./amounts.ts";
import {
  addDiscoveryFeedback,
  createLimitDiscovery,
  type LimitDiscovery,
  probeLimits,
  updateEstimates,
} from "./limit-discovery.ts";
import type { ProviderFeedback } from "./protocol.ts";

/** The fleet's reaction to a pool's 429s. */
export interface ThrottleControl {
  updatedAt: number;
  /** The fraction of the known limits that is available, given a lower real limit or a consumer that sends no logs. */
  scale: number;
  /** Totals since `updatedAt`. */
  pending: { responses: number; throttled: number; lowRemaining: number };
  /** Absent while both a request limit and a token limit are known. */
  discovery?: LimitDiscovery;
}

const MIN_SCALE = 0.05;
const SCALE_RECOVERY_PER_MS = 0.01 / SECOND;
/** A longer gap between updates is an outage, in which nothing was observed. */
const MAX_UPDATE_INTERVAL_MS = 3 * SECOND;

const createPending = () => ({ responses: 0, throttled: 0, lowRemaining: 0 });

export const createThrottleControl = (now: number): ThrottleControl => ({
  updatedAt: now,
  scale: 1,
  pending: createPending(),
});

/** Adds one governor's `feedback` to `control`. */
export function addProviderFeedback(
  control: ThrottleControl,
  feedback: ProviderFeedback,
  knownLimits: QuotaAmounts,
  now: number,
): void {
  const { pending } = control;
  const { rpm, tpm, unknown } = feedback.throttled;
  if (knownLimits.rpm && (knownLimits.tpm ?? knownLimits.input_tpm)) delete control.discovery;
  else control.discovery ??= createLimitDiscovery();
  pending.responses += feedback.responses;
  pending.lowRemaining += feedback.low_remaining;
  pending.throttled += control.discovery
    ? addDiscoveryFeedback(control.discovery, feedback, knownLimits, now)
    : rpm + tpm + unknown;
}

/** Applies the pending feedback. `usage` is the whole fleet's. */
export function updateThrottleControl(control: ThrottleControl, usage: QuotaAmounts, now: number): void {
  const { pending, discovery } = control;
  const elapsedMs = Math.min(now - control.updatedAt, MAX_UPDATE_INTERVAL_MS);
  if (discovery) updateEstimates(discovery, now);
  if (elapsedMs < SECOND) return;
  control.updatedAt = now;
  control.pending = createPending();
  const decrease = Math.min(
    0.3,
    (0.5 * pending.throttled + 0.05 * pending.lowRemaining) / Math.max(1, pending.responses),
  );
  control.scale = Math.min(1, Math.max(MIN_SCALE, control.scale * (1 - decrease)) + elapsedMs * SCALE_RECOVERY_PER_MS);
  if (discovery) probeLimits(discovery, usage, elapsedMs);
}

import type { LimitKind } from "#lib/model/index.ts";
import { ceilTo, DAY, SECOND } from "#lib/util/index.ts";
import type { CallRejection, InjectedFault, SimulatedLimits } from "./types.ts";

type CallRejectionReason = CallRejection["reason"];

const REJECTION_DEFAULTS: Record<CallRejectionReason, { kind: LimitKind | null; wait_ms: number | null }> = {
  rpm: { kind: "rpm", wait_ms: SECOND },
  burst: { kind: "rpm", wait_ms: SECOND },
  tpm: { kind: "tpm", wait_ms: SECOND },
  daily: { kind: "rpd", wait_ms: null },
  oversize: { kind: "tpm", wait_ms: null },
  concurrency: { kind: "concurrency", wait_ms: null },
  acceleration: { kind: null, wait_ms: 5 * SECOND },
  unknown: { kind: null, wait_ms: SECOND },
  billing: { kind: null, wait_ms: null },
  capacity: { kind: null, wait_ms: null },
  server_error: { kind: null, wait_ms: null },
};

/** Quoted in the message of an injected error when the pool has no such limit. */
const NOMINAL_LIMIT = 10_000;

/** Builds the rejection for an injected `fault`. A daily quota resets at `fault.to`, or else at midnight UTC. */
export function buildInjectedRejection(
  reason: CallRejectionReason,
  fault: InjectedFault,
  limits: SimulatedLimits,
  now: number,
): CallRejection {
  const { kind, wait_ms } = REJECTION_DEFAULTS[reason];
  const limit = (kind && limits[kind]) || NOMINAL_LIMIT;
  return {
    reason,
    kind,
    limit,
    used: limit,
    requested: reason === "oversize" ? limit + 1 : 1,
    wait_ms: reason === "daily" ? Math.ceil((fault.to ?? ceilTo(now + 1, DAY)) - now) : wait_ms,
  };
}

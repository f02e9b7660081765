import type { RejectionReason } from "#lib/model/index.ts";
import type { ModelCall } from "../call/call.ts";
import type { Cap, CapRegistry } from "./caps.ts";
import type { TrackedFlow } from "./demand-tracker.ts";
import type { QueueEntry } from "./fair-queue.ts";
import type { LimiterLease } from "./limiter.ts";
import type { ResolvedPolicy } from "./policy-schema.ts";

/** The state that all pools of a governor share. */
export interface PoolOwner {
  readonly rules: ResolvedPolicy;
  readonly caps: CapRegistry;
  /** The share of a new pool, until Loadline grants one. */
  readonly initialShare: number;
  readonly isShutDown: boolean;
}

/** Permission to send one attempt. */
export interface AttemptPermit {
  lease: LimiterLease;
  caps: Cap[];
  flow: TrackedFlow;
  queuedMs: number;
  /** The part of `queuedMs` spent waiting for rate, not for a call to end. */
  limitedMs: number;
}

export interface QueueRejection {
  refused: RejectionReason;
  reason: string;
  expectedMs: number;
  queuedMs: number;
  /** The caller's signal aborted the wait. */
  isAborted?: boolean;
}

export interface QueuedCall extends QueueEntry {
  call: ModelCall;
  caps: Cap[];
  flow: TrackedFlow;
  enqueuedAt: number;
  limitedBefore: number;
  resolve(outcome: AttemptPermit | QueueRejection): void;
}

export const getOldestAgeMs = (queuedCalls: QueuedCall[], now: number) =>
  Math.round(now - queuedCalls.reduce((oldest, { enqueuedAt }) => Math.min(oldest, enqueuedAt), now));

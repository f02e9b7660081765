import { type LimitKind, THROTTLE_CLASSES, type ThrottleClass } from "#lib/model/index.ts";
import type { TimeRange } from "#lib/util/index.ts";

export type SimulatedLimits = Partial<Record<LimitKind, number>>;
export type MeteredKind = Exclude<LimitKind, "concurrency">;

export const FAULT_KINDS = [...THROTTLE_CLASSES, "server_error", "broken_stream"] as const;
export type FaultKind = (typeof FAULT_KINDS)[number];

export const isWithinRange = ({ from, to }: Partial<TimeRange>, time: number) =>
  time >= (from ?? Number.NEGATIVE_INFINITY) && time < (to ?? Number.POSITIVE_INFINITY);

/** Fails a share `rate` of calls regardless of load, between `from` and `to` (default: always). */
export interface InjectedFault extends Partial<TimeRange> {
  fault: FaultKind;
  rate: number;
}

/** For a while, the provider admits fewer tokens a minute than the approved quota. */
export interface TokenCeiling extends TimeRange {
  tpm: number;
  /** `ramp` grows by half every 15 minutes. Only `reported` shows in the headers. */
  kind: "ramp" | "hidden" | "reported";
}

export interface PoolSpec {
  provider: string;
  model: string;
  account?: string;
  region?: string;
  limits: SimulatedLimits;
  /** The request limit is also enforced pro rata over this many seconds. Default: 10 at Azure, else not at all. */
  burst_seconds?: number;
  faults?: InjectedFault[];
  ceilings?: TokenCeiling[];
}

/** The size of a call. Input includes the cache counts. */
export interface CallSize {
  input_tokens: number;
  output_tokens: number;
  cache_read_tokens?: number;
  cache_write_tokens?: number;
  max_tokens: number | null;
}

export interface QuotaLevel {
  limit: number;
  remaining: number;
  /** Until it is full again. */
  reset_ms: number;
  window_ms: number;
}

export interface CallRejection {
  reason: ThrottleClass | "server_error";
  /** The limit that was exceeded. */
  kind: LimitKind | null;
  limit: number;
  requested: number;
  used: number;
  /** The retry-after, or `null` if the provider sends none. */
  wait_ms: number | null;
}

export interface AdmissionResult {
  timestamp: number;
  rejection: CallRejection | null;
  /** The call is admitted, but its response will be interrupted. */
  interrupted: boolean;
  levels: Partial<Record<MeteredKind, QuotaLevel>>;
}

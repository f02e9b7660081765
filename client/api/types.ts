// The public types. The published declarations import this file, so it uses no types from Node or a library.
import type { Policy } from "./policy.ts";

/** Why a governed call is waiting, and for how long it can expect to. */
export interface Wait {
  pool: string;
  /** A limit (`rpm`, `tpm`, `input_tpm`, `output_tpm`, `concurrency`), `share` (a cap on its tenant or workload), `ramp` or `throttled`. */
  reason: string;
  /** Calls expected to start before this one. */
  ahead: number;
  /** `null` while the pool's limits are unknown. */
  expected_start: Date | null;
}

/** What the application knows of a call. Each field but `onWait` can also come as an `x-loadline-*` header. */
export interface Context {
  tenant?: string;
  workload?: string;
  project?: string;
  route?: string;
  account?: string;
  region?: string;
  /** Your own labels, merged by name with those of the enclosing context. As a header: `x-loadline-label-NAME`. */
  labels?: Record<string, string | number | boolean | null | undefined>;
  /** Needed only where the provider cannot be told from the URL. */
  provider?: string;
  task_id?: string;
  /** Links the application's own retries and fallbacks. An SDK's retries are linked without it. */
  request_id?: string;
  /** Time already spent in the application's own queue. */
  queue_delay_ms?: number;
  /** Governed calls with a higher priority start first. Default 0. */
  priority?: number;
  /** A governed call is rejected when it cannot complete within this time. */
  deadline_ms?: number;
  /** Called when a governed call has to wait. */
  onWait?: (wait: Wait) => void;
}

export interface ShipperOptions {
  /** Loadline's address. Default: `LOADLINE_URL`, else `http://127.0.0.1:4290`. */
  url?: string;
  /** An API key that may ingest. Default: `LOADLINE_KEY`. */
  key?: string;
  /** Records kept while Loadline is unreachable; further ones are dropped and counted. Default 20,000. */
  max_buffered?: number;
  /** Called, at most once a minute for each kind, when shipping fails or records are lost. Default: a process warning. */
  onError?: (message: string) => void;
}

export interface ShippingStats {
  /** Stored by Loadline. */
  sent: number;
  buffered: number;
  /** Lost to a full buffer, or unsent when the client closed. */
  dropped: number;
  /** Found invalid by Loadline. */
  rejected: number;
}

/** A governed pool, as a new call would find it. */
export interface PoolStatus {
  pool: string;
  /** Those known, from the policy or from headers, before the safety factor. */
  limits: Record<string, number>;
  /** The part of the pool that this governor may use; 1 when it is standalone. */
  share: number;
  in_flight: number;
  depth: number;
  oldest_age_ms: number;
  /** What the first call in the queue is waiting for. */
  waiting_for: string | null;
  /** `null` while the limits are unknown. */
  expected_wait_ms: number | null;
}

/** `standalone` has no key, has `shared: false` or was denied a lease. `unreachable` keeps its last shares. */
export type LeaseState = "connecting" | "shared" | "unreachable" | "standalone";

export interface EngineOptions extends ShipperOptions {
  /** Turns on governing. `{}` gives the defaults. */
  policy?: Policy;
}

export interface Status {
  shipping: ShippingStats;
  /** Absent unless calls are governed. */
  lease?: { state: LeaseState; overrides: number };
  /** Empty unless calls are governed. */
  pools: PoolStatus[];
}

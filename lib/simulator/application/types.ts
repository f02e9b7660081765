import type { TimeRange } from "#lib/util/index.ts";
import type { AdmissionResult, CallSize, PoolSpec } from "../engine/types.ts";
import type { RetryPolicy, RetryRule } from "./retry.ts";

export interface AppLabels {
  project?: string;
  route?: string;
  tenant?: string;
  workload?: string;
}

/** One request, as it reaches the application. */
export interface RequestArrival extends CallSize {
  ts: number;
  /** The provider's response time. */
  latency_ms: number;
  ttft_ms?: number;
  labels?: AppLabels;
  /** The task's next request, made once this one has succeeded. Its `ts` is not read. */
  next?: RequestArrival;
  /** On a task's last request: the outcome that the application reports. */
  accepted?: boolean;
}

export interface AppSpec {
  pool: PoolSpec;
  /** Attempted once, after the retries on `pool` are exhausted. */
  fallback?: PoolSpec;
  /** In order of time. Called once a run. */
  arrivals(): Iterable<RequestArrival>;
  retry: RetryPolicy | RetryRule;
  /** Without one, every request is sent on arrival. A worker keeps its request through the retries. */
  queue?: { name: string; workers: number; labels?: AppLabels; stalls?: TimeRange[] };
  /** Uses the quota and sends no logs. */
  unlogged?: boolean;
}

/** Applications, and through them the pools that they share. */
export interface SimulationConfig {
  seed: number;
  apps: AppSpec[];
}

/** One finished call. */
export interface SimulatedAttempt {
  app: AppSpec;
  pool: PoolSpec;
  arrival: RequestArrival;
  admission: AdmissionResult;
  request: number;
  /** `null` when the request is the whole task. */
  task: number | null;
  /** As the sender numbers it. */
  attempt: number;
  final: boolean;
  output_tokens: number;
  latency_ms: number;
  queue_delay_ms: number | null;
  retry_delay_ms: number | null;
}

export interface SimulatedQueueSample {
  app: AppSpec;
  ts: number;
  depth: number;
  oldest_age_ms: number;
}

export interface SimulationObserver {
  onAttempt(attempt: SimulatedAttempt, now: number): void;
  onQueueSample?(sample: SimulatedQueueSample): void;
}

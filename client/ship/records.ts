import type { Labels, RejectionReason, ThrottleClass, Throttler } from "#lib/model/index.ts";

/** A record in Loadline's native format. */
export interface AttemptRecord extends Labels {
  ts: number;
  id: string;
  labels?: Record<string, string>;
  request_id: string;
  /** The client chose `request_id`, so a gateway's own id for the request may replace it. */
  link_guessed?: boolean;
  via?: string;
  task_id: string | null;
  attempt: number;
  final?: boolean;
  status?: number;
  error?: string;
  headers?: Record<string, string>;
  throttle_class?: ThrottleClass | null;
  throttled_by?: Throttler;
  refused?: RejectionReason;
  /** The governor takes leases, so Loadline does not subtract the call from the shared quota. */
  governed?: true;
  estimated_tokens: number;
  max_tokens?: number;
  input_tokens?: number | null;
  output_tokens?: number | null;
  cache_read_tokens?: number | null;
  cache_write_tokens?: number | null;
  usage?: Record<string, unknown>;
  response_model?: string;
  queue_delay_ms?: number;
  limiter_wait_ms?: number;
  retry_delay_ms?: number;
  latency_ms?: number;
  ttft_ms?: number;
  partial?: boolean;
}

export interface QueueSample extends Partial<Labels> {
  /** The queue's name. */
  queue: string;
  /** Merged with those of the default context. */
  labels?: Record<string, string | number | boolean | null | undefined>;
  depth: number;
  oldest_age_ms?: number;
}

export interface TaskOutcome {
  /** Defaults, like `tenant`, to the current context's. */
  task_id?: string;
  tenant?: string;
  accepted: boolean;
}

export type NativeRecord =
  | AttemptRecord
  | ({ type: "queue"; ts: number } & QueueSample)
  | { type: "task"; ts: number; task_id: string | null; tenant: string | null; accepted: boolean };

/** The limits that bound a rate from minute to minute. */
export const RATE_LIMIT_KINDS = ["rpm", "tpm", "input_tpm", "output_tpm", "concurrency"] as const;
export type RateLimitKind = (typeof RATE_LIMIT_KINDS)[number];
export type RateLimits = Partial<Record<RateLimitKind, number>>;

export const RETRY_PRESETS = ["none", "sdk", "patient", "eager"] as const;

/** What one request takes from each token limit; `null` is unknown. */
export interface RequestSize {
  tokens: number | null;
  input: number | null;
  output: number | null;
}

export interface SafeRate {
  /** Requests a minute; `null` when no limit can be applied. */
  safe_rpm: number | null;
  bound_by: RateLimitKind | null;
  /** By Little's law; `null` when the latency is unknown. */
  workers: number | null;
  /** What each limit would allow alone; `null` when the size or latency that it needs is unknown. */
  bounds: { limit: RateLimitKind; value: number; safe_rpm: number | null }[];
}

export interface PoolMeasurements {
  from: string;
  to: string;
  limits: RateLimits;
  /** Successful attempts that the sizes and the latency come from. */
  sample: number;
  /** The sample is from the last 7 days of the range at most. Demand is from all of it. */
  sample_from: string;
  mean: RequestSize;
  p95: RequestSize;
  /** Input plus output, to compare with the quota tokens. */
  used_tokens: number | null;
  latency_ms: number | null;
  /** First attempts per minute. */
  demand_rpm: number;
  /** In the busiest minute. */
  peak_demand_rpm: number;
}

/** `POST /api/v1/capacity/plan` */
export interface CapacityPlan extends SafeRate {
  safety: number;
  tokens_per_request: number | null;
  latency_ms: number | null;
  /** If every request were of the p95 size. */
  at_p95: SafeRate | null;
  /** The safe rate ÷ the demand of the busiest minute. */
  room_to_grow: number | null;
  measured: PoolMeasurements | null;
}

export interface ReplayOutcome {
  requests: number;
  attempts: number;
  throttled: number;
  throttle_rate: number | null;
  failed_requests: number;
  final_failure_rate: number | null;
  /** `null` when there is no queue. */
  oldest_queue_age_ms: number | null;
}

export interface OverrideOutcome {
  matched_requests: number;
  /** The matched requests that passed through a governor. Only these are delayed or refused. */
  governed_requests: number;
  refused_requests: number;
}

/** `POST /api/v1/capacity/what-if` */
export interface WhatIfResponse {
  from: string;
  to: string;
  /** Computed from the stored records. */
  observed: ReplayOutcome;
  /** The replay with nothing changed. */
  before: ReplayOutcome;
  after: ReplayOutcome;
  /** Present if the request has an `override`. `after` excludes the requests that it refuses. */
  override?: OverrideOutcome;
  /** `before` is close to `observed`, so the model explains this period. */
  faithful: boolean;
  /** The limits in force at the end of the period. */
  limits: RateLimits;
  /** The limits that `before` ran against, with an entry for each change. */
  limit_schedule: { from: string; limits: RateLimits }[];
  /** The lowest value of each limit that rejects none of the changed traffic. */
  smallest_limits: RateLimits;
  /** Responses that the new `max_tokens` would truncate. */
  truncated_requests: number;
  /** What was inferred from the records. `workers` is `null` when no fixed number explains the queue. */
  model: { burst_seconds: number; workers: number | null };
  step_ms: number;
  /** Throttle rates. */
  timeline: { ts: string; observed: number | null; before: number | null; after: number | null }[];
}

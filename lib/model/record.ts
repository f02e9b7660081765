import type { CustomLabels } from "./custom-labels.ts";
import type { Labels } from "./labels.ts";
import type { PricingDetails } from "./pricing.ts";

// Values are stored by index, so these four lists are append-only.
export const THROTTLE_CLASSES = [
  "rpm",
  "tpm",
  "burst",
  "daily",
  "billing",
  "acceleration",
  "capacity",
  "concurrency",
  "oversize",
  "unknown",
] as const;
export const THROTTLERS = ["provider", "gateway"] as const;
export const REJECTION_REASONS = ["deadline", "stale", "queue_full", "shutdown", "override", "tenant_limit"] as const;
export const LIMIT_KINDS = ["rpm", "tpm", "input_tpm", "output_tpm", "rpd", "tpd", "concurrency"] as const;

export type ThrottleClass = (typeof THROTTLE_CLASSES)[number];
export type Throttler = (typeof THROTTLERS)[number];
export type RejectionReason = (typeof REJECTION_REASONS)[number];
export type LimitKind = (typeof LIMIT_KINDS)[number];

/** Throttle classes for which a retry cannot succeed. */
export const NON_RETRYABLE_CLASSES: ReadonlySet<ThrottleClass | null> = new Set(["daily", "billing", "oversize"]);

/** One limit's values from a response's rate-limit headers: integers, scaled to the window of `kind`. */
export interface RateLimitSample {
  kind: LimitKind;
  limit: number | null;
  remaining: number | null;
  reset_ms: number | null;
}

interface BaseRecord {
  /** Whole epoch milliseconds. */
  ts: number;
  labels: Readonly<Labels>;
  /** The native record's `labels`; `null` if it has none. */
  custom_labels: CustomLabels | null;
  id: string | null;
  /** Identifies the request body and the record's index in it; set only on a record with its own `ts` and no key. */
  fingerprint: string | null;
  /** On an imported record with a `fingerprint`: a digest of its content, and how many equal rows precede it. */
  content_key: string | null;
  /** The provider without the user's aliases, if it differs from `labels.provider`. */
  sent_provider: string | null;
}

/** One sender's record of one call, independent of the input format. `null` means not reported. */
export interface NormalizedAttempt extends BaseRecord {
  type: "attempt";
  /** Whether the input was in the native format, which takes precedence when two senders disagree. */
  native: boolean;
  provider_request_id: string | null;
  /** The key that pairing gives a gateway's and a proxy's record of one call, which share no id. */
  shared_key: string | null;
  /** For an OpenTelemetry span: `trace:span:parent:instrumentation`, each abbreviated. */
  span: string | null;
  request_id: string | null;
  /** The sender generated `request_id`, so another sender's takes precedence. */
  link_guessed: boolean;
  task_id: string | null;
  attempt: number | null;
  attempts: number | null;
  final: boolean | null;
  status: number | null;
  /** Truncated, with API keys redacted. */
  error: string | null;
  throttle_class: ThrottleClass | null;
  /** The sender named the class; otherwise it was derived from the response. */
  class_given: boolean;
  throttled_by: Throttler | null;
  retry_after_ms: number | null;
  readings: readonly RateLimitSample[];
  estimated_tokens: number | null;
  max_tokens: number | null;
  input_tokens: number | null;
  output_tokens: number | null;
  cache_read_tokens: number | null;
  cache_write_tokens: number | null;
  queue_delay_ms: number | null;
  limiter_wait_ms: number | null;
  retry_delay_ms: number | null;
  latency_ms: number | null;
  ttft_ms: number | null;
  partial: boolean | null;
  /** Only what the sender gave; the writer prices the rest. */
  cost_usd: number | null;
  pricing: PricingDetails | null;
  /** Set if the sender reported no readable usage, so that a success counts as unpriced. Not set by 0.2.0. */
  usage_missing: true | null;
  /** A gateway responded from its cache, so no pool is charged. */
  cache_hit: boolean | null;
  /** The sender may have made attempts that it does not log. */
  hides_retries: boolean;
  /** The sender cannot link a failure to its retry. */
  unlinked: boolean;
  /** The caller's `x-stainless-retry-count`, as a gateway logged it: 0 on the SDK's first attempt. */
  sdk_retry_count: number | null;
  /** Why a governor did not send the call. */
  refused: RejectionReason | null;
  /** Set if a governor that takes leases sent the call. */
  governed: true | null;
  /** The longest wait that is not a delay, if it differs from the default. Stored, so that a retraction is exact. */
  max_wait_ms: number | null;
}

export interface NormalizedQueueSample extends BaseRecord {
  type: "queue";
  queue: string | null;
  depth: number | null;
  oldest_age_ms: number | null;
}

export interface NormalizedTask extends BaseRecord {
  type: "task";
  task_id: string;
  accepted: boolean;
}

export type NormalizedRecord = NormalizedAttempt | NormalizedQueueSample | NormalizedTask;

export const MAX_COUNT = 2_147_483_647;
export const MAX_DURATION_MS = 400 * 86_400_000;
export const MAX_COST_USD = 1_000_000;
/** The maximum limit or remaining value in a header; a higher one is treated as missing. */
export const MAX_RATE_LIMIT_VALUE = 1e14;

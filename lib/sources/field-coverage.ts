import { isSuccessful, type NormalizedAttempt } from "#lib/model/index.ts";
import type { MetricName } from "#lib/query/index.ts";

export interface MissingField {
  fields: string;
  metrics: MetricName[];
  /** Describes the effect, if it is other than empty `metrics`. */
  note?: string;
}

const ATTEMPT_SEEN_FLAG = 1;
const HIDES_RETRIES_FLAG = 2;
const UNLINKED_FLAG = 4;
const FIRST_FIELD_FLAG = 8;
/** Above the bits of `TRACKED_FIELDS`. */
const USAGE_MISSING_FLAG = 1 << 30;

const MISSING_USAGE: MissingField = {
  fields: "usage",
  metrics: ["cost_usd", "tpm"],
  note: "Some successes had no readable usage, and count as unpriced",
};

const isUnpricedSuccess = (attempt: NormalizedAttempt) =>
  attempt.usage_missing &&
  attempt.cost_usd === null &&
  !attempt.cache_hit &&
  !attempt.pricing?.parts &&
  isSuccessful(attempt);

/** The index of an entry determines its stored bit, so only append to this list. */
const TRACKED_FIELDS: readonly (MissingField & { isPresent(attempt: NormalizedAttempt): boolean })[] = [
  {
    fields: "input_tokens, output_tokens",
    metrics: ["tpm", "quota_tpm", "tokens_p95", "cost_usd", "cost_per_task"],
    isPresent: (attempt) => attempt.input_tokens !== null || attempt.output_tokens !== null,
  },
  {
    fields: "headers",
    metrics: ["rpm_headroom", "tpm_headroom"],
    note: "Unless the pool has a configured limit",
    isPresent: (attempt) => attempt.readings.length > 0,
  },
  {
    fields: "request_id",
    metrics: ["retry_amplification", "fallback_rate", "early_retries"],
    note: "Each attempt counts as a request",
    isPresent: (attempt) => attempt.request_id !== null || attempt.attempts !== null,
  },
  {
    fields: "latency_ms",
    metrics: ["latency_p95_ms", "e2e_p95_ms", "concurrency"],
    isPresent: (attempt) => attempt.latency_ms !== null,
  },
  {
    fields: "max_tokens",
    metrics: ["quota_tpm"],
    note: "Too low at providers that charge for the cap",
    isPresent: (attempt) => attempt.max_tokens !== null,
  },
  {
    fields: "estimated_tokens",
    metrics: ["estimate_ratio"],
    isPresent: (attempt) => attempt.estimated_tokens !== null,
  },
  {
    fields: "queue_delay_ms",
    metrics: ["queue_delay_p95_ms", "oldest_queue_age_ms"],
    note: "Queue records also give the oldest age",
    isPresent: (attempt) => attempt.queue_delay_ms !== null,
  },
  {
    fields: "task_id",
    metrics: ["cost_per_task"],
    note: "Each request counts as a task",
    isPresent: (attempt) => attempt.task_id !== null,
  },
  {
    fields: "tenant",
    metrics: [],
    note: "Load cannot be traced to a customer",
    isPresent: (attempt) => attempt.labels.tenant !== null,
  },
];

/** Returns `previousFlags` with the bits set for the fields and retry properties of `attempt`. */
export function addFieldCoverageFlags(previousFlags: number, attempt: NormalizedAttempt): number {
  let flags =
    previousFlags |
    ATTEMPT_SEEN_FLAG |
    (attempt.hides_retries ? HIDES_RETRIES_FLAG : 0) |
    (isUnpricedSuccess(attempt) ? USAGE_MISSING_FLAG : 0) |
    (attempt.unlinked ? UNLINKED_FLAG : 0);
  let bit = FIRST_FIELD_FLAG;
  for (const field of TRACKED_FIELDS) {
    if ((flags & bit) === 0 && field.isPresent(attempt)) flags |= bit;
    bit <<= 1;
  }
  return flags;
}

export function decodeFieldCoverageFlags(flags: number): {
  missing: MissingField[];
  hides_retries: boolean;
  unlinked: boolean;
} {
  const missing =
    flags & ATTEMPT_SEEN_FLAG ? TRACKED_FIELDS.filter((_, index) => (flags & (FIRST_FIELD_FLAG << index)) === 0) : [];
  return {
    missing: [
      ...(flags & USAGE_MISSING_FLAG ? [MISSING_USAGE] : []),
      ...missing.map(({ isPresent: _, ...missingField }) => missingField),
    ],
    hides_retries: (flags & HIDES_RETRIES_FLAG) !== 0,
    unlinked: (flags & UNLINKED_FLAG) !== 0,
  };
}

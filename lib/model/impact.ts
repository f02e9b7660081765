import { getOwnThrottleClass } from "./outcome.ts";
import { NON_RETRYABLE_CLASSES, type NormalizedAttempt } from "./record.ts";

/** A succeeded request that waited longer than this is delayed, unless its record has `max_wait_ms`. */
export const DEFAULT_MAX_WAIT_MS = 30_000;

export const CALLER_ERROR_STATUSES: ReadonlySet<number | null> = new Set([400, 404, 422]);
/** A governor that predates `refused`, and LiteLLM once the provider's errors have cooled down every deployment. */
const UNINTENDED_REJECTION_TEXT = /Loadline did not send|No (?:healthy )?deployments available/i;

export const getMaxWaitMs = (attempt: NormalizedAttempt) => attempt.max_wait_ms ?? DEFAULT_MAX_WAIT_MS;

/** Whether a failed `attempt` was rejected for its own content. */
export const isCallerError = (attempt: NormalizedAttempt) =>
  CALLER_ERROR_STATUSES.has(attempt.status) && getOwnThrottleClass(attempt) === null;

/**
 * Whether a failed `attempt` was refused by a tenant's own limit or an override. Without `refused`, that is any 4xx
 * from a gateway, except from one that queues calls for the provider's quota.
 */
export function isIntendedRejection(attempt: NormalizedAttempt): boolean {
  if (attempt.refused) return attempt.refused === "override" || attempt.refused === "tenant_limit";
  return (
    attempt.throttled_by === "gateway" &&
    (attempt.status === null ? attempt.throttle_class !== null : attempt.status < 500) &&
    attempt.queue_delay_ms === null &&
    attempt.limiter_wait_ms === null &&
    !UNINTENDED_REJECTION_TEXT.test(attempt.error ?? "")
  );
}

/** Whether a gateway logged `attempt` with the SDK's retry count, and with no link to the SDK's other attempts. */
export const hasRetryCount = (attempt: NormalizedAttempt) => attempt.unlinked && attempt.sdk_retry_count != null;

/** Whether `attempt` continues a request that an earlier, unlinked record began. */
export const isUnlinkedRetry = (attempt: NormalizedAttempt) => hasRetryCount(attempt) && attempt.sdk_retry_count !== 0;

/** Whether the OpenAI and Anthropic SDKs retry a failure with `status`. `null` is a connection error or a timeout, which a gateway logs as 499. */
export const isRetriedStatus = (status: number | null) =>
  status === null || status === 408 || status === 409 || status === 429 || status >= 499;

/** Whether a failed `attempt` is throttling that a retry may have followed within `max_wait_ms`, with no trace. */
export function mayHaveUnseenRetry(attempt: NormalizedAttempt): boolean {
  const throttleClass = getOwnThrottleClass(attempt);
  return (
    attempt.unlinked &&
    attempt.final !== true &&
    throttleClass !== null &&
    !NON_RETRYABLE_CLASSES.has(throttleClass) &&
    (attempt.retry_after_ms ?? 0) <= getMaxWaitMs(attempt)
  );
}

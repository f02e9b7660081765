import { getAttemptEndTime, type LoggedRequest } from "#lib/analysis/diagnosis/requests.ts";
import { isSuccessful, NON_RETRYABLE_CLASSES } from "#lib/model/index.ts";
import { type AttemptFailure, calculateRetryDelay, RETRY_POLICIES, type RetryRule } from "#lib/simulator/index.ts";
import { appendToGroup } from "#lib/util/index.ts";

/** `null` if the caller gave up. `wait_ms` is added to retry-after if `honorsRetryAfter`, and is otherwise the whole delay. */
type RetryDecision = null | { wait_ms: number; honorsRetryAfter: boolean };

const MAX_ATTEMPTS = 100;
/** Timers fire a little early. */
const TIMER_TOLERANCE_MS = 5;
/** A longer delay than this is attributed to back-off, not to retry-after. */
const calculateMaxHonoredDelay = (retryAfterMs: number) => 2 * retryAfterMs + 30_000;

const buildFailureKey = ({ attemptCount, partial, futile }: Omit<AttemptFailure, "retryAfterMs">) =>
  `${attemptCount} ${partial} ${futile}`;

/**
 * Returns a rule that samples each decision from those logged for the same failure key, which preserves a mix of
 * policies. Unseen failure keys use the `sdk` policy.
 */
export function inferRetryRule(requests: readonly LoggedRequest[]): RetryRule {
  const decisionsByFailure = new Map<string, RetryDecision[]>();
  for (const { attempts } of requests) {
    let count = 0;
    attempts.forEach((attempt, index) => {
      const futile = NON_RETRYABLE_CLASSES.has(attempt.throttle_class);
      const recordDecision = (decision: RetryDecision) =>
        appendToGroup(
          decisionsByFailure,
          buildFailureKey({ attemptCount: ++count, partial: attempt.partial === true, futile }),
          decision,
        );

      // A record that covers several attempts has only their total retry delay.
      const collapsedAttempts = (attempt.attempts ?? 1) - 1;
      const wait_ms = (attempt.retry_delay_ms ?? 0) / collapsedAttempts;
      for (let remaining = collapsedAttempts; remaining > 0; remaining--)
        recordDecision({ wait_ms, honorsRetryAfter: attempt.retry_delay_ms === null });
      if (isSuccessful(attempt)) return;

      const next = attempts[index + 1];
      if (!next) {
        recordDecision(null);
        return;
      }
      const gap = Math.max(0, next.ts - getAttemptEndTime(attempt));
      const retryAfterMs = attempt.retry_after_ms;
      const honorsRetryAfter =
        retryAfterMs !== null &&
        gap + TIMER_TOLERANCE_MS >= retryAfterMs &&
        gap < calculateMaxHonoredDelay(retryAfterMs);
      recordDecision({ wait_ms: honorsRetryAfter ? Math.max(0, gap - retryAfterMs) : gap, honorsRetryAfter });
    });
  }

  return (failure, random) => {
    const decisions = decisionsByFailure.get(buildFailureKey(failure));
    if (!decisions) return calculateRetryDelay(RETRY_POLICIES.sdk, failure, random);
    const decision = failure.attemptCount < MAX_ATTEMPTS ? random.pickElement(decisions) : null;
    return decision && Math.round(decision.wait_ms + (decision.honorsRetryAfter ? (failure.retryAfterMs ?? 0) : 0));
  };
}

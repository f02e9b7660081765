import type { NormalizedAttempt, ThrottleClass } from "./record.ts";

type OutcomeFields = Pick<NormalizedAttempt, "status" | "error" | "partial" | "throttle_class" | "attempts">;

const isSuccessStatus = (status: number | null) => status !== null && status >= 200 && status < 300;

/** The throttle class of the record's own attempt. On a clean 2xx with `attempts` > 1, the class is the earlier attempts'. */
export function getOwnThrottleClass(attempt: OutcomeFields): ThrottleClass | null {
  const describesEarlierAttempts =
    (attempt.attempts ?? 1) > 1 && isSuccessStatus(attempt.status) && attempt.error === null;
  return describesEarlierAttempts ? null : attempt.throttle_class;
}

export function isSuccessful(attempt: OutcomeFields): boolean {
  return (
    isSuccessStatus(attempt.status) &&
    attempt.error === null &&
    !attempt.partial &&
    getOwnThrottleClass(attempt) === null
  );
}

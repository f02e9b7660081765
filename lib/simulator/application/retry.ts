import type { SeededRandom } from "../random.ts";

export interface RetryPolicy {
  /** Total attempts; 1 disables retries. */
  max_attempts: number;
  /** Back-off doubles from the base to the cap. */
  base_delay_ms: number;
  max_delay_ms: number;
  /** The share of each back-off that is random; 1 is full jitter. */
  jitter: number;
  respect_hint: boolean;
  /** A longer retry-after fails the request. */
  max_hint_ms: number;
  /** Also retries daily, billing and oversize rejections. */
  retry_futile: boolean;
  /** Resends the request after a partial response. */
  replay_streams?: boolean;
  /** Attempts that an underlying SDK makes per application attempt, numbered from 1 each time. */
  sdk_attempts?: number;
}

const sdk: RetryPolicy = {
  max_attempts: 3,
  base_delay_ms: 500,
  max_delay_ms: 8000,
  jitter: 0.25,
  respect_hint: true,
  max_hint_ms: 120_000,
  retry_futile: true,
};

export const RETRY_POLICIES = {
  none: { ...sdk, max_attempts: 1 },
  /** The defaults of the OpenAI and Anthropic SDKs. */
  sdk,
  /** Honours retry-after, uses full jitter and skips futile retries. */
  patient: { ...sdk, max_attempts: 6, base_delay_ms: 1000, max_delay_ms: 30_000, jitter: 1, retry_futile: false },
  /** A tight loop that ignores retry-after. */
  eager: { ...sdk, max_attempts: 6, base_delay_ms: 100, max_delay_ms: 200, respect_hint: false, replay_streams: true },
} satisfies Record<string, RetryPolicy>;

/** A request's latest attempt, which failed. */
export interface AttemptFailure {
  attemptCount: number;
  /** The attempt was admitted, and its response was interrupted. */
  partial: boolean;
  futile: boolean;
  retryAfterMs: number | null;
}

/** Returns the delay in ms before the next attempt, or `null` to give up. */
export type RetryRule = (failure: AttemptFailure, random: SeededRandom) => number | null;

export function calculateRetryDelay(
  policy: RetryPolicy,
  { attemptCount, partial, futile, retryAfterMs }: AttemptFailure,
  random: SeededRandom,
): number | null {
  if (attemptCount >= policy.max_attempts * (policy.sdk_attempts ?? 1)) return null;
  if (partial && !policy.replay_streams) return null;
  if (futile && !policy.retry_futile) return null;

  const step = (attemptCount - 1) % (policy.sdk_attempts ?? attemptCount);
  const backOff = Math.min(policy.max_delay_ms, policy.base_delay_ms * 2 ** step) * (1 - policy.jitter * random.next());
  if (!policy.respect_hint || retryAfterMs === null) return Math.round(backOff);
  if (retryAfterMs > policy.max_hint_ms) return null;
  // With full jitter, back-off is added so that callers with the same retry-after do not synchronise.
  return retryAfterMs + (policy.jitter === 1 ? Math.round(backOff) : 0);
}

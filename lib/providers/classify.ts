import type { RateLimitSample, ThrottleClass } from "#lib/model/index.ts";
import type { ProviderProfile, ThrottleSignal } from "./profile.ts";
import { DECISIVE_SIGNALS, DESCRIPTIVE_SIGNALS, RATE_LIMIT_CODE, RATE_LIMIT_TEXT } from "./signals.ts";

/** A failed response, reduced to what signals test. */
export interface FailureEvidence {
  /** The response's status or, when that is missing or 2xx, the one that its error names. */
  status: number | null;
  code: string;
  header: string;
  text: string;
  waitMs: number | null;
}

/** A client error's message may quote arbitrary text, so "rate limit" in it is not evidence of throttling. */
const isClientError = (status: number | null) =>
  status !== null && status >= 400 && status < 500 && status !== 429 && status !== 498;

function matchesSignal(signal: ThrottleSignal, evidence: FailureEvidence, isRateLimited: boolean): boolean {
  return (
    (isRateLimited || !signal.requiresRateLimit) &&
    (signal.status === undefined || signal.status === evidence.status) &&
    (signal.waitMs === undefined || signal.waitMs <= (evidence.waitMs ?? 0)) &&
    (signal.header?.test(evidence.header) ?? true) &&
    (signal.code?.test(evidence.code) ?? true) &&
    (signal.text?.test(evidence.text) ?? true) &&
    !(signal.throttleClass === "capacity" && signal.text && isClientError(evidence.status))
  );
}

/** Each pattern captures the current value, which is absent when the limit is 0, and then the limit. */
const LISTED_LIMITS = [
  ["concurrency", /(?:current max_parallel_requests: (\d+), )?max_parallel_requests: (\d+)/],
  ["tpm", /(?:current tpm: (\d+), )?tpm[ _]limit: (\d+)/],
  ["rpm", /(?:current rpm: (\d+), )?rpm[ _]limit: (\d+)/],
] as const;

/** LiteLLM's older limiter lists all of its limits in `text`. The one that was reached is the class. */
function classifyListedLimits(text: string): ThrottleClass {
  const reached = LISTED_LIMITS.find(([, pattern]) => {
    const [, current = 0, limit] = pattern.exec(text) ?? [];
    return Number(current) >= Number(limit);
  });
  return reached?.[0] ?? "unknown";
}

/** The cause that a response names: `unknown` for a rate limit that names none, `null` for any other failure. */
export function classifyFailure(profile: ProviderProfile, evidence: FailureEvidence): ThrottleClass | null {
  const { status, code, text } = evidence;
  const isRateLimited =
    status === 429 ||
    RATE_LIMIT_CODE.test(code) ||
    ((status === 413 || !isClientError(status)) && RATE_LIMIT_TEXT.test(text));
  if (text.includes("crossed tpm / rpm")) return classifyListedLimits(text);
  const isMatch = (signal: ThrottleSignal) => matchesSignal(signal, evidence, isRateLimited);
  const profileSignal = profile.signals.find(isMatch);
  const signal = profileSignal?.takesPrecedence
    ? profileSignal
    : (DECISIVE_SIGNALS.find(isMatch) ?? profileSignal ?? DESCRIPTIVE_SIGNALS.find(isMatch));
  if (signal) return signal.throttleClass;
  return isRateLimited ? "unknown" : null;
}

/** Longest window first. Requests come before tokens because Anthropic rounds a small token remainder down to 0. */
const CLASS_BY_EXHAUSTED_LIMIT = [
  ["rpd", "daily"],
  ["tpd", "daily"],
  ["rpm", "rpm"],
  ["tpm", "tpm"],
  ["input_tpm", "tpm"],
  ["output_tpm", "tpm"],
] as const;

/** Classifies a rate limit that names no cause by the first limit whose `remaining` is 0. */
export function classifyByExhaustedLimit(samples: readonly RateLimitSample[]): ThrottleClass {
  const exhausted = CLASS_BY_EXHAUSTED_LIMIT.find(([kind]) =>
    samples.some((sample) => sample.kind === kind && sample.remaining === 0),
  );
  return exhausted?.[1] ?? "unknown";
}

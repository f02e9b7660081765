import { MINUTE, SECOND } from "#lib/util/index.ts";
import { mapQuotaKinds, QUOTA_KINDS, type QuotaAmounts, type QuotaKind } from "./amounts.ts";
import {
  createEstimate,
  getCurrentLimit,
  getQuotaRefill,
  type LearnedLimit,
  type LimitEstimate,
  MAX_DOUBLING_MS,
  type QuotaRefill,
  reduceEstimate,
  type ThrottleEvent,
} from "./limit-estimate.ts";
import type { ProviderFeedback } from "./protocol.ts";
import { ESTIMATED_KINDS, type EstimatedKind, getUsageSince, recordUsage, type UsageHistory } from "./usage-history.ts";

type LearnedLimits = Partial<Record<QuotaKind, LearnedLimit>>;

type PendingEvent = ThrottleEvent & { count: number };

/** The 429s for one kind of limit that no source reports. */
interface UnexplainedThrottling {
  /** The latest of `count` 429s that the estimate does not reflect yet. */
  pending?: PendingEvent;
  previousRefill?: QuotaRefill;
}

/** What the fleet has learned about the limits of a pool that no header, policy or setting reports. */
export interface LimitDiscovery {
  history: UsageHistory;
  /** From the messages of 429s. */
  stated: LearnedLimits;
  /** From `history`. */
  estimates: Partial<Record<QuotaKind, LimitEstimate>>;
  throttling: Record<EstimatedKind, UnexplainedThrottling>;
  /** No governor sends before this time. */
  pausedUntil: number;
}

/** Two 429s belong to one series if at most this many calls were accepted between them. */
const MAX_CALLS_WITHIN_SERIES = 10;
/** The time in which every governor renews its lease, so that it has paused and has reported all its calls. */
const REPORTING_MS = 1100;
/** A second round of renewals delivers the new estimate. */
const MIN_PAUSE_MS = 2 * REPORTING_MS;

export const createLimitDiscovery = (): LimitDiscovery => ({
  history: [],
  stated: {},
  estimates: {},
  throttling: { rpm: {}, tpm: {} },
  pausedUntil: 0,
});

export const getCurrentLimits = (limits: LearnedLimits = {}) =>
  mapQuotaKinds((kind) => limits[kind] && getCurrentLimit(limits[kind]));

/** Only a series of 429s shows a limit. A long retry-after stops each governor after its first, so two then suffice. */
const isSeries = ({ count, retryAfterMs }: PendingEvent) => count >= (retryAfterMs > SECOND ? 2 : 3);

const pauseFleet = (discovery: LimitDiscovery, { time, retryAfterMs }: ThrottleEvent, now: number) => {
  discovery.pausedUntil = Math.max(discovery.pausedUntil, time + retryAfterMs, now + MIN_PAUSE_MS);
};

/** Returns the number of 429s in `feedback` that a limit in `knownLimits`, or a stated one, accounts for. */
export function addDiscoveryFeedback(
  discovery: LimitDiscovery,
  feedback: ProviderFeedback,
  knownLimits: QuotaAmounts,
  now: number,
): number {
  const { history, stated, estimates, throttling } = discovery;
  const { throttled, stated_limits, retry_after_ms, throttled_age_ms } = feedback;
  const event = { time: now - throttled_age_ms, retryAfterMs: Math.min(MINUTE, retry_after_ms) };
  const isPaused = now < discovery.pausedUntil;
  recordUsage(history, feedback.accepted, feedback.elapsed_ms, now);

  let isDiscovery = false;
  for (const kind of QUOTA_KINDS) {
    const limit = stated_limits[kind];
    if (knownLimits[kind]) delete stated[kind];
    if (knownLimits[kind] || !limit) continue;
    isDiscovery ||= !stated[kind] || getCurrentLimit(stated[kind]) > 1.05 * limit;
    stated[kind] = { limit, doublingMs: MAX_DOUBLING_MS, saturatedMs: 0 };
  }
  if (isDiscovery) pauseFleet(discovery, event, now);

  const limits = { ...stated, ...knownLimits };
  const isKnown = { rpm: Boolean(limits.rpm), tpm: Boolean(limits.tpm ?? limits.input_tpm ?? limits.output_tpm) };
  const counts = { rpm: throttled.rpm + (isKnown.tpm ? 0 : throttled.unknown), tpm: throttled.tpm };
  let explainedCount = throttled.rpm + throttled.tpm + throttled.unknown;
  for (const kind of ESTIMATED_KINDS) {
    if (isKnown[kind]) delete estimates[kind];
    if (isKnown[kind]) throttling[kind] = {};
    if (isKnown[kind] || counts[kind] === 0) continue;
    explainedCount -= counts[kind];
    if (isPaused) continue;
    const { pending } = throttling[kind];
    const isSameSeries =
      pending && now < pending.time + MINUTE && getUsageSince(history, "rpm", pending.time) <= MAX_CALLS_WITHIN_SERIES;
    const count = counts[kind] + (isSameSeries ? pending.count : 0);
    throttling[kind].pending = { ...event, count };
    if (isSeries(throttling[kind].pending)) pauseFleet(discovery, event, now);
  }
  return isPaused || isDiscovery ? 0 : explainedCount;
}

/** Applies the pending 429s once all governors have reported. */
export function updateEstimates({ history, estimates, throttling }: LimitDiscovery, now: number): void {
  for (const kind of ESTIMATED_KINDS) {
    const { pending, previousRefill } = throttling[kind];
    const estimate = estimates[kind];
    if (!pending || !isSeries(pending) || now < pending.time + REPORTING_MS) continue;
    estimates[kind] =
      estimate && previousRefill
        ? reduceEstimate(estimate, history, kind, previousRefill, pending)
        : createEstimate(history, kind, pending);
    throttling[kind] = { previousRefill: getQuotaRefill(history, kind, pending) };
  }
}

/** Lets each learned limit grow for `elapsedMs`, if the fleet's `usage` is over half of it. */
export function probeLimits({ stated, estimates }: LimitDiscovery, usage: QuotaAmounts, elapsedMs: number): void {
  for (const kind of QUOTA_KINDS) {
    const learned = stated[kind] ?? estimates[kind];
    if (learned && (usage[kind] ?? 0) > getCurrentLimit(learned) / 2) learned.saturatedMs += elapsedMs;
  }
}

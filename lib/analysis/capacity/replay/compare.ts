import { groupLoggedRequests, type LoggedAttemptRow, type LoggedRequest } from "#lib/analysis/diagnosis/requests.ts";
import { getOwnThrottleClass } from "#lib/model/index.ts";
import { RETRY_POLICIES } from "#lib/simulator/index.ts";
import { formatIsoTime, maxBy, type TimeRange } from "#lib/util/index.ts";
import { getLimitsAt, type LimitSchedule } from "../limit-schedule.ts";
import type { WhatIfRequest } from "../schemas.ts";
import { RATE_LIMIT_KINDS, type ReplayOutcome, type WhatIfResponse } from "../types.ts";
import {
  buildArrivals,
  capOutput,
  getModelledDelayMs,
  inferWorkers,
  type LoggedArrival,
  scaleArrivals,
} from "./arrivals.ts";
import { inferRetryRule } from "./observed-retries.ts";
import { OutcomeCounters } from "./outcome-counters.ts";
import { applyOverride } from "./override.ts";
import { inferFaults, type ReplaySetup, runReplay } from "./replay.ts";
import { findSmallestLimits } from "./smallest-limits.ts";

interface StoredPeriod extends TimeRange {
  provider: string;
  /** Candidates, most likely first. */
  schedules: readonly LimitSchedule[];
  traffic: ReturnType<typeof summariseLoggedTraffic>;
}

type ReplayChanges = Omit<WhatIfRequest, "pool" | "from" | "to">;

/** Candidate enforcement windows of the request limit in seconds, most likely first. Providers do not report theirs. */
const getBurstWindows = (provider: string) => (provider === "azure" ? [10, 1, 60] : [60, 10, 1]);

const calculateRateDifference = (a: ReplayOutcome, b: ReplayOutcome) =>
  Math.abs((a.throttle_rate ?? 0) - (b.throttle_rate ?? 0));
/** The tolerance is the largest of 10% relative, two attempts and 0.1 percentage points. */
const isClose = (replayed: ReplayOutcome, observed: ReplayOutcome) =>
  calculateRateDifference(replayed, observed) <=
  Math.max(0.001, 2 / observed.attempts, 0.1 * (observed.throttle_rate ?? 0));

function countLoggedOutcomes(requests: readonly LoggedRequest[], period: TimeRange, queued: boolean): OutcomeCounters {
  const counters = new OutcomeCounters(period);
  for (const { attempts, first, success } of requests) {
    const startTime = first.ts - getModelledDelayMs(first, queued);
    counters.addRequest(startTime, !success);
    counters.addQueueDelay(startTime, first.queue_delay_ms);
    for (const attempt of attempts) {
      counters.addAttempts(startTime, 1, getOwnThrottleClass(attempt) !== null);
      counters.addAttempts(startTime, (attempt.attempts ?? 1) - 1, attempt.throttle_class !== null);
    }
  }
  return counters;
}

async function countReplayOutcomes(setup: ReplaySetup, period: TimeRange): Promise<OutcomeCounters> {
  const counters = new OutcomeCounters(period);
  await runReplay(setup, ({ arrival, admission: { rejection, interrupted }, final, queue_delay_ms }) => {
    const { ts, waited_ms } = arrival as LoggedArrival;
    counters.addAttempts(ts, 1, rejection !== null && rejection.reason !== "server_error");
    counters.addQueueDelay(ts, waited_ms ? waited_ms + (queue_delay_ms ?? 0) : queue_delay_ms);
    if (final) counters.addRequest(ts, rejection !== null || interrupted);
  });
  return counters;
}

/** Selects the limit schedule and the burst window whose replay best matches `observed`. */
async function calibrateReplay(
  base: Omit<ReplaySetup, "schedule">,
  period: StoredPeriod,
  observed: ReplayOutcome,
): Promise<{ setup: ReplaySetup; counters: OutcomeCounters }> {
  const runs = [];
  for (const schedule of period.schedules) {
    for (const burst_seconds of getBurstWindows(base.pool.provider)) {
      const setup = { ...base, schedule, pool: { ...base.pool, burst_seconds } };
      const counters = await countReplayOutcomes(setup, period);
      if (isClose(counters.getOutcome(), observed)) return { setup, counters };
      runs.push({ setup, counters, gap: calculateRateDifference(counters.getOutcome(), observed) });
      if (!schedule.some(({ limits }) => limits.rpm)) break;
    }
  }
  // A less likely candidate is chosen only if it more than halves the error.
  return runs.reduce((best, run) => (run.gap < best.gap / 2 ? run : best));
}

function applyChanges(setup: ReplaySetup, { limits, growth, max_tokens, retry, workers }: ReplayChanges): ReplaySetup {
  const scaledArrivals = scaleArrivals(setup.arrivals, growth);
  return {
    ...setup,
    schedule: setup.schedule.map((entry) => ({ ...entry, limits: { ...entry.limits, ...limits } })),
    arrivals:
      max_tokens === undefined ? scaledArrivals : scaledArrivals.map((arrival) => capOutput(arrival, max_tokens)),
    retry: typeof retry === "string" ? RETRY_POLICIES[retry] : (retry ?? setup.retry),
    workers: workers ?? setup.workers,
  };
}

/**
 * Reduces `rows` to what a replay needs, which takes a fraction of their memory. They are the attempts that reached the
 * provider or that a governor refused, including a margin on both sides of `period`.
 */
export function summariseLoggedTraffic(rows: readonly LoggedAttemptRow[], period: TimeRange) {
  const [model = ""] =
    maxBy([...Map.groupBy(rows, ({ record }) => record.labels.model ?? "")], ([, { length }]) => length) ?? [];
  const faults = inferFaults(rows.map(({ record }) => record));
  const requests = groupLoggedRequests(rows);
  const workers = inferWorkers(requests);
  return {
    model,
    faults,
    workers,
    observed: countLoggedOutcomes(requests, period, workers !== null),
    retry: inferRetryRule(requests),
    arrivals: buildArrivals(requests, workers !== null),
  };
}

/** Replays `period` both unchanged and with `changes`. */
export async function compareReplays(period: StoredPeriod, changes: ReplayChanges): Promise<WhatIfResponse> {
  const { provider, from, to } = period;
  const { model, observed, arrivals, retry, workers, faults } = period.traffic;
  const base = { pool: { provider, model }, arrivals, retry, workers, faults };
  const { setup, counters: before } = await calibrateReplay(base, period, observed.getOutcome());
  const uncappedSetup = applyChanges(setup, changes);
  const overridden = changes.override && applyOverride(uncappedSetup, changes.override, period);
  const changedSetup = overridden?.setup ?? uncappedSetup;
  const after = await countReplayOutcomes(changedSetup, period);

  const isInPeriod = ({ ts }: LoggedArrival) => ts >= from && ts < to;
  const cap = changes.max_tokens ?? Number.POSITIVE_INFINITY;
  const truncated = setup.arrivals.filter((arrival) => isInPeriod(arrival) && arrival.output_tokens > cap).length;
  const defaultKinds = provider === "anthropic" ? ["rpm", "input_tpm", "output_tpm"] : ["rpm", "tpm"];
  const kinds = RATE_LIMIT_KINDS.filter(
    (kind) => defaultKinds.includes(kind) || changedSetup.schedule.some(({ limits }) => kind in limits),
  );
  return {
    from: formatIsoTime(from),
    to: formatIsoTime(to),
    observed: observed.getOutcome(),
    before: before.getOutcome(),
    after: after.getOutcome(),
    override: overridden?.outcome,
    faithful: isClose(before.getOutcome(), observed.getOutcome()),
    limits: getLimitsAt(setup.schedule, to - 1),
    limit_schedule: setup.schedule
      .filter((entry, index) => entry.from < to && (setup.schedule[index + 1]?.from ?? to) > from)
      .map((entry, index) => ({ from: formatIsoTime(index === 0 ? from : entry.from), limits: entry.limits })),
    smallest_limits: await findSmallestLimits(changedSetup, period, kinds),
    truncated_requests: Math.round(truncated * changes.growth),
    model: { burst_seconds: setup.pool.burst_seconds ?? 60, workers },
    step_ms: observed.stepMs,
    timeline: observed.steps.map(({ ts }, step) => ({
      ts: formatIsoTime(ts),
      observed: observed.getThrottleRate(step),
      before: before.getThrottleRate(step),
      after: after.getThrottleRate(step),
    })),
  };
}

import { getOwnThrottleClass, NON_RETRYABLE_CLASSES } from "#lib/model/index.ts";
import { getPoolName } from "#lib/providers/pure.ts";
import type { LoggedAttempt } from "#lib/storage/index.ts";
import { isFinal, splitIntoRequests } from "#lib/storage/pure.ts";

export const PHASE_LABELS = {
  backoff: "Back-off",
  unexplained: "Between attempts",
  queue: "Queue",
  limiter: "Limiter wait",
  first_byte: "To first byte",
  response: "Response",
  throttled: "Throttled",
  failed: "Failed",
};
export type TracePhase = keyof typeof PHASE_LABELS;

/** In milliseconds from the start of the request. */
export interface TraceSegment {
  phase: TracePhase;
  start: number;
  ms: number;
}

export interface TraceAttempt {
  record: LoggedAttempt;
  number: number;
  segments: TraceSegment[];
  /** Whether its provider, account or model differs from the first attempt's. */
  fallback: boolean;
  /** The time left of the previous attempt's retry-after when this one was sent. */
  earlyMs: number | null;
  /** Whether it retries a non-retryable error. */
  futile: boolean;
}

/** One request, laid out in time. */
export interface RequestTrace {
  first: LoggedAttempt;
  attempts: TraceAttempt[];
  /** Exceeds `attempts.length` when a sender logs only some attempts. */
  attemptCount: number;
  /** `open` means that there is neither a success nor a final attempt. */
  outcome: "succeeded" | "failed" | "open";
  ms: number;
  /** Whether an attempt has no latency, which makes `ms` a lower bound. */
  untimed: boolean;
}

const getSentTime = (record: LoggedAttempt) => Date.parse(record.ts);
const getTargetPool = ({ provider, account, model }: LoggedAttempt) => getPoolName({ provider, account, model });

/** The end time of `record`, or `null` if its latency is unknown. */
const getEndTime = (record?: LoggedAttempt) =>
  record?.latency_ms == null ? null : getSentTime(record) + record.latency_ms;

/** In epoch milliseconds. The limiter's wait is the last part of the time queued. */
function buildSegments(record: LoggedAttempt, previous?: LoggedAttempt): TraceSegment[] {
  const limiter = record.limiter_wait_ms ?? 0;
  const queue = Math.max(0, (record.queue_delay_ms ?? 0) - limiter);
  const logged = (record.retry_delay_ms ?? 0) + queue + limiter;
  const unexplained =
    record.retry_delay_ms === null ? Math.max(0, getSentTime(record) - logged - (getEndTime(previous) ?? Infinity)) : 0;
  const firstByte = Math.min(record.ttft_ms ?? 0, record.latency_ms ?? Infinity);
  const responsePhase = record.outcome === "succeeded" ? "response" : record.outcome;
  const durations: [TracePhase, number][] = [
    ["unexplained", unexplained],
    ["backoff", record.retry_delay_ms ?? 0],
    ["queue", queue],
    ["limiter", limiter],
    ["first_byte", firstByte],
    [responsePhase, (record.latency_ms ?? firstByte) - firstByte],
  ];
  let end = getSentTime(record) - logged - unexplained;
  return durations.flatMap(([phase, ms]) => {
    end += ms;
    return ms > 0 || phase === responsePhase ? { phase, start: end - ms, ms } : [];
  });
}

function buildTrace(first: LoggedAttempt, records: LoggedAttempt[]): RequestTrace {
  let attemptCount = 0;
  const attempts = records.map((record, index): TraceAttempt => {
    const previous = records[index - 1];
    const retried = previous?.pool === record.pool ? previous : undefined;
    const retryAfterEnd = retried?.retry_after_ms
      ? (getEndTime(retried) ?? getSentTime(retried)) + retried.retry_after_ms
      : 0;
    // An SDK below the application's retry loop restarts its numbering at 1.
    attemptCount = Math.max(attemptCount + (record.attempts ?? 1), record.attempt ?? 0);
    return {
      record,
      number: attemptCount,
      segments: buildSegments(record, previous),
      fallback: getTargetPool(record) !== getTargetPool(first),
      earlyMs: retryAfterEnd > getSentTime(record) ? retryAfterEnd - getSentTime(record) : null,
      futile: retried !== undefined && NON_RETRYABLE_CLASSES.has(getOwnThrottleClass(retried)),
    };
  });
  const allSegments = attempts.flatMap(({ segments }) => segments);
  const startTime = Math.min(...allSegments.map(({ start }) => start));
  for (const segment of allSegments) segment.start -= startTime;
  const ended = records.some((record) => isFinal(record) || (record.request_id === null && record.final !== false));
  return {
    first,
    attempts,
    attemptCount,
    outcome: records.some(({ outcome }) => outcome === "succeeded") ? "succeeded" : ended ? "failed" : "open",
    ms: Math.max(...allSegments.map(({ start, ms }) => start + ms)),
    untimed: records.some(({ latency_ms }) => latency_ms === null),
  };
}

/** Groups `records` into one trace per request, oldest first. */
export function buildTraces(records: readonly LoggedAttempt[]): RequestTrace[] {
  const entries = records.map((attempt) => ({ attempt, record: { ...attempt, ts: getSentTime(attempt) }, key: 0 }));
  const groups = Map.groupBy(entries, ({ record }) =>
    record.request_id === null ? record.cursor : JSON.stringify([record.tenant, record.request_id]),
  );
  return [...groups.values()]
    .flatMap((attempts) => splitIntoRequests(attempts))
    .map((attempts) => attempts.map(({ attempt }) => attempt))
    .flatMap((attempts) => (attempts[0] ? buildTrace(attempts[0], attempts) : []))
    .sort((a, b) => getSentTime(a.first) - getSentTime(b.first));
}

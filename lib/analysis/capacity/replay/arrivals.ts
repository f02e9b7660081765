import { getAttemptEndTime, type LoggedRequest } from "#lib/analysis/diagnosis/requests.ts";
import type { Labels } from "#lib/model/index.ts";
import { type RequestArrival, SeededRandom } from "#lib/simulator/index.ts";
import { findLowerBound } from "#lib/storage/index.ts";
import { SECOND } from "#lib/util/index.ts";

export interface LoggedArrival extends RequestArrival {
  /** Time queued before `ts`, in a queue that the replay does not model. */
  waited_ms: number;
  caller: Pick<Labels, "tenant" | "workload">;
  governed: boolean;
}

const MIN_QUEUE_DELAY_MS = 50;
const MIN_QUEUED_REQUESTS = 20;
/** Minimum share of queued requests that were sent as a worker became free. */
const MIN_EXPLAINED_SHARE = 0.8;
const COPY_JITTER_MS = 5 * SECOND;

/** Returns the in-flight count at which requests were queued, or `null` if no fixed count explains the delays. */
export function inferWorkers(requests: readonly LoggedRequest[]): number | null {
  const ends = requests.map(({ last }) => getAttemptEndTime(last)).sort((a, b) => a - b);
  const inFlightCounts = requests
    .flatMap(({ first }, index) =>
      (first.queue_delay_ms ?? 0) - (first.limiter_wait_ms ?? 0) < MIN_QUEUE_DELAY_MS
        ? []
        : index + 1 - findLowerBound(ends, first.ts + 1),
    )
    .sort((a, b) => a - b);
  const workers = inFlightCounts[inFlightCounts.length >> 1];
  if (!workers || inFlightCounts.length < MIN_QUEUED_REQUESTS) return null;
  const explained = inFlightCounts.filter((count) => Math.abs(count - workers) <= workers / 10).length;
  return explained >= MIN_EXPLAINED_SHARE * inFlightCounts.length ? workers : null;
}

/** The part of a request's queue delay that depends on the replayed limits: all of it if `queued`, else a limiter's. */
export const getModelledDelayMs = ({ queue_delay_ms, limiter_wait_ms }: LoggedRequest["first"], queued: boolean) =>
  (queued ? queue_delay_ms : limiter_wait_ms) ?? 0;

/**
 * Returns one arrival per request, timed before its modelled delay. A failed
 * request takes its missing fields from a random successful one.
 */
export function buildArrivals(requests: readonly LoggedRequest[], queued: boolean): LoggedArrival[] {
  const random = new SeededRandom(1);
  const successes = requests.flatMap(({ success }) => success ?? []);
  return requests
    .map(({ first, success }) => {
      const template = success ?? (successes.length > 0 ? random.pickElement(successes) : first);
      const templatePromptTokens = template.input_tokens ?? template.estimated_tokens;
      const input_tokens =
        success?.input_tokens ?? first.input_tokens ?? first.estimated_tokens ?? templatePromptTokens ?? 0;
      const max_tokens = first.max_tokens ?? (first.estimated_tokens === null ? template.max_tokens : null);
      const modelledDelayMs = getModelledDelayMs(first, queued);
      return {
        ts: first.ts - modelledDelayMs,
        waited_ms: Math.max(0, (first.queue_delay_ms ?? 0) - modelledDelayMs),
        caller: first.labels,
        governed: first.governed === true,
        input_tokens,
        cache_read_tokens: Math.floor((input_tokens * (template.cache_read_tokens ?? 0)) / (templatePromptTokens || 1)),
        output_tokens: Math.min(template.output_tokens ?? 0, max_tokens ?? Number.POSITIVE_INFINITY),
        max_tokens,
        latency_ms: template.latency_ms ?? 0,
      };
    })
    .sort((a, b) => a.ts - b.ts);
}

/** Scales traffic by `growth` by dropping or copying arrivals. Copies stay within `COPY_JITTER_MS`, so bursts scale too. */
export function scaleArrivals(arrivals: readonly LoggedArrival[], growth: number): LoggedArrival[] {
  const random = new SeededRandom(2);
  const scaledArrivals: LoggedArrival[] = [];
  for (const arrival of arrivals) {
    const count = Math.floor(growth + random.next());
    if (count > 0) scaledArrivals.push(arrival);
    for (let copy = 1; copy < count; copy++) {
      scaledArrivals.push({
        ...arrival,
        ts: arrival.ts + Math.round(random.nextFloat(-COPY_JITTER_MS, COPY_JITTER_MS)),
      });
    }
  }
  return scaledArrivals.sort((a, b) => a.ts - b.ts);
}

/** Lowers `max_tokens` to `cap`, or sets it where there was none. */
export function capOutput(arrival: LoggedArrival, cap: number): LoggedArrival {
  const output_tokens = Math.min(arrival.output_tokens, cap);
  const latency_ms = arrival.latency_ms * (output_tokens / arrival.output_tokens || 1);
  return { ...arrival, output_tokens, latency_ms, max_tokens: Math.min(arrival.max_tokens ?? cap, cap) };
}

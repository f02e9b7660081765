import { SeededRandom } from "#lib/simulator/index.ts";
import { MINUTE, SECOND, type TimeRange } from "#lib/util/time.ts";

/** A model of callers that shares no code with Loadline's metrics. Harm is read from it, never from a rule. */

export interface ProviderFailure {
  /** `null` is a timeout. */
  status: number | null;
  latencyMs?: number;
  retryAfterMs?: number;
  /** Only a client or a span has the response's body. */
  message?: string;
  refusedBy?: "governor" | "tenant_limit";
  /** The request itself is invalid, so its failure is intended. */
  isCallerError?: boolean;
  /** The stream broke after output began, which no SDK retries. */
  isPartial?: boolean;
}

export interface CallerAttempt {
  ts: number;
  latencyMs: number;
  failure: ProviderFailure | null;
  /** Sent to another model. */
  isFallback?: boolean;
}

export interface CallerRequest {
  tenant: string;
  arrivedAt: number;
  inputTokens: number;
  outputTokens: number;
  isBatch?: boolean;
  attempts: CallerAttempt[];
}

export interface CallContext {
  /** Zero-based. */
  attemptIndex: number;
  tenant: string;
  /** Time since the incident began. */
  elapsedMs: number;
  /** `elapsedMs` as a share of the incident's duration. */
  progress: number;
  random: SeededRandom;
}

/** How a sender's entries reach Loadline. */
export interface Shipping {
  /** Entries are sent in batches at this interval. */
  flushIntervalMs?: number;
  delayMs?: number;
  /** The sender sends nothing for this long, from a minute into the incident. */
  pauseMs?: number;
  /** How far the sender's clock is ahead. */
  skewMs?: number;
}

/** What happens to calls during an incident, and how their callers behave throughout the run. */
export interface IncidentBehaviour {
  respond?(call: CallContext): ProviderFailure | null;
  /** How long the caller's own limiter holds a request. */
  getQueueDelayMs?(random: SeededRandom): number;
  /** Multiplies the output tokens, and with them the latency. */
  outputFactor?: number;
  /** Multiplies the arrivals. */
  loadFactor?: number;
  /** Drawn for each request. Default: 2, as in the OpenAI and Anthropic SDKs. */
  maxRetries?: readonly number[];
  /** Time that a caller waits beyond the SDKs' back-off. */
  getExtraBackoffMs?(random: SeededRandom): number;
  /** A failure is retried at once on another model, which is healthy. */
  hasFallback?: boolean;
  /** The tenant whose requests are batch traffic. */
  batchTenant?: string;
  /** The model's mean time per output token, throughout the run. Default: 18. */
  msPerToken?: number;
  /** The pool has no traffic before the incident. */
  isNewPool?: boolean;
  shipping?: Shipping;
}

export interface RunSchedule {
  /** The range in which requests arrive. */
  range: TimeRange;
  incident: TimeRange;
}

export interface TrafficSpec {
  perMinute: number;
  seed: number;
  trace?: readonly TraceArrival[];
}

export interface TraceArrival {
  offsetMs: number;
  inputTokens: number;
  outputTokens: number;
}

export const RUN_MS = 24 * MINUTE;
export const QUIET_TENANT = "quiet";
const MAX_WAIT_MS = 30 * SECOND;
/** Attempts fail with a 500 at this rate at all times. */
const BACKGROUND_ERROR_RATE = 0.002;

/** The quiet tenant sends about this many requests during an incident. */
const QUIET_TENANT_REQUESTS = 15;

/** Returns `perMinute` arrivals a minute for `durationMs`: those of `trace`, thinned or copied, or else a Poisson process. */
function drawArrivals({ perMinute, trace }: TrafficSpec, durationMs: number, random: SeededRandom) {
  const arrivals: TraceArrival[] = [];
  if (trace) {
    const start = random.nextFloat(0, trace.at(-1)!.offsetMs - durationMs);
    const slice = trace.filter(({ offsetMs }) => offsetMs >= start && offsetMs < start + durationMs);
    const scale = (perMinute * durationMs) / MINUTE / slice.length;
    for (const arrival of slice) {
      for (let count = Math.floor(scale + random.next()); count > 0; count--)
        arrivals.push({ ...arrival, offsetMs: arrival.offsetMs - start + random.nextFloat(0, 2 * SECOND) });
    }
    return arrivals.sort((a, b) => a.offsetMs - b.offsetMs);
  }
  const drawInterval = () => random.nextExponential(MINUTE / perMinute);
  for (let offsetMs = drawInterval(); offsetMs < durationMs; offsetMs += drawInterval()) {
    const [inputTokens, outputTokens] = [random.nextLogNormal(1200, 0.8), random.nextLogNormal(200, 0.8)];
    arrivals.push({ offsetMs, inputTokens: Math.ceil(inputTokens), outputTokens: Math.ceil(outputTokens) });
  }
  return arrivals;
}

const isRetried = ({ status, refusedBy, isPartial }: ProviderFailure) =>
  refusedBy !== "governor" && !isPartial && (status === null || status === 429 || status >= 500);

const isWithin = ({ from, to }: TimeRange, time: number) => time >= from && time < to;

/** Returns the attempts that a caller makes for `request`, the first of them at `sentAt`. */
function simulateAttempts(
  behaviour: IncidentBehaviour,
  incident: TimeRange,
  { tenant, outputTokens }: Omit<CallerRequest, "attempts">,
  sentAt: number,
  random: SeededRandom,
): CallerAttempt[] {
  const maxRetries = random.pickElement(behaviour.maxRetries ?? [2]);
  const attempts: CallerAttempt[] = [];
  for (let ts = sentAt, attemptIndex = 0; ; attemptIndex++) {
    const isFallback = attemptIndex > 0 && behaviour.hasFallback;
    const elapsedMs = ts - incident.from;
    const call = { attemptIndex, tenant, elapsedMs, progress: elapsedMs / (incident.to - incident.from), random };
    const failure =
      (isWithin(incident, ts) && !isFallback && behaviour.respond?.(call)) ||
      (random.nextBoolean(BACKGROUND_ERROR_RATE) ? { status: 500 } : null);
    const latencyMs = Math.round(
      failure
        ? (failure.latencyMs ?? random.nextFloat(30, 200))
        : random.nextLogNormal(500, 0.5) + outputTokens * random.nextLogNormal(behaviour.msPerToken ?? 18, 0.3),
    );
    attempts.push({ ts, latencyMs, failure, isFallback });
    if (!failure || !isRetried(failure) || attemptIndex >= maxRetries) return attempts;
    const backoffMs = failure.retryAfterMs ?? Math.min(8000, 500 * 2 ** attemptIndex) * random.nextFloat(0.75, 1);
    ts +=
      latencyMs + (behaviour.hasFallback ? 1 : Math.round(backoffMs + (behaviour.getExtraBackoffMs?.(random) ?? 0)));
  }
}

export function simulateCallers(
  behaviour: IncidentBehaviour,
  { range, incident }: RunSchedule,
  traffic: TrafficSpec,
): CallerRequest[] {
  const random = new SeededRandom(traffic.seed);
  const incidentRequests = (traffic.perMinute * (incident.to - incident.from)) / MINUTE;
  const quietShare = Math.min(0.5, QUIET_TENANT_REQUESTS / incidentRequests);
  return drawArrivals(traffic, range.to - range.from, random).flatMap(({ offsetMs, inputTokens, ...arrival }) => {
    const arrivedAt = range.from + Math.round(offsetMs);
    if (behaviour.isNewPool && arrivedAt < incident.from) return [];
    const affected = isWithin(incident, arrivedAt) ? behaviour : {};
    return Array.from({ length: affected.loadFactor ?? 1 }, () => {
      const tenant = random.nextBoolean(quietShare) ? QUIET_TENANT : random.pickElement(["acme", "acme", "globex"]);
      const outputTokens = arrival.outputTokens * (affected.outputFactor ?? 1);
      const request = { tenant, arrivedAt, inputTokens, outputTokens, isBatch: tenant === behaviour.batchTenant };
      const sentAt = arrivedAt + Math.round(affected.getQueueDelayMs?.(random) ?? 0);
      return { ...request, attempts: simulateAttempts(behaviour, incident, request, sentAt, random) };
    });
  });
}

/** Returns when the caller's request failed or had waited too long; `null` if it was not hurt. */
function getHurtTime({ arrivedAt, isBatch, attempts }: CallerRequest): number | null {
  const { ts, latencyMs, failure } = attempts.at(-1)!;
  if (isBatch || failure?.isCallerError || failure?.refusedBy === "tenant_limit") return null;
  if (failure) return Math.min(ts + latencyMs, arrivedAt + MAX_WAIT_MS);
  return ts - arrivedAt > MAX_WAIT_MS ? arrivedAt + MAX_WAIT_MS : null;
}

/**
 * A run is harmful if at least 8 callers and 3% of the incident's were hurt, or 8 and half of one tenant's. It is
 * harmless if at most 2 were, or under 1% with no tenant over 5%. Anything between is not scored.
 */
export function assessHarm(requests: readonly CallerRequest[], incident: TimeRange) {
  const affected = requests.filter(
    ({ arrivedAt }) => arrivedAt >= incident.from - MAX_WAIT_MS && arrivedAt < incident.to,
  );
  const listHurtTimes = (subset: readonly CallerRequest[]) => subset.flatMap((request) => getHurtTime(request) ?? []);
  const exceeds = (subset: readonly CallerRequest[], count: number, share: number) =>
    listHurtTimes(subset).length >= Math.max(count, share * subset.length);
  const tenants = [...Map.groupBy(affected, ({ tenant }) => tenant).values()];
  const isHarmful = exceeds(affected, 8, 0.03) || tenants.some((subset) => exceeds(subset, 8, 0.5));
  const isHarmless =
    !exceeds(requests, 3, 0.005) && !exceeds(affected, 3, 0.01) && !tenants.some((subset) => exceeds(subset, 3, 0.05));
  const thirdHurtAt = listHurtTimes(affected.filter(({ attempts }) => attempts.at(-1)!.ts >= incident.from)).sort(
    (a, b) => a - b,
  )[2];
  return { harm: isHarmful ? "harmful" : isHarmless ? "harmless" : "unscored", thirdHurtAt } as const;
}

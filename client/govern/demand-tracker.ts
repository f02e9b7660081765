import type { ParsedResponse, StatedLimits } from "#lib/providers/pure.ts";
import type { ProviderFeedback } from "#lib/quota/pure.ts";
import { MINUTE, SECOND } from "#lib/util/pure.ts";
import { addCost, createZeroCost, type QuotaCost, RATE_KINDS } from "./cost.ts";
import { buildFlowKey, type FairQueue, type QueueEntry, type SchedulingClass } from "./fair-queue.ts";
import { RateEstimator, RECENT_WINDOW, STEADY_WINDOW } from "./rate-estimator.ts";

/** The recent calls of one tenant, workload and priority. */
export interface TrackedFlow {
  schedulingClass: SchedulingClass;
  arrivals: RateEstimator;
  steadyArrivals: RateEstimator;
  arrivedAt: number;
  inFlight: number;
}

export interface MeasuredFlow {
  schedulingClass: SchedulingClass;
  /** Per minute. */
  rates: QuotaCost;
  /** The rates to expect over the next minute, which vary less from one renewal to the next. */
  steadyRates: QuotaCost;
  concurrency: number;
}

/** Demand is at least the rate that would clear the backlog in this time. */
const BACKLOG_DRAIN_TIME_MS = 2 * SECOND;
const SETTLEMENT_DECAY = 0.95;
const THROTTLE_KINDS = { rpm: "rpm", burst: "rpm", tpm: "tpm", acceleration: "unknown", unknown: "unknown" } as const;

type ResponseTotals = Omit<ProviderFeedback, "accepted" | "elapsed_ms" | "throttled_age_ms"> & { throttledAt?: number };

/** What the provider answered to one call. `parsed` is `undefined` if the connection failed. */
export interface ObservedResponse {
  parsed: ParsedResponse | undefined;
  statedLimits: StatedLimits;
  isRemainingLow: boolean;
}

const createResponseTotals = (): ResponseTotals => ({
  responses: 0,
  low_remaining: 0,
  throttled: { rpm: 0, tpm: 0, unknown: 0 },
  retry_after_ms: 0,
  stated_limits: {},
});

/** The higher of the two rates rather than their sum, because `arrivalRates` also counts the calls in `backlog`. */
function calculateDemand(arrivalRates: QuotaCost, backlog: QuotaCost, drainTimeMs: number): QuotaCost {
  const demand = createZeroCost();
  for (const kind of RATE_KINDS) demand[kind] = Math.max(arrivalRates[kind], (backlog[kind] * MINUTE) / drainTimeMs);
  return demand;
}

/** Measures one pool's demand, usage and provider responses, for the governor's lease. */
export class DemandTracker {
  private readonly flows = new Map<string, TrackedFlow>();
  private readonly createdAt = performance.now();
  private readonly sent = new RateEstimator(RECENT_WINDOW, this.createdAt);
  private arrivalCount = 0;
  /** Decaying totals of successful calls, whose ratio converts reservations to actual usage. */
  private settled = { reserved: createZeroCost(), used: createZeroCost() };
  private responses = createResponseTotals();
  /** The amounts sent after `since` and not throttled, which Loadline has not acknowledged. */
  private readonly accepted = { rpm: 0, tpm: 0, since: performance.now() };

  /** A retry is not a new arrival, and counts only as backlog. */
  recordArrival({ schedulingClass, cost }: QueueEntry, isRetry: boolean, now: number): TrackedFlow {
    const flow = this.flows.getOrInsertComputed(buildFlowKey(schedulingClass), () => ({
      schedulingClass,
      arrivals: new RateEstimator(RECENT_WINDOW, this.createdAt),
      steadyArrivals: new RateEstimator(STEADY_WINDOW, this.createdAt),
      arrivedAt: now,
      inFlight: 0,
    }));
    flow.schedulingClass = schedulingClass;
    flow.arrivedAt = now;
    // The first call started the measurement, so counting it would overstate the rate.
    if (!isRetry && this.arrivalCount++ > 0)
      for (const estimator of [flow.arrivals, flow.steadyArrivals]) estimator.recordCost(cost, now);
    return flow;
  }

  recordDispatch(flow: TrackedFlow, cost: QuotaCost, now: number): void {
    flow.inFlight++;
    this.sent.recordCost(cost, now);
    this.accepted.rpm++;
    this.accepted.tpm += cost.tpm;
  }

  /** `used` is `undefined` unless the call succeeded and reported its usage. */
  recordCompletion(
    flow: TrackedFlow,
    { reserved, used }: { reserved: QuotaCost; used: QuotaCost | undefined },
    { parsed, statedLimits, isRemainingLow }: ObservedResponse,
    now: number,
  ): void {
    const { responses, accepted, settled } = this;
    flow.inFlight--;
    responses.responses++;
    if (isRemainingLow) responses.low_remaining++;
    const throttleClass = parsed?.throttle_class;
    if (throttleClass) accepted.rpm--;
    accepted.tpm += (throttleClass ? 0 : (used ?? reserved).tpm) - reserved.tpm;
    if (throttleClass && !parsed.by_gateway && throttleClass in THROTTLE_KINDS) {
      responses.throttled[THROTTLE_KINDS[throttleClass as keyof typeof THROTTLE_KINDS]]++;
      Object.assign(responses.stated_limits, statedLimits);
      if (responses.throttledAt === undefined)
        Object.assign(responses, { throttledAt: now, retry_after_ms: parsed.retry_after_ms ?? 0 });
    }
    if (!used) return;
    this.settled = {
      reserved: addCost({ ...reserved }, settled.reserved, SETTLEMENT_DECAY),
      used: addCost({ ...used }, settled.used, SETTLEMENT_DECAY),
    };
  }

  /** Returns the responses since the previous call, and the accepted amounts since `acknowledgeFeedback`. */
  takeFeedback(now: number): ProviderFeedback {
    const { throttledAt = now, ...responses } = this.responses;
    const { rpm, tpm, since } = this.accepted;
    this.responses = createResponseTotals();
    const accepted = { rpm: Math.max(0, rpm), tpm: Math.max(0, tpm) };
    return { ...responses, throttled_age_ms: now - throttledAt, accepted, elapsed_ms: now - since };
  }

  acknowledgeFeedback({ accepted, elapsed_ms }: ProviderFeedback): void {
    this.accepted.rpm -= accepted.rpm;
    this.accepted.tpm -= accepted.tpm;
    this.accepted.since += elapsed_ms;
  }

  measureUsage(now: number): QuotaCost {
    return this.convertToUsage(this.sent.getRatePerMinute(now));
  }

  measureFlows(queue: FairQueue<QueueEntry>, latencyMs: number, now: number): MeasuredFlow[] {
    return [...this.flows].map(([key, { schedulingClass, arrivals, steadyArrivals, inFlight }]) => {
      const arrivalRates = arrivals.getRatePerMinute(now);
      const backlog = queue.flows.get(key)?.total ?? createZeroCost();
      const concurrency = Math.max(inFlight, (arrivalRates.rpm * latencyMs) / MINUTE) + backlog.rpm;
      const rates = this.convertToUsage(calculateDemand(arrivalRates, backlog, BACKLOG_DRAIN_TIME_MS));
      const steadyRates = this.convertToUsage(calculateDemand(steadyArrivals.getRatePerMinute(now), backlog, MINUTE));
      return { schedulingClass, rates, steadyRates, concurrency };
    });
  }

  deleteIdleFlows(queue: FairQueue<QueueEntry>, now: number): void {
    for (const [key, { arrivedAt, inFlight }] of this.flows)
      if (now - arrivedAt > STEADY_WINDOW.lengthMs && inFlight === 0 && !queue.flows.has(key)) this.flows.delete(key);
  }

  private convertToUsage(cost: QuotaCost): QuotaCost {
    const { reserved, used } = this.settled;
    // A running total of queued costs can be slightly negative through rounding.
    for (const kind of RATE_KINDS)
      cost[kind] = Math.max(0, cost[kind] * (reserved[kind] ? used[kind] / reserved[kind] : 1));
    return cost;
  }
}

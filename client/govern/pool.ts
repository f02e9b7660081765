import type { RateLimitSample } from "#lib/model/index.ts";
import { type CountingOverride, type ParsedResponse, parseStatedLimits } from "#lib/providers/pure.ts";
import { MAX_CAP_WAIT_MS, type PoolDemand, type PoolGrant } from "#lib/quota/pure.ts";
import { SECOND } from "#lib/util/pure.ts";
import type { PoolStatus } from "../api/types.ts";
import type { ModelCall } from "../call/call.ts";
import type { AttemptRecord } from "../ship/records.ts";
import type { Cap } from "./caps.ts";
import { calculateActualCost, estimateCallCost, type QuotaCost } from "./cost.ts";
import { DemandTracker } from "./demand-tracker.ts";
import { FairQueue, type SchedulingClass } from "./fair-queue.ts";
import { getExplicitDeadlineMs } from "./group-rules.ts";
import { Limiter } from "./limiter.ts";
import {
  type AttemptPermit,
  getOldestAgeMs,
  type PoolOwner,
  type QueuedCall,
  type QueueRejection,
} from "./pool-types.ts";
import { calculatePoolTimeMs, estimateEntryWait, type PoolLoad, type WaitEstimate } from "./wait-estimator.ts";

const INITIAL_OUTPUT_ESTIMATE = 500;
const INITIAL_LATENCY_ESTIMATE_MS = SECOND;
const BLOCKED_MS = 30 * SECOND;
const SMOOTHING = 0.1;
/** The polling interval, because limits, the ramp and the probe rate change while a call waits. */
const MAX_SLEEP_MS = 250;
const MIN_TENANT_FRACTION = 0.02;

const updateMovingAverage = (average: number | undefined, value: number) =>
  (average ?? value) * (1 - SMOOTHING) + value * SMOOTHING;

/** One quota: admission, then the queue, then the caps and the limiter. */
export class GovernedPool implements PoolLoad {
  readonly queue = new FairQueue<QueuedCall>();
  readonly demand = new DemandTracker();
  readonly limiter: Limiter;
  /** After a billing or daily error, the pool is not used as a fallback until this time. */
  blockedUntil = 0;
  usedAt = performance.now();
  averageLatency: number | undefined;
  waitingFor: string | null = null;
  private averageOutput: number | undefined;
  /** Scales the weight of a tenant that other governors also serve, so that weights hold across the fleet. */
  private tenantFractions = new Map<string | null, number>();
  private countingOverrides: CountingOverride[] = [];
  /** `name`, and the pools that the policy includes in it. */
  private names: string[] = [];
  private limited = { totalMs: 0, updatedAt: 0 };
  private timer: NodeJS.Timeout | undefined;
  readonly name: string;
  private readonly owner: PoolOwner;
  private readonly onDemandChange: () => void;

  /** `onDemandChange` is called while the lease may be out of date: for a waiting call or a newly learned limit. */
  constructor(name: string, owner: PoolOwner, onDemandChange: () => void) {
    this.name = name;
    this.owner = owner;
    this.onDemandChange = onDemandChange;
    this.limiter = new Limiter(owner.rules, undefined, owner.initialShare);
    this.applyPolicy();
  }

  applyPolicy(): void {
    const poolPolicy = this.owner.rules.pools.get(this.name);
    this.names = [this.name, ...(poolPolicy?.includes ?? [])];
    this.limiter.configure(poolPolicy);
    this.enforceCaps(performance.now());
  }

  /** Applies the `grant` that answers the pool's part of a lease request. */
  applyGrant(grant: PoolGrant, { feedback, flows }: PoolDemand, now: number): void {
    this.demand.acknowledgeFeedback(feedback);
    this.countingOverrides = grant.counting ?? [];
    this.limiter.applyGrant(
      grant,
      flows.some(({ demand }) => demand.rpm),
      now,
    );
    this.tenantFractions = new Map(grant.tenant_fractions);
  }

  /** The pool's part of a lease request, without its flows. Resets the feedback totals. */
  reportState(now: number): Omit<PoolDemand, "flows"> {
    return {
      pool: this.name,
      safety_factor: this.owner.rules.safety_factor,
      ...this.limiter.reportLimits(now),
      usage: { ...this.demand.measureUsage(now), concurrency: this.limiter.inFlight },
      backlog: this.queue.depth,
      feedback: this.demand.takeFeedback(now),
    };
  }

  /** The demand and the caps of each flow that is not paused. */
  measureFlows(now: number) {
    return this.demand
      .measureFlows(this.queue, this.averageLatency ?? INITIAL_LATENCY_ESTIMATE_MS, now)
      .filter(({ schedulingClass }) => this.getPausedMs(schedulingClass, now) === 0)
      .map((flow) => ({
        ...flow,
        caps: this.getCaps(flow.schedulingClass, now),
        poolTimeMs: calculatePoolTimeMs(this, flow.rates, now),
      }));
  }

  /** How long a new call can expect to wait, and for what. */
  estimateWait(call: ModelCall, schedulingClass: SchedulingClass, now: number): WaitEstimate {
    if (this.getPausedMs(schedulingClass, now) > 0) return { ms: Number.POSITIVE_INFINITY, reason: "paused", ahead: 0 };
    return estimateEntryWait(
      this,
      { schedulingClass, cost: this.estimateCost(call) },
      this.getCaps(schedulingClass, now),
      now,
    );
  }

  /** Resolves when the call is admitted or rejected, or when `call.signal` aborts. */
  acquirePermit(
    call: ModelCall,
    schedulingClass: SchedulingClass,
    deadline: number,
    isRetry: boolean,
  ): Promise<AttemptPermit | QueueRejection> {
    const now = performance.now();
    this.usedAt = now;
    const earlyRejection = this.checkAvailability(call, schedulingClass, now);
    if (earlyRejection) return Promise.resolve(earlyRejection);

    const entry = { schedulingClass, cost: this.estimateCost(call) };
    const flow = this.demand.recordArrival(entry, isRetry, now);
    const caps = this.getCaps(schedulingClass, now);
    const estimate = estimateEntryWait(this, entry, caps, now, isRetry);
    const { ms, reason, cap } = estimate;
    // A call that can start at once is never rejected, or a period of high latency would block the pool permanently.
    const latestStart = Math.max(now, deadline - (this.averageLatency ?? 0));
    const isReliable =
      !this.limiter.isCapacityUnknown || reason === "throttled" || (cap && cap.identity.unit !== "max_share");
    if (isReliable && (now + ms > latestStart || this.exceedsCapWait(call, cap, ms))) {
      return Promise.resolve({ refused: cap?.refusalReason ?? "deadline", reason, expectedMs: ms, queuedMs: 0 });
    }
    return new Promise((resolve) => {
      let timer: NodeJS.Timeout | undefined;
      let waiting = true;
      const onTimeout = () => {
        this.rejectCall(queuedCall, "stale");
        this.dispatchCalls();
      };
      const resolveOutcome = (outcome: AttemptPermit | QueueRejection) => {
        waiting = false;
        clearTimeout(timer);
        call.signal?.removeEventListener("abort", onTimeout);
        resolve(outcome);
      };
      const limitedBefore = this.updateLimitedMs(now);
      const queuedCall = { call, caps, flow, enqueuedAt: now, limitedBefore, resolve: resolveOutcome, ...entry };
      this.queue.add(queuedCall, isRetry);
      this.dispatchCalls();
      const { max_depth, drop } = this.owner.rules.queue;
      const evicted = this.queue.depth > max_depth && this.queue.selectEviction(drop);
      if (evicted) {
        this.rejectCall(evicted, "queue_full");
        this.dispatchCalls();
      }
      if (!waiting) return;
      timer = setTimeout(onTimeout, latestStart - now);
      call.signal?.addEventListener("abort", onTimeout, { once: true });
      this.notifyWait(call, estimate);
    });
  }

  /** Applies the current caps and pauses to the queued calls. */
  enforceCaps(now: number): void {
    for (const { schedulingClass, items } of [...this.queue.flows.values()]) {
      const isPaused = this.getPausedMs(schedulingClass, now) > 0;
      const caps = this.getCaps(schedulingClass, now);
      if (!isPaused && caps.length === 0 && items.every((item) => item.caps.length === 0)) continue;
      for (const queuedCall of [...items]) {
        queuedCall.caps = caps;
        const { call, cost, enqueuedAt } = queuedCall;
        const isHeldTooLong = (cap: Cap) =>
          this.exceedsCapWait(call, cap, now - enqueuedAt) && this.getCapDelayMs(cap, cost, now) > 0;
        const cap = caps.find(isHeldTooLong);
        if (isPaused || cap) this.rejectCall(queuedCall, cap?.refusalReason ?? "override");
      }
    }
    this.dispatchCalls();
  }

  /** Call once `owner.isShutDown` is set. */
  rejectAllCalls(): void {
    for (const queuedCall of [...this.queue.flows.values()].flatMap(({ items }) => items))
      this.rejectCall(queuedCall, "shutdown");
    this.dispatchCalls();
  }

  applySamples({ lease }: AttemptPermit, samples: readonly RateLimitSample[]): void {
    this.limiter.applySamples(lease, samples, performance.now());
    this.dispatchCalls();
  }

  /** Releases the permit and replaces its reservation with the actual usage in `record`. */
  releasePermit(
    { lease, caps, flow }: AttemptPermit,
    record: AttemptRecord,
    parsedResponse: ParsedResponse | undefined,
    errorBody = "",
  ): void {
    const now = performance.now();
    const used = calculateActualCost(record, this.countingOverrides);
    const succeeded = record.error === undefined;
    this.limiter.release(lease, used, now);
    for (const cap of caps) {
      cap.inFlight--;
      if (used) cap.takeServiceTime(this.getCapTimeMs(cap, used) - this.getCapTimeMs(cap, lease.cost), now);
    }
    if (succeeded) {
      this.blockedUntil = 0;
      this.averageLatency = updateMovingAverage(this.averageLatency, record.latency_ms ?? 0);
      if (record.output_tokens != null)
        this.averageOutput = updateMovingAverage(this.averageOutput, record.output_tokens);
    }
    if (parsedResponse) this.limiter.applySamples(lease, parsedResponse.readings, now);
    const costs = { reserved: lease.cost, used: succeeded ? used : undefined };
    const statedLimits = parsedResponse ? parseStatedLimits(parsedResponse, errorBody) : {};
    const { isRemainingLow } = this.limiter;
    this.demand.recordCompletion(flow, costs, { parsed: parsedResponse, statedLimits, isRemainingLow }, now);
    const cause = parsedResponse?.throttle_class;
    if (cause) this.limiter.recordThrottle(lease, cause, parsedResponse.retry_after_ms, now);
    if (cause === "billing" || cause === "daily") this.blockedUntil = now + BLOCKED_MS;
    if (this.limiter.needsRenewal) this.onDemandChange();
    this.dispatchCalls();
  }

  getStatus(schedulingClass: SchedulingClass, now: number): PoolStatus {
    const flows = [...this.queue.flows.values()];
    const cost = flows[0]?.items[0]?.cost ?? { rpm: 1, tpm: 1, input_tpm: 1, output_tpm: 1 };
    const { ms } = estimateEntryWait(this, { schedulingClass, cost }, this.getCaps(schedulingClass, now), now);
    return {
      pool: this.name,
      limits: this.limiter.getLimits(now),
      share: this.limiter.share,
      in_flight: this.limiter.inFlight,
      depth: this.queue.depth,
      oldest_age_ms: flows.reduce((oldest, { items }) => Math.max(oldest, getOldestAgeMs(items, now)), 0),
      waiting_for: this.waitingFor,
      expected_wait_ms: this.limiter.isCapacityUnknown && ms > 0 ? null : Math.round(ms),
    };
  }

  private getCaps(schedulingClass: SchedulingClass, now: number): Cap[] {
    return this.owner.caps.getCaps(schedulingClass, this.names, now);
  }

  private getPausedMs(schedulingClass: SchedulingClass, now: number): number {
    return this.owner.caps.getPausedMs(schedulingClass, this.names, now);
  }

  private getCapTimeMs(cap: Cap, cost: QuotaCost): number {
    return cap.getServiceMs(cost, this.limiter.getServiceMs(cost));
  }

  private getCapDelayMs(cap: Cap, cost: QuotaCost, now: number): number {
    if (cap.isAtConcurrencyLimit(this.limiter.getConcurrencyLimit(now))) return Number.POSITIVE_INFINITY;
    return cap.getDelayMs(this.getCapTimeMs(cap, cost), now);
  }

  private exceedsCapWait(call: ModelCall, cap: Cap | undefined, waitMs: number): boolean {
    return (
      Boolean(cap?.hasWaitLimit) &&
      waitMs > MAX_CAP_WAIT_MS &&
      getExplicitDeadlineMs(this.owner.rules, call) === undefined
    );
  }

  /** Returns the rejection of a call that cannot be sent whatever the pool's load: paused, shut down or aborted. */
  private checkAvailability(
    call: ModelCall,
    schedulingClass: SchedulingClass,
    now: number,
  ): QueueRejection | undefined {
    const pausedMs = this.getPausedMs(schedulingClass, now);
    if (pausedMs > 0) return { refused: "override", reason: "paused", expectedMs: pausedMs, queuedMs: 0 };
    if (this.owner.isShutDown) return { refused: "shutdown", reason: "shutdown", expectedMs: 0, queuedMs: 0 };
    if (call.signal?.aborted) return { refused: "stale", reason: "retry", expectedMs: 0, queuedMs: 0, isAborted: true };
    return undefined;
  }

  private estimateCost(call: ModelCall): QuotaCost {
    const averageOutput = call.api === "other" ? 0 : (this.averageOutput ?? INITIAL_OUTPUT_ESTIMATE);
    return estimateCallCost(call, averageOutput, this.countingOverrides);
  }

  private notifyWait(call: ModelCall, { ms, reason, ahead }: WaitEstimate): void {
    const expected_start = this.limiter.isCapacityUnknown ? null : new Date(Date.now() + ms);
    try {
      call.context.onWait?.({ pool: this.name, reason: ms > 0 ? reason : "share", ahead, expected_start });
    } catch {
      // An exception in `onWait` must not remove the call from the queue.
    }
  }

  /** If a cap is what holds the call, that replaces `refused`. Call `dispatchCalls` afterwards. */
  private rejectCall(queuedCall: QueuedCall, refused: QueueRejection["refused"]): void {
    const now = performance.now();
    const { call, schedulingClass, caps, enqueuedAt } = queuedCall;
    const details = { queuedMs: now - enqueuedAt, isAborted: call.signal?.aborted };
    this.queue.remove(queuedCall);
    if (this.owner.isShutDown || this.getPausedMs(schedulingClass, now) > 0) {
      queuedCall.resolve({
        refused,
        reason: refused,
        expectedMs: 0,
        ...this.checkAvailability(call, schedulingClass, now),
        ...details,
      });
      return;
    }
    const { ms, reason, cap } = estimateEntryWait(this, queuedCall, caps, now);
    queuedCall.resolve({ refused: cap?.refusalReason ?? refused, reason, expectedMs: ms, ...details });
  }

  /** The time so far in which the queue waited for rate. */
  private updateLimitedMs(now: number): number {
    const isRateLimited = this.waitingFor !== null && this.waitingFor !== "concurrency";
    this.limited = {
      totalMs: this.limited.totalMs + (isRateLimited ? now - this.limited.updatedAt : 0),
      updatedAt: now,
    };
    return this.limited.totalMs;
  }

  /** Starts every call that may go now, and sets a timer for the next. */
  private dispatchCalls(): void {
    const now = performance.now();
    const limitedMs = this.updateLimitedMs(now);
    clearTimeout(this.timer);
    this.waitingFor = null;
    while (this.queue.depth > 0) {
      let capMs = Number.POSITIVE_INFINITY;
      const queuedCall = this.queue.selectNext(({ caps, cost }) => {
        const ms = Math.max(0, ...caps.map((cap) => this.getCapDelayMs(cap, cost, now)));
        if (ms > 0) capMs = Math.min(capMs, ms);
        return ms === 0;
      });
      const delay = queuedCall ? this.limiter.getDelay(queuedCall.cost, now) : { ms: capMs, reason: "share" };
      if (!queuedCall || delay.ms > 0) {
        this.waitingFor = delay.reason;
        this.timer = setTimeout(() => this.dispatchCalls(), Math.ceil(Math.min(delay.ms, capMs, MAX_SLEEP_MS)));
        this.onDemandChange();
        return;
      }
      const { cost, caps, flow, schedulingClass } = queuedCall;
      const tenantFraction = Math.max(MIN_TENANT_FRACTION, this.tenantFractions.get(schedulingClass.tenant) ?? 1);
      this.queue.dispatchItem(queuedCall, calculatePoolTimeMs(this, cost, now) / tenantFraction);
      for (const cap of caps) {
        cap.inFlight++;
        cap.takeServiceTime(this.getCapTimeMs(cap, cost), now);
      }
      this.demand.recordDispatch(flow, cost, now);
      const waited = { queuedMs: now - queuedCall.enqueuedAt, limitedMs: limitedMs - queuedCall.limitedBefore };
      queuedCall.resolve({ lease: this.limiter.acquire(cost, now), caps, flow, ...waited });
    }
  }
}

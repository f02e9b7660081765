import { NON_RETRYABLE_CLASSES } from "#lib/model/index.ts";
import { MINUTE, SECOND } from "#lib/util/index.ts";
import { getRetryAfterMs } from "../dialects/registry.ts";
import type { SimulatedPool } from "../engine/pool.ts";
import { type AdmissionResult, isWithinRange, type PoolSpec } from "../engine/types.ts";
import type { SeededRandom } from "../random.ts";
import type { EventScheduler } from "./event-scheduler.ts";
import { calculateRetryDelay } from "./retry.ts";
import type { AppSpec, RequestArrival, SimulationObserver } from "./types.ts";

/** What the applications of one run share. */
export interface SimulationContext {
  scheduler: EventScheduler;
  observer: SimulationObserver;
  getPool(spec: PoolSpec): SimulatedPool;
  allocateId(): number;
}

interface QueuedRequest {
  id: number;
  task: number | null;
  arrival: RequestArrival;
  queuedAt: number;
  attemptCount: number;
}

const REJECTION_LATENCY_MS = [25, 120] as const;
const BUSY_SAMPLE_INTERVAL_MS = 15 * SECOND;
const IDLE_SAMPLE_INTERVAL_MS = MINUTE;

/** A modelled caller: arrivals wait in a queue for a worker, which retries by a policy and may fall back. */
export class SimulatedApplication {
  private readonly arrivals: Iterator<RequestArrival>;
  private waiting: QueuedRequest[] = [];
  private queueHead = 0;
  private busyWorkers = 0;
  private drained = false;
  private readonly spec: AppSpec;
  private readonly context: SimulationContext;
  private readonly random: SeededRandom;

  constructor(spec: AppSpec, context: SimulationContext, random: SeededRandom) {
    this.spec = spec;
    this.context = context;
    this.random = random;
    this.arrivals = spec.arrivals()[Symbol.iterator]();
    const start = this.scheduleNextArrival();
    if (start === null || !spec.queue) return;
    for (const { to } of spec.queue.stalls ?? []) context.scheduler.schedule(to, () => this.dispatchRequests());
    if (context.observer.onQueueSample) context.scheduler.schedule(start, () => this.sampleQueue());
  }

  private scheduleNextArrival(): number | null {
    const { done, value } = this.arrivals.next();
    this.drained = done === true;
    if (done) return null;
    this.context.scheduler.schedule(value.ts, () => {
      this.enqueueRequest(value, value.next || value.accepted !== undefined ? this.context.allocateId() : null);
      this.scheduleNextArrival();
    });
    return value.ts;
  }

  private enqueueRequest(arrival: RequestArrival, task: number | null): void {
    this.waiting.push({
      id: this.context.allocateId(),
      task,
      arrival,
      queuedAt: this.context.scheduler.now,
      attemptCount: 0,
    });
    this.dispatchRequests();
  }

  private dispatchRequests(): void {
    const { queue, pool } = this.spec;
    if (queue?.stalls?.some((stall) => isWithinRange(stall, this.context.scheduler.now))) return;
    while (this.busyWorkers < (queue?.workers ?? Number.POSITIVE_INFINITY)) {
      const request = this.waiting[this.queueHead];
      if (!request) break;
      this.queueHead++;
      this.busyWorkers++;
      this.sendAttempt(request, pool, null);
    }
    if (this.queueHead * 2 < this.waiting.length) return;
    this.waiting = this.waiting.slice(this.queueHead);
    this.queueHead = 0;
  }

  private sendAttempt(request: QueuedRequest, pool: PoolSpec, retry_delay_ms: number | null): void {
    const { scheduler, observer, getPool } = this.context;
    const { retry, fallback, queue } = this.spec;
    const { arrival } = request;
    const admission = getPool(pool).admitCall(arrival, scheduler.now);
    const attemptCount = ++request.attemptCount;
    const deliveredShare = admission.rejection ? 0 : admission.interrupted ? this.random.nextFloat(0.3, 0.8) : 1;
    const output_tokens = Math.ceil(arrival.output_tokens * deliveredShare);
    const latency_ms = Math.round(
      admission.rejection ? this.random.nextFloat(...REJECTION_LATENCY_MS) : arrival.latency_ms * deliveredShare,
    );

    scheduler.schedule(scheduler.now + latency_ms, () => {
      if (!admission.rejection) getPool(pool).finishCall({ ...arrival, output_tokens }, scheduler.now);
      const canRetry = deliveredShare < 1 && pool === this.spec.pool;
      const delay = canRetry ? this.getRetryDelay(admission, attemptCount) : null;
      const nextPool = delay !== null ? pool : canRetry && admission.rejection ? fallback : undefined;
      const attempt = {
        app: this.spec,
        pool,
        arrival,
        admission,
        request: request.id,
        task: request.task,
        attempt: ((attemptCount - 1) % ((typeof retry === "object" && retry.sdk_attempts) || attemptCount)) + 1,
        final: !nextPool,
        output_tokens,
        latency_ms,
        queue_delay_ms: queue && attemptCount === 1 ? admission.timestamp - request.queuedAt : null,
        retry_delay_ms,
      };
      if (!this.spec.unlogged) observer.onAttempt(attempt, scheduler.now);

      if (nextPool)
        return scheduler.schedule(scheduler.now + (delay ?? 0), () => this.sendAttempt(request, nextPool, delay ?? 0));
      this.busyWorkers--;
      if (deliveredShare === 1 && arrival.next) this.enqueueRequest(arrival.next, request.task);
      else this.dispatchRequests();
    });
  }

  private getRetryDelay(admission: AdmissionResult, attemptCount: number): number | null {
    const { retry, pool } = this.spec;
    const reason = admission.rejection?.reason ?? null;
    const futile = reason !== "server_error" && NON_RETRYABLE_CLASSES.has(reason);
    const failure = {
      attemptCount,
      futile,
      partial: admission.interrupted,
      retryAfterMs: getRetryAfterMs(pool.provider, admission),
    };
    return typeof retry === "function" ? retry(failure, this.random) : calculateRetryDelay(retry, failure, this.random);
  }

  private sampleQueue(): void {
    const { scheduler, observer } = this.context;
    const depth = this.waiting.length - this.queueHead;
    const oldest_age_ms = scheduler.now - (this.waiting[this.queueHead]?.queuedAt ?? scheduler.now);
    observer.onQueueSample?.({ app: this.spec, ts: scheduler.now, depth, oldest_age_ms });
    if (this.drained && depth === 0 && this.busyWorkers === 0) return;
    scheduler.schedule(scheduler.now + (depth > 0 ? BUSY_SAMPLE_INTERVAL_MS : IDLE_SAMPLE_INTERVAL_MS), () =>
      this.sampleQueue(),
    );
  }
}

import type { ParsedResponse } from "#lib/providers/pure.ts";
import type { ModelCall } from "../call/call.ts";
import type { CallerResponse, Transport } from "../call/wire.ts";
import { Attempt, type AttemptOutcome, type AttemptPosition } from "../observe/attempt.ts";
import { markFinal } from "../observe/observer.ts";
import type { AttemptCounter } from "../observe/retry-matcher.ts";
import { type AttemptResult, sendAttempt } from "../observe/send-attempt.ts";
import type { StreamUsageOption } from "../observe/stream-usage.ts";
import type { AttemptRecord, NativeRecord } from "../ship/records.ts";
import {
  classifyRejection,
  createErrorResponse,
  createRejectionResponse,
  formatRejection,
  getRejectionStatus,
} from "./error-responses.ts";
import type { SchedulingClass } from "./fair-queue.ts";
import { rerouteCall } from "./fallback.ts";
import type { ResolvedFallback, ResolvedPolicy } from "./policy-schema.ts";
import type { GovernedPool } from "./pool.ts";
import type { PoolRegistry } from "./pool-registry.ts";
import type { AttemptPermit, QueueRejection } from "./pool-types.ts";
import type { RetryBudget } from "./retry.ts";

/** What all requests share. */
export interface GovernorServices {
  rules: ResolvedPolicy;
  reportRecord(record: NativeRecord): void;
  pools: PoolRegistry;
  retries: RetryBudget;
  attemptCounter: AttemptCounter;
  streamUsage: StreamUsageOption;
}

/** An attempt that failed before any output, so that the request can still be retried. */
interface AttemptFailure {
  response: CallerResponse;
  record: AttemptRecord;
  retryable: boolean;
  throttled: boolean;
  retryAfterMs: number | null;
}

/** A stream's opening events are held this long at most, in case they turn out to be an error. */
const PEEK_MS = 1000;
/** A fallback is used only if its estimated wait is at most this. */
const MAX_FALLBACK_WAIT_MS = 1000;

/** One request: its attempts, the delays between them, and its fallbacks. */
export class GovernedRequest {
  private call: ModelCall;
  private pool: GovernedPool;
  private routes: ResolvedFallback[];
  private position: AttemptPosition;
  private attemptCount = 0;
  private isSending = false;
  private stateChangedAt = performance.now();
  /** Ends the current retry delay. */
  cancelRetryDelay = () => {};
  private firstAttemptAt: number | undefined;
  private readonly services: GovernorServices;
  private readonly original: ModelCall;
  private readonly send: Transport;
  private readonly schedulingClass: SchedulingClass;
  private readonly deadline: number;

  constructor(
    services: GovernorServices,
    original: ModelCall,
    send: Transport,
    schedulingClass: SchedulingClass,
    deadline: number,
  ) {
    this.services = services;
    this.original = original;
    this.send = send;
    this.schedulingClass = schedulingClass;
    this.deadline = deadline;
    this.call = original;
    this.pool = services.pools.getPool(original);
    this.routes = services.rules.pools.get(this.pool.name)?.fallbacks ?? [];
    this.position = services.attemptCounter.getNextPosition(original);
  }

  /** Rejects only when the caller aborts. */
  async executeCall(): Promise<CallerResponse> {
    const { signal } = this.original;
    if (this.routes.length > 0)
      this.selectFallback(this.pool.estimateWait(this.call, this.schedulingClass, performance.now()).ms);
    let failure: AttemptFailure | undefined;
    signal?.throwIfAborted();
    for (;;) {
      this.stateChangedAt = performance.now();
      const admission = await this.pool.acquirePermit(
        this.call,
        this.schedulingClass,
        this.getLatestStart(),
        failure !== undefined,
      );
      if ("refused" in admission) {
        this.addWait(admission.queuedMs, admission.reason === "concurrency" ? 0 : admission.queuedMs);
        if (!admission.isAborted && admission.refused !== "shutdown" && this.selectFallback()) continue;
        const response = this.reportRejection(admission, failure);
        signal?.throwIfAborted();
        return response;
      }
      this.isSending = true;
      const outcome = await this.executeAttempt(admission);
      this.isSending = false;
      if (!("record" in outcome)) return outcome;
      failure = outcome;
      const delayMs = signal?.aborted ? undefined : this.planRetry(failure);
      if (delayMs === undefined) {
        this.services.reportRecord(markFinal(this.original, failure.record));
        signal?.throwIfAborted();
        return failure.response;
      }
      this.services.reportRecord({ ...failure.record, final: false });
      this.position = { request_id: this.position.request_id, attempt: this.position.attempt + 1 };
      this.services.attemptCounter.recordAttempt(this.original, this.position.attempt);
      if (delayMs === 0) continue;
      this.position.retry_delay_ms = Math.round(delayMs);
      await this.waitForRetry(delayMs);
    }
  }

  /** Records the request as dropped. For a process that is terminating, and so cannot settle `executeCall`. */
  reportTermination(): void {
    const queuedMs = this.isSending ? 0 : performance.now() - this.stateChangedAt;
    this.addWait(queuedMs, 0);
    if (!this.isSending) {
      this.reportRejection({ refused: "shutdown", reason: "shutdown", expectedMs: 0, queuedMs }, undefined);
      return;
    }
    const { record } = new Attempt(this.call, this.position);
    const error = "The process exited before the provider responded";
    this.services.reportRecord({ ...record, error, refused: "shutdown", final: true });
  }

  /** Resolves early on an abort or a shutdown, which `acquirePermit` then reports. */
  private async waitForRetry(delayMs: number): Promise<void> {
    const { signal } = this.original;
    if (this.services.pools.isShutDown) return;
    const { promise, resolve } = Promise.withResolvers<unknown>();
    const timer = setTimeout(resolve, Math.ceil(delayMs));
    this.cancelRetryDelay = () => resolve(undefined);
    signal?.addEventListener("abort", resolve);
    await promise;
    clearTimeout(timer);
    signal?.removeEventListener("abort", resolve);
  }

  private async executeAttempt(permit: AttemptPermit): Promise<CallerResponse | AttemptFailure> {
    const { pool, services } = this;
    this.addWait(permit.queuedMs, permit.limitedMs);
    if (this.attemptCount++ === 0) services.retries.recordFirstAttempt(performance.now());
    this.firstAttemptAt ??= performance.now();
    const result = await sendAttempt(this.call, this.position, this.send, services.streamUsage);
    const { attempt } = result;
    const { record } = attempt;
    const releasePermit = ({ body }: AttemptOutcome) => {
      const parsedResponse = body !== undefined || result.kind === "whole" ? attempt.parseResponse(body) : undefined;
      pool.releasePermit(permit, record, parsedResponse, body);
      return parsedResponse;
    };

    if (result.kind === "stream") {
      const { body } = result.response;
      pool.applySamples(permit, attempt.parseResponse().readings);
      await body.peek(PEEK_MS);
      if (body.outcome && record.error !== undefined && !record.partial)
        return toAttemptFailure(result, releasePermit(body.outcome));
      void body.ended.then((outcome) => {
        releasePermit(outcome);
        services.reportRecord(markFinal(this.original, record));
      });
      return result.response;
    }
    const parsedResponse = releasePermit(result.outcome);
    if (result.kind === "thrown" || record.error !== undefined) return toAttemptFailure(result, parsedResponse);
    services.reportRecord(markFinal(this.original, record));
    return result.response;
  }

  /** Chooses the next attempt. Returns the delay before it, or `undefined` when there is none. */
  private planRetry({ retryable, throttled, retryAfterMs }: AttemptFailure): number | undefined {
    const now = performance.now();
    const remainingAttempts = this.services.rules.retry.max_attempts - this.attemptCount;
    if (remainingAttempts <= 0 || !(retryable || throttled) || now > this.getLatestStart()) return undefined;
    const delayMs = this.services.retries.getDelayMs(this.attemptCount, retryAfterMs);
    const canRetry = retryable && now + delayMs < this.getLatestStart();
    // The last attempt prefers a route that has not just failed.
    if (this.selectFallback(canRetry && remainingAttempts > 1 ? delayMs : undefined)) return 0;
    if (canRetry && this.services.retries.acquireRetry(now)) return delayMs;
    return this.selectFallback() ? 0 : undefined;
  }

  /** Switches to the first compatible route with capacity. With `waitMs`, only routes whose `after` is lower qualify. */
  private selectFallback(waitMs?: number): boolean {
    const now = performance.now();
    for (const route of this.routes) {
      if (waitMs !== undefined && waitMs <= (route.after ?? Number.POSITIVE_INFINITY)) continue;
      const call = rerouteCall(this.original, route);
      const pool = call && this.services.pools.getPool(call);
      if (!call || !pool || pool.blockedUntil > now) continue;
      if (
        pool.estimateWait(call, this.schedulingClass, now).ms >
        Math.min(MAX_FALLBACK_WAIT_MS, waitMs ?? MAX_FALLBACK_WAIT_MS)
      )
        continue;
      this.routes = this.routes.filter((other) => other !== route);
      this.call = call;
      this.pool = pool;
      return true;
    }
    return false;
  }

  private getLatestStart(): number {
    const { max_elapsed } = this.services.rules.retry;
    return this.firstAttemptAt === undefined
      ? this.deadline
      : Math.min(this.deadline, this.firstAttemptAt + max_elapsed);
  }

  private addWait(queuedMs: number, limitedMs: number): void {
    const { queue_delay_ms = 0, limiter_wait_ms = 0 } = this.position;
    this.position.queue_delay_ms = queue_delay_ms + Math.round(queuedMs);
    this.position.limiter_wait_ms = limiter_wait_ms + Math.round(Math.min(limitedMs, queuedMs));
  }

  /** After a missed deadline, returns the response of `previousFailure`, since the provider's error is more informative. */
  private reportRejection(rejection: QueueRejection, previousFailure: AttemptFailure | undefined): CallerResponse {
    const { record } = new Attempt(this.call, this.position);
    record.status = getRejectionStatus(rejection);
    record.refused = rejection.refused;
    record.error = formatRejection(this.pool.name, rejection);
    record.throttle_class = classifyRejection(rejection);
    record.throttled_by = "gateway";
    this.services.reportRecord(markFinal(this.original, record));
    const isQueueFailure = ["deadline", "stale", "queue_full"].includes(rejection.refused);
    return (isQueueFailure && previousFailure?.response) || createRejectionResponse(this.pool.name, rejection);
  }
}

/** `parsedResponse` is undefined when the connection failed or the stream was interrupted. */
function toAttemptFailure(result: AttemptResult, parsedResponse: ParsedResponse | undefined): AttemptFailure {
  const { record } = result.attempt;
  return {
    // A response rather than an exception, because SDKs retry exceptions.
    response:
      result.kind === "thrown" ? createErrorResponse(502, "loadline_unreachable", record.error ?? "") : result.response,
    record,
    retryable: parsedResponse?.retryable ?? true,
    throttled: Boolean(parsedResponse?.throttle_class),
    retryAfterMs: parsedResponse?.retry_after_ms ?? null,
  };
}

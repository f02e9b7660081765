import { DAY, UserError } from "#lib/util/pure.ts";
import type { Status } from "../api/types.ts";
import { isAwsSigned, MAX_SIGNATURE_AGE_MS } from "../call/aws-signature.ts";
import type { ModelCall } from "../call/call.ts";
import { detectCallerSdk, getSdkTimeoutMs } from "../call/caller.ts";
import type { CallerResponse, HttpResponse, Transport } from "../call/wire.ts";
import { AttemptCounter, RetryMatcher } from "../observe/retry-matcher.ts";
import { StreamUsageOption } from "../observe/stream-usage.ts";
import type { NativeRecord } from "../ship/records.ts";
import { CapRegistry } from "./caps.ts";
import { createErrorResponse } from "./error-responses.ts";
import type { SchedulingClass } from "./fair-queue.ts";
import { getExplicitDeadlineMs, getGroupRules } from "./group-rules.ts";
import { LeaseClient, type LeaseConnection } from "./lease-client.ts";
import type { ResolvedPolicy } from "./policy-schema.ts";
import { PoolRegistry } from "./pool-registry.ts";
import { GovernedRequest, type GovernorServices } from "./request.ts";
import { RetryBudget } from "./retry.ts";

/** The fraction of the SDK's timeout used as the deadline, because the SDK retries after its own timeout. */
const TIMEOUT_SHARE = 0.95;
/** Callers that do not number their retries make two by default. */
const MAX_UNCOUNTED_REPLAYS = 2;

const TIMEOUT_RESPONSE = createErrorResponse(
  504,
  "loadline_timed_out",
  "The call timed out, and Loadline does not send the SDK's retry",
);

/** Takes over queueing and retrying from the callers. */
export class Governor {
  private readonly services: GovernorServices;
  /** Replayed to callers that retry after a final response. */
  private readonly finalResponses = new RetryMatcher<HttpResponse<Uint8Array>>();
  private readonly activeRequests = new Set<GovernedRequest>();
  /** All components hold this one object, so that `setPolicy` can replace its content. */
  private readonly rules: ResolvedPolicy;
  readonly lease: LeaseClient | undefined;

  /** Without a `connection`, the governor assumes that each quota is its own. */
  constructor(rules: ResolvedPolicy, report: (record: NativeRecord) => void, connection?: LeaseConnection) {
    this.rules = { ...rules };
    const reportRecord = (record: NativeRecord) => {
      if (this.lease && !("type" in record)) record.governed = true;
      report(record);
    };
    const pools = new PoolRegistry(this.rules, new CapRegistry(this.rules), reportRecord);
    this.lease = connection && rules.shared ? new LeaseClient(connection, pools, pools.caps) : undefined;
    this.services = {
      rules: this.rules,
      reportRecord,
      pools,
      retries: new RetryBudget(this.rules),
      attemptCounter: new AttemptCounter(),
      streamUsage: new StreamUsageOption(),
    };
  }

  /** Queued calls keep their priority and deadline, and follow the new limits. */
  setPolicy(rules: ResolvedPolicy): void {
    if (rules.shared !== this.rules.shared) throw new UserError("Invalid policy: changing `shared` needs a restart");
    Object.assign(this.rules, rules);
    this.services.pools.applyPolicy();
  }

  /** Rejects and records every call that is queued or waiting to be retried, and all later calls. */
  shutDown(): void {
    this.services.pools.shutDown();
    for (const request of this.activeRequests) request.cancelRetryDelay();
  }

  /** Synchronously records each unfinished request as dropped. */
  reportTermination(): void {
    for (const request of this.activeRequests) request.reportTermination();
    this.activeRequests.clear();
  }

  /** The time until calls with `labels` are no longer paused in all pools; 0 if they are not. */
  getPausedMs(labels: Pick<SchedulingClass, "tenant" | "workload">): number {
    return this.services.pools.caps.getPausedMs(labels, [], performance.now());
  }

  async executeCall(call: ModelCall, send: Transport): Promise<CallerResponse> {
    const caller = detectCallerSdk(call.headers, call.via !== undefined);
    const previousFailure = this.finalResponses.matchRetry(call, caller, Date.now());
    const attemptCount = (previousFailure?.attemptCount ?? 0) + 1;
    let response: CallerResponse;
    try {
      response = previousFailure?.payload ?? (await this.executeRequest(call, send));
    } catch (abortReason) {
      if (caller === "stainless")
        this.finalResponses.expectRetry(call, caller, attemptCount, {}, TIMEOUT_RESPONSE, Date.now());
      throw abortReason;
    }
    const { status, headers, body } = response;
    const ignoresHeader = call.via !== undefined && (caller === "ai" || caller === "litellm");
    if (
      ignoresHeader &&
      attemptCount <= MAX_UNCOUNTED_REPLAYS &&
      (status === 429 || status >= 500) &&
      body instanceof Uint8Array
    ) {
      this.finalResponses.expectRetry(call, caller, attemptCount, headers, { status, headers, body }, Date.now());
    }
    // The OpenAI and Anthropic SDKs obey this, and so retry only a call that another replica can serve.
    headers["x-should-retry"] = String(headers["x-loadline-refused"] === "shutdown");
    return response;
  }

  getStatus(tenant?: string): Omit<Status, "shipping"> {
    const { all, caps } = this.services.pools;
    const schedulingClass = this.getSchedulingClass({ tenant: tenant ?? null, workload: null });
    return {
      lease: { state: this.lease?.state ?? "standalone", overrides: caps.overrideCount },
      pools: [...all.values()].map((pool) => pool.getStatus(schedulingClass, performance.now())),
    };
  }

  private executeRequest(call: ModelCall, send: Transport): Promise<CallerResponse> {
    const schedulingClass = this.getSchedulingClass(call.labels, call.context.priority);
    const request = new GovernedRequest(this.services, call, send, schedulingClass, this.calculateDeadline(call));
    this.activeRequests.add(request);
    return request.executeCall().finally(() => this.activeRequests.delete(request));
  }

  private getSchedulingClass(
    { tenant, workload }: Pick<SchedulingClass, "tenant" | "workload">,
    priority?: number,
  ): SchedulingClass {
    const tenantRules = getGroupRules(this.rules.tenants, tenant);
    const workloadRules = getGroupRules(this.rules.workloads, workload);
    return {
      tenant,
      workload,
      priority: priority ?? workloadRules.priority ?? tenantRules.priority ?? 0,
      weight: tenantRules.weight ?? 1,
    };
  }

  private calculateDeadline(call: ModelCall): number {
    const timeoutMs = Math.min(
      getExplicitDeadlineMs(this.rules, call) ?? this.rules.queue.deadline,
      isAwsSigned(call.headers) ? MAX_SIGNATURE_AGE_MS : DAY,
      (getSdkTimeoutMs(call.headers) ?? Number.POSITIVE_INFINITY) * TIMEOUT_SHARE,
    );
    return performance.now() + timeoutMs;
  }
}

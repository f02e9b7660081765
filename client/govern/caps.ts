import { CAP_UNITS, type CapDemand, type LeaseResponse, matchesOverride } from "#lib/quota/pure.ts";
import { MINUTE, SECOND } from "#lib/util/pure.ts";
import type { QuotaCost } from "./cost.ts";
import type { SchedulingClass } from "./fair-queue.ts";
import { getGroupRules } from "./group-rules.ts";
import type { ResolvedPolicy } from "./policy-schema.ts";
import { TokenBucket } from "./token-bucket.ts";

type CapIdentity = Pick<CapDemand, "scope" | "name" | "unit" | "pool">;
type ActiveOverride = LeaseResponse["overrides"][number] & { expiresAt: number };

const MIN_FRACTION = 1e-4;
const IDLE_TIMEOUT_MS = MINUTE;

/** One limit on a tenant, a workload or an override's calls. This governor may use `fraction` of it. */
export class Cap {
  inFlight = 0;
  usedAt = 0;
  limit = 1;
  /** Whether Loadline set `fraction`. */
  isGranted = false;
  fraction: number;
  readonly identity: CapIdentity;
  /** Holds milliseconds of the whole cap's time. */
  private readonly bucket = new TokenBucket();

  constructor(identity: CapIdentity, fraction: number) {
    this.identity = identity;
    this.fraction = fraction;
  }

  get refusalReason() {
    return this.identity.scope === "override" ? "override" : "tenant_limit";
  }

  /** Whether `MAX_CAP_WAIT_MS` applies. A policy's `max_share` queues calls until their deadline instead. */
  get hasWaitLimit(): boolean {
    return this.identity.scope === "override" || this.identity.unit !== "max_share";
  }

  /** The time in milliseconds that `cost` takes at the whole cap's rate. `poolTimeMs` is the same for the pool. */
  getServiceMs(cost: QuotaCost, poolTimeMs: number): number {
    const { unit } = this.identity;
    return (unit === "max_share" ? poolTimeMs : cost[unit] * MINUTE) / this.limit;
  }

  /** The delay before `serviceMs` can be taken, supposing that the governor gets at least `minFraction`. */
  getDelayMs(serviceMs: number, now: number, minFraction = 0): number {
    const fraction = Math.max(MIN_FRACTION, this.fraction);
    const waitMs = this.bucket.setRate(fraction, fraction * SECOND, now).getWaitMs(serviceMs);
    return (waitMs * fraction) / Math.max(fraction, minFraction);
  }

  isAtConcurrencyLimit(poolConcurrency: number): boolean {
    const concurrency = Math.max(1, Math.floor(this.limit * Math.max(MIN_FRACTION, this.fraction) * poolConcurrency));
    return this.identity.unit === "max_share" && this.inFlight >= concurrency;
  }

  /** A negative `serviceMs` is a refund. */
  takeServiceTime(serviceMs: number, now: number): void {
    this.getDelayMs(0, now);
    this.bucket.takeTokens(serviceMs);
  }
}

/** The caps in use, from the policy and from overrides. `rpm` and `tpm` caps span all pools. */
export class CapRegistry {
  readonly all = new Map<string, Cap>();
  /** The `fraction` of a new cap. */
  initialFraction = 1;
  onCapCreated = () => {};
  private overrides: ActiveOverride[] = [];
  private readonly rules: ResolvedPolicy;

  constructor(rules: ResolvedPolicy) {
    this.rules = rules;
  }

  get overrideCount(): number {
    return this.overrides.filter(({ expiresAt }) => expiresAt > performance.now()).length;
  }

  /** Expiry is kept on the local clock, so an override also ends while Loadline is unreachable. */
  setOverrides(overrides: LeaseResponse["overrides"], now: number): void {
    this.overrides = overrides.map((override) => ({ ...override, expiresAt: now + override.expires_in_ms }));
  }

  /** The time until the last matching pause expires; 0 if there is none. */
  getPausedMs(labels: Pick<SchedulingClass, "tenant" | "workload">, poolNames: string[], now: number): number {
    const pauses = this.findOverrides(labels, poolNames, now).filter(({ paused }) => paused);
    return Math.max(0, ...pauses.map(({ expiresAt }) => expiresAt - now));
  }

  /** `poolNames` begins with the pool's own name. */
  getCaps(labels: Pick<SchedulingClass, "tenant" | "workload">, poolNames: string[], now: number): Cap[] {
    const caps: Cap[] = [];
    const addCaps = (
      scope: CapIdentity["scope"],
      name: string | null,
      limits: Pick<Partial<ActiveOverride>, CapIdentity["unit"]>,
    ) => {
      for (const unit of CAP_UNITS) {
        const limit = limits[unit];
        if (limit)
          caps.push(
            this.getCap({ scope, name, unit, pool: unit === "max_share" ? poolNames[0] : undefined }, limit, now),
          );
      }
    };
    addCaps("tenant", labels.tenant, getGroupRules(this.rules.tenants, labels.tenant));
    addCaps("workload", labels.workload, getGroupRules(this.rules.workloads, labels.workload));
    for (const override of this.findOverrides(labels, poolNames, now)) addCaps("override", override.id, override);
    return caps;
  }

  /** A cap in debt is retained, because a new one would admit a call at once. */
  deleteIdleCaps(now: number): void {
    for (const [key, cap] of this.all) {
      const isIdle = cap.inFlight === 0 && now - cap.usedAt > IDLE_TIMEOUT_MS;
      if (isIdle && now - cap.usedAt > cap.getDelayMs(0, now, 1)) this.all.delete(key);
    }
  }

  private findOverrides(labels: Pick<SchedulingClass, "tenant" | "workload">, poolNames: string[], now: number) {
    return this.overrides.filter(
      ({ expiresAt, filter }) => expiresAt > now && matchesOverride(filter, labels, poolNames),
    );
  }

  private getCap(identity: CapIdentity, limit: number, now: number): Cap {
    const cap = this.all.getOrInsertComputed(JSON.stringify(identity), () => {
      this.onCapCreated();
      return new Cap(identity, this.initialFraction);
    });
    cap.limit = limit;
    cap.usedAt = now;
    return cap;
  }
}

import type { RateLimitSample, ThrottleClass } from "#lib/model/index.ts";
import { mapQuotaKinds, type PoolDemand, type PoolGrant, type QuotaAmounts } from "#lib/quota/pure.ts";
import { MINUTE, SECOND } from "#lib/util/pure.ts";
import { createZeroCost, type QuotaCost, RATE_KINDS } from "./cost.ts";
import type { ResolvedPolicy, ResolvedPoolPolicy } from "./policy-schema.ts";
import { RateLimit } from "./rate-limit.ts";
import { TokenBucket } from "./token-bucket.ts";

/** A wait and its reason. `ms` is infinite when waiting for an in-flight call to end. */
export interface LimiterDelay {
  ms: number;
  reason: string;
}

export interface LimiterLease {
  cost: QuotaCost;
  acquiredAt: number;
  /** Each limit's running total, this call included. */
  taken: QuotaCost;
}

type LimiterGrant = Pick<PoolGrant, "limits" | "allowance" | "outage_allowance" | "paused_ms">;

const RATE_CLASSES = new Set<ThrottleClass>(["rpm", "tpm", "burst", "acceleration", "unknown"]);
/** While no limit is known, calls start at this many a second. */
const INITIAL_PROBE_RATE = 4;
/** Added to the probe rate for each call sent at that rate: it doubles every second, or every 30 s after a 429. */
const FAST_GROWTH = Math.LN2;
const SLOW_GROWTH = Math.LN2 / 30;
const CONCURRENCY_PROBE_MS = 10 * SECOND;

/** Decides when a pool's next call may go. */
export class Limiter {
  inFlight = 0;
  private readonly rates: RateLimit[];
  private readonly probe = { bucket: new TokenBucket(), perSecond: INITIAL_PROBE_RATE, growth: FAST_GROWTH };
  /** The share of the allowed rate in use: `value` at `updatedAt`, rising from there. */
  private ramp = { value: 1, updatedAt: 0, perMs: 0 };
  private pausedUntil = 0;
  private slowedAt = Number.NEGATIVE_INFINITY;
  private throttledAt = Number.NEGATIVE_INFINITY;
  /** Other governors hold the whole concurrency limit. */
  private isAwaitingTurn = false;
  private reportedAt = 0;
  private lastSentAt = Number.NEGATIVE_INFINITY;
  private learnedConcurrency = { updatedAt: 0, concurrency: Number.POSITIVE_INFINITY };
  private readonly rules: Pick<ResolvedPolicy, "safety_factor" | "ramp">;
  private pool: Partial<ResolvedPoolPolicy> = {};
  private grant: LimiterGrant = { limits: {}, allowance: {} };
  /** See `RateLimit.probeShare`. */
  probeShare: number;

  constructor(
    rules: Pick<ResolvedPolicy, "safety_factor" | "ramp">,
    pool?: Partial<ResolvedPoolPolicy>,
    probeShare = 1,
  ) {
    this.rules = rules;
    this.rates = RATE_KINDS.map((kind) => new RateLimit(kind));
    this.configure(pool);
    this.probeShare = probeShare;
    for (const rate of this.rates) rate.probeShare = probeShare;
  }

  /** Call again after `rules` has changed. */
  configure(pool: Partial<ResolvedPoolPolicy> = {}): void {
    this.pool = pool;
    for (const rate of this.rates) rate.configure(this.rules.safety_factor, pool[rate.kind], pool.burst);
  }

  get hasAllowance(): boolean {
    return Object.keys(this.grant.allowance).length > 0;
  }

  /** Whether there is an unreported 429 without limit headers, or a limit that the lease does not cover. */
  get needsRenewal(): boolean {
    const hasUnreportedThrottle = this.throttledAt >= this.reportedAt && this.remainingFraction === undefined;
    return hasUnreportedThrottle || this.rates.some((rate) => rate.isKnown && !rate.grant);
  }

  /** The lowest `remaining ÷ limit` in the latest headers. */
  get remainingFraction(): number | undefined {
    const fractions = this.rates.flatMap((rate) => rate.remainingFraction ?? []);
    return fractions.length > 0 ? Math.min(...fractions) : undefined;
  }

  get isRemainingLow(): boolean {
    return this.rates.some((rate) => rate.isRemainingLow);
  }

  /** The part of the pool that this governor may use, under its tightest rate limit. */
  get share(): number {
    return Math.min(1, ...this.rates.flatMap((rate) => (rate.isKnown ? rate.share : [])));
  }

  setProbeShare(share: number): void {
    const now = performance.now();
    this.probeShare = Math.min(1, share);
    for (const rate of this.rates)
      rate.expandBurst(() => Object.assign(rate, { probeShare: this.probeShare }), this.getPace(now), now);
  }

  /** A governor without demand can send a first call at once, whatever its allowance. */
  applyGrant({ limits, allowance, outage_allowance, paused_ms }: LimiterGrant, hasDemand: boolean, now: number): void {
    this.refillBuckets(now);
    this.grant = { limits, allowance, outage_allowance };
    this.isAwaitingTurn = hasDemand && allowance.concurrency === 0;
    this.probeShare = 0;
    if (paused_ms) this.pausedUntil = Math.max(this.pausedUntil, now + paused_ms);
    for (const rate of this.rates) {
      const limit = limits[rate.kind];
      const grant = limit === undefined ? undefined : { limit, allowance: allowance[rate.kind] ?? 0 };
      const assignGrant = () => Object.assign(rate, { grant, probeShare: 0 });
      // Only the first grant adds burst capacity, or an allowance that fluctuates would add it repeatedly.
      const isNew = !rate.grant;
      if (!isNew) assignGrant();
      else rate.expandBurst(assignGrant, this.getPace(now), now);
      if (paused_ms || (isNew && now - this.slowedAt < MINUTE)) rate.drainBurst();
    }
  }

  /** Switches to the allowance that the last grant set for the time that Loadline is unreachable. */
  applyOutageAllowance(now: number): void {
    const { limits, allowance, outage_allowance } = this.grant;
    if (outage_allowance) this.applyGrant({ limits, allowance: { ...allowance, ...outage_allowance } }, false, now);
  }

  /** The limiter's part of a lease request. */
  reportLimits(now: number): Pick<PoolDemand, "policy_limits" | "header_limits" | "header_age_ms" | "held"> {
    this.reportedAt = now;
    const headerLimits: QuotaAmounts = Object.fromEntries(this.rates.map((rate) => [rate.kind, rate.reportedLimit]));
    return {
      policy_limits: mapQuotaKinds((kind) => this.pool[kind]),
      header_limits: mapQuotaKinds((kind) => headerLimits[kind]),
      header_age_ms: Math.round(now - Math.max(0, ...this.rates.map((rate) => rate.reportedAt))),
      held: this.grant.allowance,
    };
  }

  /** No limit is known and none has been hit, so nothing can be said of how long a queue will take. */
  get isCapacityUnknown(): boolean {
    return this.isProbing && this.probe.growth === FAST_GROWTH;
  }

  getLimits(now: number): Record<string, number> {
    const limits = [
      ...this.rates.map(({ kind, limit }) => [kind, limit]),
      ["concurrency", this.getConcurrencyLimit(now)],
    ];
    return Object.fromEntries(limits.filter(([, limit]) => Number.isFinite(limit)));
  }

  /** The whole pool's limit, or with a `minShare` below 1, this governor's part of it. */
  getConcurrencyLimit(now: number, minShare = 1): number {
    const learned =
      this.learnedConcurrency.concurrency +
      Math.floor((now - this.learnedConcurrency.updatedAt) / CONCURRENCY_PROBE_MS);
    const { limits, allowance } = this.grant;
    const limit = Math.min(
      this.pool.concurrency ?? Number.POSITIVE_INFINITY,
      limits.concurrency ?? Number.POSITIVE_INFINITY,
    );
    if (!Number.isFinite(limit)) return learned;
    const granted = Math.max(allowance.concurrency ?? 0, limit * Math.max(minShare, this.probeShare));
    return Math.min(limit, Math.max(1, Math.floor(granted)), learned);
  }

  /** With `minShare`, returns the delay if the governor were granted at least that share. */
  getDelay(cost: QuotaCost, now: number, minShare = 0): LimiterDelay {
    this.refillBuckets(now);
    if (now < this.pausedUntil) return { ms: this.pausedUntil - now, reason: "throttled" };
    let delay = { ms: this.isProbing ? this.probe.bucket.getWaitMs(1) : 0, reason: "ramp" };
    for (const rate of this.rates) {
      const ms = rate.getWaitMs(cost[rate.kind], minShare);
      if (ms > delay.ms) delay = { ms, reason: rate.kind };
    }
    const isAwaitingTurn = minShare === 0 && this.isAwaitingTurn;
    const isAtConcurrencyLimit =
      delay.ms === 0 && (isAwaitingTurn || this.inFlight >= this.getConcurrencyLimit(now, minShare));
    return isAtConcurrencyLimit ? { ms: Number.POSITIVE_INFINITY, reason: "concurrency" } : delay;
  }

  /** The time in milliseconds to serve `cost` at full pace: by the whole pool, or at this governor's share or `minShare`. */
  getServiceMs(cost: QuotaCost, minShare = 1): number {
    if (this.isProbing) return (cost.rpm * SECOND) / this.probe.perSecond;
    return Math.max(...this.rates.map((rate) => cost[rate.kind] / (rate.perMs * Math.max(rate.share, minShare))));
  }

  acquire(cost: QuotaCost, now: number): LimiterLease {
    const { from, over } = this.rules.ramp;
    if (now - this.lastSentAt > MINUTE && this.inFlight === 0) this.startRamp(from, now, over);
    this.lastSentAt = now;
    this.inFlight++;
    this.refillBuckets(now);
    const taken = createZeroCost();
    for (const rate of this.rates) {
      rate.reserveAmount(cost[rate.kind]);
      taken[rate.kind] = rate.taken;
    }
    if (this.isProbing) {
      const { probe } = this;
      probe.bucket.takeTokens(1);
      const isSaturated = probe.bucket.getWaitMs(Math.max(1, probe.perSecond / 2)) > 0;
      if (isSaturated) probe.perSecond += probe.growth;
    }
    return { cost, acquiredAt: now, taken };
  }

  applySamples(lease: LimiterLease, samples: readonly RateLimitSample[], now: number): void {
    for (const sample of samples) {
      const rate = this.rates.find(({ kind }) => kind === sample.kind);
      rate?.applySample(sample, lease.acquiredAt, lease.taken[rate.kind], this.getPace(now), now);
    }
  }

  /** If `used` is undefined, the reservation is not adjusted. */
  release(lease: LimiterLease, used: QuotaCost | undefined, now: number): void {
    this.inFlight--;
    this.refillBuckets(now);
    if (used) for (const rate of this.rates) rate.settleReservation(lease.cost[rate.kind], used[rate.kind]);
  }

  /** Call after `release`. `retryAfterMs` pauses the whole pool, not only the throttled call. */
  recordThrottle(lease: LimiterLease, cause: ThrottleClass, retryAfterMs: number | null, now: number): void {
    if (cause === "concurrency") this.learnedConcurrency = { updatedAt: now, concurrency: Math.max(1, this.inFlight) };
    if (!RATE_CLASSES.has(cause)) return;
    this.throttledAt = now;
    // Per-minute limits clear within a minute, whatever `retryAfterMs` is.
    this.pausedUntil = Math.max(this.pausedUntil, now + Math.min(retryAfterMs ?? SECOND, MINUTE));
    // Calls already in flight are throttled for the same reason, and must not reduce the rate again.
    if (lease.acquiredAt <= this.slowedAt) return;
    this.slowedAt = now;
    this.probe.perSecond = Math.max(0.1, this.probe.perSecond / 2);
    this.probe.growth = SLOW_GROWTH;
    for (const rate of this.rates) rate.recordThrottle();
    const [paceFactor, over] = cause === "acceleration" ? [0.5, 5 * MINUTE] : [0.7, 10 * SECOND];
    this.startRamp(
      Math.max(0.05, this.getPace(now) * paceFactor),
      this.pausedUntil,
      Math.max(over, this.rules.ramp.over),
    );
  }

  private get isProbing(): boolean {
    return !this.rates.some((rate) => rate.isKnown);
  }

  private startRamp(value: number, startAt: number, overMs: number): void {
    this.ramp = { value, updatedAt: startAt, perMs: (1 - value) / Math.max(1, overMs) };
  }

  private getPace(now: number): number {
    const { value, updatedAt, perMs } = this.ramp;
    return Math.min(1, value + Math.max(0, now - updatedAt) * perMs);
  }

  private refillBuckets(now: number): void {
    const pace = this.getPace(now);
    for (const rate of this.rates) rate.refillBuckets(pace, now);
    const { bucket, perSecond } = this.probe;
    bucket.setRate(perSecond / SECOND, Math.max(1, perSecond), now);
  }
}

import type { RateLimitSample } from "#lib/model/index.ts";
import { INITIAL_QUOTA_SHARE } from "#lib/quota/pure.ts";
import { MINUTE, SECOND } from "#lib/util/pure.ts";
import type { RateKind } from "./cost.ts";
import { TokenBucket } from "./token-bucket.ts";

/** Enough that a late timer loses no throughput. */
const MIN_BURST_MS = 50;
/** Keeps every delay finite when the allowance is 0. */
const MIN_SHARE = 1e-4;

/** One per-minute limit of a pool. A call needs capacity in both the `paced` and the `reported` bucket. */
export class RateLimit {
  /** The cumulative reserved amount, used to compute what was sent after a given call. */
  taken = 0;
  configuredLimit = Number.POSITIVE_INFINITY;
  reportedLimit = Number.POSITIVE_INFINITY;
  reportedAt = Number.NEGATIVE_INFINITY;
  /** `remaining ÷ limit` in the latest headers. */
  remainingFraction: number | undefined;
  /** The pool's limit and this governor's per-minute allowance, from its lease. */
  grant: { limit: number; allowance: number } | undefined;
  /** The governor uses at least this part of the limit: 1 when it shares with no other, and 0 while it has a lease. */
  probeShare = 1;
  private readonly paced = new TokenBucket();
  /** The provider's own bucket, which other consumers drain too. */
  private readonly reported = new TokenBucket();
  private burstMs = SECOND;
  private safetyFactor = 1;
  readonly kind: RateKind;

  constructor(kind: RateKind) {
    this.kind = kind;
  }

  configure(safetyFactor: number, configuredLimit = Number.POSITIVE_INFINITY, burstMs?: number): void {
    this.safetyFactor = safetyFactor;
    this.configuredLimit = configuredLimit;
    // Request limits can be enforced per second. A token burst within the margin fits even a fixed window.
    this.burstMs =
      burstMs ?? (this.kind === "rpm" ? SECOND : Math.max(SECOND, ((1 - safetyFactor) / safetyFactor) * MINUTE));
  }

  get limit(): number {
    return Math.min(this.configuredLimit, this.reportedLimit, this.grant?.limit ?? Number.POSITIVE_INFINITY);
  }

  get isKnown(): boolean {
    return Number.isFinite(this.limit);
  }

  /** The whole pool's rate at full pace. */
  get perMs(): number {
    return (this.limit * this.safetyFactor) / MINUTE;
  }

  /** The part of `perMs` that this governor may use. */
  get share(): number {
    const granted = this.grant ? this.grant.allowance / MINUTE / this.perMs : this.probeShare || INITIAL_QUOTA_SHARE;
    return Math.min(1, Math.max(MIN_SHARE, granted, this.probeShare));
  }

  /** Whether the latest headers showed less remaining than the margin. */
  get isRemainingLow(): boolean {
    return (this.remainingFraction ?? 1) * this.reportedLimit < this.margin;
  }

  refillBuckets(pace: number, now: number): void {
    if (this.isKnown) this.paced.setRate(this.perMs * this.share * pace, this.burstSize, now);
    if (Number.isFinite(this.reportedLimit)) {
      this.reported.setRate(this.reportedLimit / MINUTE, this.reportedLimit - this.margin, now);
    }
  }

  /** Runs `changeShare`, and makes the resulting increase of the burst size available at once. */
  expandBurst(changeShare: () => void, pace: number, now: number): void {
    this.refillBuckets(pace, now);
    const previousSize = this.isKnown ? this.burstSize : 0;
    changeShare();
    this.refillBuckets(pace, now);
    if (this.isKnown) this.paced.takeTokens(Math.min(0, previousSize - this.burstSize));
  }

  /** The delay before `amount` can be taken, supposing that the governor gets at least `minShare`. */
  getWaitMs(amount: number, minShare: number): number {
    const pacedMs = this.isKnown ? (this.paced.getWaitMs(amount) * this.share) / Math.max(this.share, minShare) : 0;
    return Math.max(pacedMs, this.reported.getWaitMs(amount));
  }

  /** `amount` is capped at `limit`, because the provider rejects a larger call without charging it. */
  reserveAmount(amount: number): void {
    const capped = Math.min(amount, this.limit);
    this.taken += capped;
    this.paced.takeTokens(capped);
    this.reported.takeTokens(capped);
  }

  settleReservation(reserved: number, used: number): void {
    this.paced.takeTokens(Math.min(used, this.limit) - Math.min(reserved, this.limit));
  }

  /** The sample describes the time `sentAt`, when `taken` was `takenAtSend`. */
  applySample(
    { limit, remaining }: RateLimitSample,
    sentAt: number,
    takenAtSend: number,
    pace: number,
    now: number,
  ): void {
    if (!limit || sentAt < this.reportedAt) return;
    const wasKnown = this.isKnown;
    this.reportedLimit = limit;
    this.reportedAt = sentAt;
    this.refillBuckets(pace, now);
    if (!wasKnown) this.paced.takeTokens(Math.min(this.taken, this.perMs * this.burstMs));
    if (remaining === null) return;
    this.remainingFraction = remaining / limit;
    const refilled = ((now - sentAt) * limit) / MINUTE;
    this.reported.setLevel(remaining + refilled - (this.taken - takenAtSend) - this.margin);
  }

  /** Halves the burst: a 429 despite local capacity suggests that the provider's window is shorter than `burstMs`. */
  recordThrottle(): void {
    this.burstMs = Math.max(MIN_BURST_MS, this.burstMs / 2);
    this.drainBurst();
  }

  drainBurst(): void {
    if (this.isKnown) this.paced.drainTokens();
  }

  /** Independent governors rarely burst together, so up to one second of burst scales with the root of the share. */
  private get burstSize(): number {
    const { share, burstMs } = this;
    return this.perMs * Math.max(share * burstMs, Math.sqrt(share) * Math.min(burstMs, SECOND));
  }

  /** Half the safety margin is kept free in the provider's bucket, for calls in flight. */
  private get margin(): number {
    return (this.reportedLimit * (1 - this.safetyFactor)) / 2;
  }
}

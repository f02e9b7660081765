import type { ThrottleClass } from "#lib/model/index.ts";
import { chargesFailures } from "#lib/providers/index.ts";
import { DAY, MINUTE, SECOND } from "#lib/util/index.ts";
import type { SeededRandom } from "../random.ts";
import { calculateFinalCost, calculateUpfrontCost, type QuotaCost } from "./cost.ts";
import { buildInjectedRejection } from "./injected.ts";
import { FixedWindow, type QuotaMeter, TokenBucket } from "./meters.ts";
import {
  type AdmissionResult,
  type CallRejection,
  type CallSize,
  type InjectedFault,
  isWithinRange,
  type MeteredKind,
  type PoolSpec,
  type TokenCeiling,
} from "./types.ts";

interface Limiter {
  kind: MeteredKind;
  reason: ThrottleClass;
  unit: keyof QuotaCost;
  meter: QuotaMeter;
  /** Shows in the response's headers. */
  reported: boolean;
  ceiling?: TokenCeiling;
}

const LIMITER_SPECS: readonly (Pick<Limiter, "kind" | "reason" | "unit"> & { window: number })[] = [
  { kind: "rpd", reason: "daily", unit: "requests", window: DAY },
  { kind: "tpd", reason: "daily", unit: "tokens", window: DAY },
  { kind: "rpm", reason: "rpm", unit: "requests", window: MINUTE },
  { kind: "tpm", reason: "tpm", unit: "tokens", window: MINUTE },
  { kind: "input_tpm", reason: "tpm", unit: "input", window: MINUTE },
  { kind: "output_tpm", reason: "tpm", unit: "output", window: MINUTE },
];

const AZURE_REQUEST_SECONDS = 10;
const RAMP_GROWTH = 1.5;
const RAMP_PERIOD_MS = 15 * MINUTE;

export function createLimiters({ provider, limits, burst_seconds, ceilings = [] }: PoolSpec): Limiter[] {
  const isAzure = provider === "azure";
  const createMeter = (limit: number, window: number) => new (isAzure ? FixedWindow : TokenBucket)(limit, window);
  const limiters: Limiter[] = [];
  for (const { window, ...limiterSpec } of LIMITER_SPECS) {
    const limit = limits[limiterSpec.kind];
    if (!limit) continue;
    const seconds = limiterSpec.kind === "rpm" ? (burst_seconds ?? (isAzure ? AZURE_REQUEST_SECONDS : 60)) : 60;
    // Azure enforces and reports only the short window; other providers enforce both and report only the minute.
    if (seconds === 60 || !isAzure)
      limiters.push({ ...limiterSpec, meter: createMeter(limit, window), reported: true });
    if (seconds === 60) continue;
    const share = Math.max(1, Math.floor((limit * seconds) / 60));
    // A limit too small to divide gets a longer window, so that the rate stays the same.
    const shortWindow = Math.max(1, Math.round((share * 60) / limit)) * SECOND;
    limiters.push({ ...limiterSpec, meter: createMeter(share, shortWindow), reported: isAzure });
  }
  for (const ceiling of ceilings) {
    limiters.push({
      ...(limits.input_tpm ? { kind: "input_tpm", unit: "input" } : { kind: "tpm", unit: "tokens" }),
      reason: ({ ramp: "acceleration", hidden: "unknown", reported: "tpm" } as const)[ceiling.kind],
      meter: createMeter(ceiling.tpm, MINUTE),
      reported: ceiling.kind === "reported",
      ceiling,
    });
  }
  return limiters;
}

/** Enforces one quota as its provider does. Callers pass `now`, so it runs on real or virtual time. */
export class SimulatedPool {
  private limiters: Limiter[];
  /** The `spec.limits` that `limiters` were created from. */
  private limits: PoolSpec["limits"];
  private inFlight = 0;
  readonly spec: PoolSpec;
  private readonly random: SeededRandom;

  constructor(spec: PoolSpec, random: SeededRandom) {
    this.spec = spec;
    this.random = random;
    this.limiters = createLimiters(spec);
    this.limits = spec.limits;
  }

  /** An admitted call occupies a concurrency slot until `finishCall`. */
  admitCall(call: CallSize, now: number): AdmissionResult {
    const limiters = this.getActiveLimiters(now);
    const cost = calculateUpfrontCost(this.spec, call);
    const fault = this.drawFault(now);
    const rejection =
      fault && fault.fault !== "broken_stream"
        ? buildInjectedRejection(fault.fault, fault, this.spec.limits, now)
        : this.findRejection(limiters, cost, now);

    const levels: AdmissionResult["levels"] = {};
    for (const { meter, unit, kind, reported } of limiters) {
      if (!rejection) meter.consume(cost[unit], now);
      else if (rejection.reason !== "oversize" && chargesFailures(this.spec.provider))
        meter.consumeRejected(cost[unit], now);
      if (reported) levels[kind] = meter.getLevel(now);
    }
    if (!rejection) this.inFlight++;
    return { timestamp: now, rejection, interrupted: !rejection && fault !== undefined, levels };
  }

  /** Adjusts the upfront charge of an admitted call to its actual output. */
  finishCall(call: CallSize, now: number): void {
    const upfront = calculateUpfrontCost(this.spec, call);
    const finalCost = calculateFinalCost(this.spec, call);
    for (const { meter, unit } of this.getActiveLimiters(now)) meter.consume(finalCost[unit] - upfront[unit], now);
    this.inFlight--;
  }

  /** One draw for all faults, so that each gets its own share of calls. */
  private drawFault(now: number): InjectedFault | undefined {
    let drawn = this.random.next();
    for (const fault of this.spec.faults ?? []) {
      if (isWithinRange(fault, now)) drawn -= fault.rate;
      if (drawn < 0) return fault;
    }
    return undefined;
  }

  /** Applies a replacement of `spec.limits`. Usage carries over to the new limits. */
  private replaceLimiters(now: number): void {
    const previous = this.limiters;
    this.limits = this.spec.limits;
    this.limiters = createLimiters(this.spec);
    for (const { kind, reported, ceiling, meter } of this.limiters) {
      const level = previous
        .find((other) => other.kind === kind && other.reported === reported && other.ceiling === ceiling)
        ?.meter.getLevel(now);
      if (level) meter.consume(Math.min(level.limit - level.remaining, meter.limit), now);
    }
  }

  private getActiveLimiters(now: number): Limiter[] {
    if (this.limits !== this.spec.limits) this.replaceLimiters(now);
    if (!this.spec.ceilings?.length) return this.limiters;
    const limiters = this.limiters.filter(({ ceiling }) => !ceiling || isWithinRange(ceiling, now));
    for (const { ceiling, meter } of limiters) {
      if (ceiling?.kind === "ramp") meter.limit = ceiling.tpm * RAMP_GROWTH ** ((now - ceiling.from) / RAMP_PERIOD_MS);
    }
    return limiters;
  }

  private findRejection(limiters: Limiter[], cost: QuotaCost, now: number): CallRejection | null {
    let longest: CallRejection | null = null;
    for (const { kind, reason, unit, meter, reported } of limiters) {
      // Output size is unknown on arrival, so one remaining token is enough for admission.
      const requested = Math.max(1, cost[unit]);
      const wait_ms = meter.getWaitMs(requested, now);
      if (wait_ms === 0) continue;
      const level = meter.getLevel(now);
      const limit = reported ? level.limit : (this.spec.limits[kind] ?? level.limit);
      const usage = { kind, limit, requested, used: limit - level.remaining };
      if (requested > limit) return { ...usage, reason: "oversize", wait_ms: null };
      if (wait_ms > (longest?.wait_ms ?? 0)) longest = { ...usage, reason, wait_ms };
    }
    const limit = this.spec.limits.concurrency;
    if (longest || !limit || this.inFlight < limit) return longest;
    return { reason: "concurrency", kind: "concurrency", limit, requested: 1, used: this.inFlight, wait_ms: null };
  }
}

import { type LimitKind, MICROS_PER_MS } from "#lib/model/index.ts";
import { getPoolProvider, getQuotaDayEnd, isBatchPool, resolveQuotaKey } from "#lib/providers/index.ts";
import { findLowerBound } from "#lib/storage/index.ts";
import { formatIsoTime, MINUTE } from "#lib/util/index.ts";
import type { Store } from "../store.ts";
import { createZeroCharges, type LoadRequest, type LoadStep, readLoad } from "./load.ts";
import { combineSteps, inheritLimits } from "./shared-quotas.ts";
import type { LimitGauge } from "./types.ts";

/** Each headroom metric is the minimum over these limit kinds. */
export const HEADROOM_KINDS = {
  rpm_headroom: ["rpm"],
  tpm_headroom: ["tpm", "input_tpm", "output_tpm"],
  daily_headroom: ["rpd", "tpd"],
  concurrency_headroom: ["concurrency"],
} as const satisfies Record<string, readonly LimitKind[]>;
export type HeadroomMetric = keyof typeof HEADROOM_KINDS;

/** A load step with the cumulative state at its end. */
export interface PoolMinute extends LoadStep {
  /** The most recently reported value of each limit. */
  reported: Partial<Record<LimitKind, { limit: number | null; ts: number }>>;
  /** Since the provider's day began. */
  today: { requests: number; tokens: number; ends: number };
}

type ConfiguredLimits = Partial<Record<LimitKind, { value: number; as_of: number }>>;

const CHARGE_READERS: Record<LimitKind, (minute: PoolMinute) => number> = {
  rpm: ({ charged, peak = charged }) => peak.requests,
  tpm: ({ charged, peak = charged }) => peak.tokens,
  input_tpm: ({ charged, peak = charged }) => peak.input,
  output_tpm: ({ charged, peak = charged }) => peak.output,
  rpd: ({ today }) => today.requests,
  tpd: ({ today }) => today.tokens,
  concurrency: ({ charged, peak = charged }) => peak.us / MICROS_PER_MS / MINUTE,
};

export const minNullable = (a: number | null, b: number | null) => (a === null ? b : b === null ? a : Math.min(a, b));

const EMPTY_DAY_USAGE = { requests: 0, tokens: 0, ends: 0 };

/** What a pool has apart from the pools with which it shares a quota. */
interface OwnActivity {
  steps: readonly LoadStep[];
  hasLimits: boolean;
  siblings: readonly string[];
}

/** The load on one pool's quota by minute. An hour listed in `LoadRequest.hours` is a single entry. */
export class PoolHistory {
  /** Only the minutes that had traffic. Entries before the requested range cover longer periods. */
  readonly minutes: PoolMinute[];
  private readonly starts: number[];
  private readonly isBatch: boolean;
  readonly pool: string;
  readonly configured: ConfiguredLimits;
  readonly own: OwnActivity;

  constructor(pool: string, steps: readonly LoadStep[], configured: ConfiguredLimits, own?: OwnActivity) {
    this.own = own ?? { steps, hasLimits: Object.keys(configured).length > 0, siblings: [] };
    this.pool = pool;
    this.configured = configured;
    this.isBatch = isBatchPool(pool);
    this.starts = steps.map(({ start }) => start);
    let reported: PoolMinute["reported"] = {};
    let today = EMPTY_DAY_USAGE;
    this.minutes = steps.map(({ start, charged, peak, seconds, limitSamples, latestResponses }) => {
      if (limitSamples.length > 0) reported = { ...reported };
      for (const sample of limitSamples) {
        const { kind, limit, ts } = sample;
        const previous = reported[kind];
        // If two limits have the same `ts`, the lower takes precedence, regardless of read order.
        if (limit !== null && (!previous || ts > previous.ts || (ts === previous.ts && limit < (previous.limit ?? 0))))
          reported[kind] = sample;
      }
      if (start >= today.ends) today = { ...EMPTY_DAY_USAGE, ends: getQuotaDayEnd(getPoolProvider(pool), start) };
      today = { requests: today.requests + charged.requests, tokens: today.tokens + charged.tokens, ends: today.ends };
      return { start, charged, peak, seconds, limitSamples, latestResponses, reported, today };
    });
  }

  /** Creates a minute without traffic at `time`, with the limits and daily usage of the preceding one. */
  createIdleMinute(time: number): PoolMinute {
    const previous = this.minutes[findLowerBound(this.starts, time) - 1];
    const today = previous && time < previous.today.ends ? previous.today : EMPTY_DAY_USAGE;
    return {
      start: time,
      charged: createZeroCharges(),
      seconds: [],
      limitSamples: [],
      latestResponses: [],
      reported: previous?.reported ?? {},
      today,
    };
  }

  /** One limit in one minute. */
  getGauge(kind: LimitKind, minute: PoolMinute): LimitGauge {
    const charged = CHARGE_READERS[kind](minute);
    if (!this.isLimitApplicable(kind)) return { limit: null, charged, computed: null, reported: null, headroom: null };
    const value = this.getLimit(kind, minute);
    const asOf = minute.reported[kind]?.ts ?? this.configured[kind]?.as_of ?? 0;
    const source = minute.reported[kind] ? "reported" : "configured";
    const computed = calculateComputedHeadroom(charged, value);
    const reported = calculateReportedHeadroom(kind, minute, value);
    const limit = value === null ? null : ({ value, source, as_of: formatIsoTime(asOf) } as const);
    return { limit, charged, computed, reported, headroom: minNullable(computed, reported) };
  }

  /** The gauge of the minute in `[from, to)` with the least headroom (or the most load), with the range's lowest `reported`. */
  getWorstGauge(kind: LimitKind, from: number, to: number): LimitGauge {
    let worst = this.createIdleMinute(from);
    let lowest = calculateComputedHeadroom(CHARGE_READERS[kind](worst), this.getLimit(kind, worst));
    let reported: number | null = null;
    for (const minute of this.getMinutesBetween(from, to)) {
      const limit = this.getLimit(kind, minute);
      const headroom = calculateComputedHeadroom(CHARGE_READERS[kind](minute), limit);
      const isWorse =
        lowest === null
          ? headroom !== null || CHARGE_READERS[kind](minute) > CHARGE_READERS[kind](worst)
          : (headroom ?? 2) <= lowest;
      if (isWorse) [worst, lowest] = [minute, headroom];
      reported = minNullable(reported, calculateReportedHeadroom(kind, minute, limit));
    }
    const gauge = this.getGauge(kind, worst);
    return gauge.limit ? { ...gauge, reported, headroom: minNullable(gauge.computed, reported) } : gauge;
  }

  getHeadroom(metric: HeadroomMetric, from: number, to: number): number | null {
    const minutes = this.getMinutesBetween(from, to);
    if (minutes[0]?.start !== from) minutes.push(this.createIdleMinute(from));
    let lowest: number | null = null;
    for (const kind of HEADROOM_KINDS[metric])
      for (const minute of minutes) lowest = minNullable(lowest, this.getMinuteHeadroom(kind, minute));
    return lowest;
  }

  /** The minutes with traffic that begin in a range. */
  getMinutesBetween(from: number, to: number): PoolMinute[] {
    return this.minutes.slice(findLowerBound(this.starts, from), findLowerBound(this.starts, to));
  }

  /** Only daily limits apply to batch pools. */
  private isLimitApplicable(kind: LimitKind): boolean {
    return !this.isBatch || kind === "rpd" || kind === "tpd";
  }

  getLimit(kind: LimitKind, minute: PoolMinute): number | null {
    return minute.reported[kind]?.limit ?? this.configured[kind]?.value ?? null;
  }

  getMinuteHeadroom(kind: LimitKind, minute: PoolMinute): number | null {
    const limit = this.isLimitApplicable(kind) ? this.getLimit(kind, minute) : null;
    return limit === null
      ? null
      : minNullable(
          calculateComputedHeadroom(CHARGE_READERS[kind](minute), limit),
          calculateReportedHeadroom(kind, minute, limit),
        );
  }
}

/** A `limit` of 0 gives a headroom of 0, regardless of `charged`. */
const calculateComputedHeadroom = (charged: number, limit: number | null) =>
  limit === null ? null : limit === 0 ? 0 : 1 - charged / limit;

/** A sample that has `remaining` but no `limit` is divided by `effectiveLimit`. */
function calculateReportedHeadroom(kind: LimitKind, minute: PoolMinute, effectiveLimit: number | null): number | null {
  let lowest: number | null = null;
  for (const sample of minute.limitSamples) {
    const limit = sample.limit ?? effectiveLimit;
    const remaining = sample.remaining[0];
    if (sample.kind === kind && remaining && limit) lowest = minNullable(lowest, remaining.value / limit);
  }
  return lowest;
}

/** The history of each pool that has ever had traffic or has a configured limit. */
export async function readPoolHistories(store: Store, request: LoadRequest): Promise<Map<string, PoolHistory>> {
  const [load, { limits, splits }] = await Promise.all([readLoad(store, request), store.settings.getSnapshot()]);
  const knownPools = [...new Set([...load.keys(), ...limits.keys()])];
  const poolsByQuota = Map.groupBy(knownPools, (pool) => resolveQuotaKey(pool, splits));
  const buildHistory = (pool: string) => {
    const siblings = (poolsByQuota.get(resolveQuotaKey(pool, splits)) ?? []).filter((other) => other !== pool).sort();
    const own = { steps: load.get(pool) ?? [], hasLimits: limits.has(pool), siblings };
    const steps = combineSteps(
      own.steps,
      siblings.flatMap((sibling) => load.get(sibling) ?? []),
    );
    return new PoolHistory(pool, steps, inheritLimits(pool, siblings, limits), own);
  };
  return new Map([...(request.pools ?? knownPools)].map((pool) => [pool, buildHistory(pool)]));
}

/** The history of one pool, which is empty if the pool has had no traffic. */
export async function readPoolHistory(store: Store, pool: string, request: Omit<LoadRequest, "pools">) {
  const histories = await readPoolHistories(store, { ...request, pools: new Set([pool]) });
  return histories.get(pool) as PoolHistory;
}

import {
  CHARGES,
  type LimitKind,
  type Measure,
  resolveMergedPool,
  SECOND_SLOTS,
  type Series,
  TENANT_SCOPED_QUEUE,
  type ThrottleClass,
} from "#lib/model/index.ts";
import { getPoolProvider, getQuotaDayStart, PROVIDER_PROFILES, resolveQuotaKey } from "#lib/providers/index.ts";
import { CUBES, type MeasureCells, scanRollups, toEpochMinute } from "#lib/storage/index.ts";
import { DAY, HOUR, MINUTE } from "#lib/util/index.ts";
import type { Store } from "../store.ts";

export type PoolCharges = Record<(typeof CHARGES)[number], number>;

export const createZeroCharges = (): PoolCharges => ({ requests: 0, tokens: 0, input: 0, output: 0, us: 0 });

/** A step's rate-limit samples for one value of one limit. */
export interface StepLimitSample {
  kind: LimitKind;
  limit: number | null;
  /** When it was last reported. */
  ts: number;
  /** Remaining values, ascending, with the second of the minute. Only the lowest unless `allSamples` is set. */
  remaining: { value: number; second: number }[];
}

/** A minute in which a pool had traffic, one of the requested `hours`, or a longer period before the range. */
export interface LoadStep {
  start: number;
  charged: PoolCharges;
  /** For an hour: the maximum of any one minute. Absent until the hour's rollup is built. */
  peak?: PoolCharges;
  /** By second of the minute, with `seconds`; seconds without traffic are holes. */
  seconds: PoolCharges[];
  limitSamples: StepLimitSample[];
  /** The time of the pool's latest response of each throttle class; `null` is a success. */
  latestResponses: { throttle_class: ThrottleClass | null; ts: number }[];
  /** Those that tenant-scoped keys reported for a pool whose state they do not set. */
  ignoredResponses?: LoadStep["latestResponses"];
}

export interface LoadRequest {
  /** Whole minutes, in epoch milliseconds. */
  from: number;
  to: number;
  /** After merges. All of them if left out. The pools that share a quota with these are read too. */
  pools?: ReadonlySet<string>;
  seconds?: boolean;
  /** For the last few minutes only: it reads the base tier. */
  allSamples?: boolean;
  /** The starts of whole hours to read as one step each. */
  hours?: ReadonlySet<number>;
}

/** An unscoped sender covers a pool for this long after its last response. */
const COVERAGE_MS = 7 * DAY;

const TOTALS = CHARGES.map((name) => `charged_${name}` as const);
const PEAKS = CHARGES.map((name) => `peak_${name}` as const);
const BY_SECOND = CHARGES.map((name) => `${name}_by_second` as const);

function addIgnoredResponse(step: LoadStep, { kind, throttle_class }: Series, ts: number | null): void {
  if (kind !== "load" || ts === null) return;
  step.ignoredResponses ??= [];
  step.ignoredResponses.push({ throttle_class, ts });
}

function addCellToStep(step: LoadStep, series: Series, cells: MeasureCells, cell: number, seconds: boolean): void {
  const ts = cells.getMax(cell, "latest_ts");
  if (series.kind !== "load") {
    if (ts === null) return;
    const remaining: StepLimitSample["remaining"] = [];
    cells.forEachValue(cell, "remaining", (packed) => {
      remaining.push({ value: Math.floor(packed / SECOND_SLOTS), second: packed % SECOND_SLOTS });
    });
    step.limitSamples.push({ kind: series.kind as LimitKind, limit: series.limit, ts, remaining });
    return;
  }
  if (ts !== null) step.latestResponses.push({ throttle_class: series.throttle_class, ts });
  CHARGES.forEach((name, index) => {
    step.charged[name] += cells.getSum(cell, TOTALS[index]!);
    const peak = cells.getMax(cell, PEAKS[index]!);
    if (peak !== null) {
      step.peak ??= createZeroCharges();
      step.peak[name] = Math.max(step.peak[name], peak);
    }
    if (!seconds) return;
    cells.forEachValue(cell, BY_SECOND[index]!, (second, amount) => {
      step.seconds[second] ??= createZeroCharges();
      step.seconds[second][name] += amount;
    });
  });
}

/**
 * Reads each pool's steps in time order, with merges applied. Steps before `from` cover all earlier traffic, split at
 * the start of each provider's day, and supply the last reported limits and the daily usage so far. Tenant-scoped keys
 * set the state only of a pool that no unscoped sender and no configured limit covers.
 */
export async function readLoad(store: Store, request: LoadRequest): Promise<Map<string, LoadStep[]>> {
  const { from, to, pools, seconds = false, hours } = request;
  const { merges, splits, limits } = await store.settings.getSnapshot();
  const measures: Measure[] = [
    ...TOTALS,
    "latest_ts",
    "remaining",
    ...(seconds ? BY_SECOND : []),
    ...(hours ? PEAKS : []),
  ];
  const providers = new Set(pools ? [...pools].map(getPoolProvider) : ["", ...PROVIDER_PROFILES.map(({ id }) => id)]);
  const dayStarts = [...providers].map((provider) => Math.max(0, getQuotaDayStart(provider, from)));
  const quotaKeys = pools && new Set([...pools].map((pool) => resolveQuotaKey(pool, splits)));
  const seriesGroups: { series: Series; steps: LoadStep[] }[] = [];
  const byPool = new Map<string, LoadStep[]>();

  const edges = [0, ...dayStarts, from, to];
  for (let edge = from; hours && edge < to; edge += hours.has(edge) ? HOUR : MINUTE) edges.push(edge);

  const { cells, groups, starts } = await scanRollups(store, {
    cube: CUBES.load,
    edges: [...new Set(edges.map(toEpochMinute))].sort((a, b) => a - b),
    perMinuteFrom: hours ? undefined : toEpochMinute(from),
    everyValue: request.allSamples,
    measures,
    getGroupIndex(series) {
      const pool = resolveMergedPool(series.pool ?? "", merges);
      return quotaKeys && !quotaKeys.has(resolveQuotaKey(pool, splits))
        ? -1
        : seriesGroups.push({ series, steps: byPool.getOrInsertComputed(pool, () => []) }) - 1;
    },
  });
  const getQuotaKey = ({ pool }: Series) => resolveQuotaKey(resolveMergedPool(pool ?? "", merges), splits);
  const coveredQuotas = new Set<string>();
  if (seriesGroups.some(({ series }) => series.queue === TENANT_SCOPED_QUEUE)) {
    for (const pool of limits.keys()) coveredQuotas.add(resolveQuotaKey(pool, splits));
    for (let cell = 0; cell < cells.count; cell++) {
      const { series } = seriesGroups[groups[cell]!]!;
      if (series.queue === null && (cells.getMax(cell, "latest_ts") ?? 0) >= from - COVERAGE_MS)
        coveredQuotas.add(getQuotaKey(series));
    }
  }
  for (let cell = 0; cell < cells.count; cell++) {
    const { series, steps } = seriesGroups[groups[cell]!]!;
    const start = starts[cell]! * MINUTE;
    if (steps.at(-1)?.start !== start)
      steps.push({ start, charged: createZeroCharges(), seconds: [], limitSamples: [], latestResponses: [] });
    if (series.queue === TENANT_SCOPED_QUEUE && coveredQuotas.has(getQuotaKey(series)))
      addIgnoredResponse(steps.at(-1)!, series, cells.getMax(cell, "latest_ts"));
    else addCellToStep(steps.at(-1)!, series, cells, cell, seconds && start >= from);
  }
  return byPool;
}

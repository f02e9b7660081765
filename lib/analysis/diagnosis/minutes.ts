import { type Filter, Grouping, type ThrottleClass } from "#lib/model/index.ts";
import type { Store } from "#lib/query/index.ts";
import { CUBES, type MeasureCells, scanRollups, toEpochMinute } from "#lib/storage/index.ts";
import { ceilTo, MINUTE, type TimeRange } from "#lib/util/index.ts";

/** A linked list of counts by class. An object keyed by class is too slow for a month of minutes. */
interface ClassCountNode {
  class: ThrottleClass;
  count: number;
  next: ClassCountNode | null;
}

/** One minute of one pool. The calls that a governor refused count as throttled attempts, and as demand. */
export interface TrafficMinute {
  start: number;
  attempts: number;
  throttled: number;
  /** Throttled for billing or a daily limit. */
  blocked: number;
  refused: number;
  hasLimiterWait: boolean;
  classCounts: ClassCountNode | null;
  first_tries: number;
  demand_tokens: number;
  /** Quota tokens of the attempts that were not throttled. */
  admitted_tokens: number;
}

const createEmptyMinute = (start: number): TrafficMinute => ({
  start,
  attempts: 0,
  throttled: 0,
  blocked: 0,
  refused: 0,
  hasLimiterWait: false,
  classCounts: null,
  first_tries: 0,
  demand_tokens: 0,
  admitted_tokens: 0,
});

export const DEMAND_MEASURES = ["first_tries", "demand_tokens", "refused_requests", "refused_tokens"] as const;

/** Demand in a scan with `EXCLUDE_GATEWAY_FILTER`: a governor's refusals count, and intended ones do not. */
export const getOfferedRequests = (cells: MeasureCells, cell: number) =>
  cells.getSum(cell, "first_tries") + cells.getSum(cell, "refused_requests");
export const getOfferedTokens = (cells: MeasureCells, cell: number) =>
  cells.getSum(cell, "demand_tokens") + cells.getSum(cell, "refused_tokens");

/** Length of the comparison period before an episode. */
export const BASELINE_MS = 15 * MINUTE;

export const EXCLUDE_GATEWAY_FILTER: Filter = { throttled_by: { not: ["gateway"] } };

/** The hours in which a provider or a governor throttled traffic that matches a filter, and the pools concerned. */
async function readThrottledHours(store: Store, { from, to }: TimeRange, filter: Filter) {
  const { merges } = await store.settings.getSnapshot();
  const grouping = new Grouping(["pool"], { ...filter, ...EXCLUDE_GATEWAY_FILTER }, merges);
  const edges = [toEpochMinute(from)];
  for (let edge = ceilTo(toEpochMinute(from) + 1, 60); edge < toEpochMinute(to); edge += 60) edges.push(edge);
  const { cells, groups, starts } = await scanRollups(store, {
    cube: CUBES.pool,
    edges: [...edges, toEpochMinute(to)],
    filter: grouping.filter,
    measures: ["throttled", "refused_requests"],
    getGroupIndex: (series) => grouping.getGroupIndex(series),
  });
  const pools = new Set<string>();
  const hours = new Set<number>();
  starts.forEach((start, cell) => {
    const pool = grouping.labels[groups[cell] ?? -1]?.pool;
    if (!pool || cells.getSum(cell, "throttled") + cells.getSum(cell, "refused_requests") <= 0) return;
    pools.add(pool);
    hours.add(start);
  });
  return { pools: [...pools], hours: [...hours] };
}

/** Returns each pool's minutes with traffic, reading only throttled hours and `BASELINE_MS` around them. */
export async function readTrafficMinutes(
  store: Store,
  range: TimeRange,
  filter: Filter,
): Promise<Map<string, TrafficMinute[]>> {
  const { pools, hours } = await readThrottledHours(store, range, filter);
  if (pools.length === 0) return new Map();

  const edges = new Set<number>();
  for (const hour of hours) {
    const end = Math.min(ceilTo(hour + 1, 60) + toEpochMinute(BASELINE_MS), toEpochMinute(range.to));
    for (let edge = hour - toEpochMinute(BASELINE_MS); edge <= end; edge++) edges.add(edge);
  }
  return scanMinutes(store, pools, edges);
}

/** Returns the minutes with traffic of one pool, in a range of whole minutes. */
export async function readPoolMinutes(store: Store, pool: string, { from, to }: TimeRange): Promise<TrafficMinute[]> {
  const edges = Array.from({ length: toEpochMinute(to - from) + 1 }, (_, index) => toEpochMinute(from) + index);
  const [minutes = []] = (await scanMinutes(store, [pool], new Set(edges))).values();
  return minutes;
}

async function scanMinutes(store: Store, pools: string[], edges: ReadonlySet<number>) {
  const byPool = new Map<string, TrafficMinute[]>();
  const { merges } = await store.settings.getSnapshot();
  const grouping = new Grouping(["pool", "throttle_class"], { pool: pools, ...EXCLUDE_GATEWAY_FILTER }, merges);
  const { cells, groups, starts } = await scanRollups(store, {
    cube: CUBES.pool,
    edges: [...edges].sort((a, b) => a - b),
    measures: [...DEMAND_MEASURES, "attempts", "quota_tokens", "limiter_wait_us"],
    getGroupIndex: (series) => (series.kind === "traffic" ? grouping.getGroupIndex(series) : -1),
  });

  const targets = grouping.labels.map(({ pool, throttle_class }) => ({
    minutes: byPool.getOrInsertComputed(pool ?? "", () => []),
    throttleClass: throttle_class as ThrottleClass | null,
  }));
  starts.forEach((epochMinute, cell) => {
    const { minutes, throttleClass } = targets[groups[cell] as number] as (typeof targets)[number];
    const [attempts, refused] = [cells.getSum(cell, "attempts"), cells.getSum(cell, "refused_requests")];
    // A step longer than a minute is the gap between two throttled hours.
    if (attempts + refused <= 0 || !edges.has(epochMinute + 1)) return;
    let minute = minutes.at(-1);
    if (minute?.start !== epochMinute * MINUTE) {
      minute = createEmptyMinute(epochMinute * MINUTE);
      minutes.push(minute);
    }
    minute.attempts += attempts + refused;
    minute.throttled += refused;
    minute.refused += refused;
    minute.hasLimiterWait ||= refused > 0 || cells.getSum(cell, "limiter_wait_us") > 0;
    minute.first_tries += getOfferedRequests(cells, cell);
    minute.demand_tokens += getOfferedTokens(cells, cell);
    if (!throttleClass) minute.admitted_tokens += cells.getSum(cell, "quota_tokens");
    else {
      minute.throttled += attempts;
      if (throttleClass === "billing" || throttleClass === "daily") minute.blocked += attempts;
      minute.classCounts = { class: throttleClass, count: attempts, next: minute.classCounts };
    }
  });
  return byPool;
}

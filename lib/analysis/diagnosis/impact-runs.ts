import type { Filter } from "#lib/model/index.ts";
import { countFinishedRequests, type GroupTimeline, readTimeline, type Store } from "#lib/query/index.ts";
import { calculateBinomialLowerBound, ceilTo, HOUR, MINUTE, type TimeRange } from "#lib/util/index.ts";
import { findSegments, MIN_EPISODE_COUNT } from "./runs.ts";

/** One pool's outcomes over a range. */
export interface ImpactTotals {
  attempts: number;
  throttled: number;
  /** Failed attempts that were not throttled. */
  errors: number;
  finished: number;
  impacted: number;
  delayed: number;
}

/** A run of minutes in which requests to a pool failed or waited, whatever the cause. */
export interface ImpactRun extends TimeRange, ImpactTotals {
  pool: string;
  ongoing: boolean;
}

const IMPACT_METRICS = ["impact_rate", "throttled", "error_rate"] as const;
const MIN_MINUTE_RATE = 0.02;
/** An hour with a lower rate holds less than three minutes at `MIN_MINUTE_RATE`. */
const MIN_HOUR_RATE = 0.001;
/** A run must rule out this background rate of failures, with this significance. */
const BACKGROUND_RATE = 0.005;
const SIGNIFICANCE = 0.01;

function getImpactTotals(group: GroupTimeline | undefined, from: number, to: number): ImpactTotals {
  const getValue = (metric: Parameters<GroupTimeline["getValue"]>[0]) => group?.getValue(metric, from, to) ?? 0;
  return {
    attempts: getValue("attempts"),
    throttled: getValue("throttled"),
    errors: Math.round(getValue("attempts") * getValue("error_rate")),
    impacted: getValue("impacted_requests"),
    delayed: getValue("delayed_requests"),
    finished: group ? countFinishedRequests(group.window.moveTo(from, to, 0)) : 0,
  };
}

const readPools = async (store: Store, edges: number[], filter: Filter, now: number) =>
  (await readTimeline(store, { metrics: IMPACT_METRICS, edges, group_by: ["pool"], filter }, now)).groups;

/** Returns each pool's totals over a range of whole minutes. */
export async function readImpactTotals(store: Store, { from, to }: TimeRange, filter: Filter, now: number) {
  const groups = await readPools(store, [from, to], filter, now);
  return new Map(groups.map((group) => [group.labels.pool ?? "", getImpactTotals(group, from, to)]));
}

/** Finds the runs within a range of whole minutes. Only hours with enough impact are read by minute. */
export async function findImpactRuns(
  store: Store,
  range: TimeRange,
  filter: Filter,
  now: number,
): Promise<ImpactRun[]> {
  const hourEdges = [range.from];
  for (let edge = ceilTo(range.from + 1, HOUR); edge < range.to; edge += HOUR) hourEdges.push(edge);
  const getHourEnd = (start: number) => Math.min(range.to, ceilTo(start + 1, HOUR));
  const pools = new Set<string>();
  const minutes = new Set<number>();
  for (const group of await readPools(store, [...hourEdges, range.to], filter, now)) {
    for (const start of group.window.starts) {
      if ((group.getValue("impact_rate", start, getHourEnd(start)) ?? 0) < MIN_HOUR_RATE) continue;
      pools.add(group.labels.pool ?? "");
      for (let minute = start; minute <= getHourEnd(start); minute += MINUTE) minutes.add(minute);
    }
  }
  if (pools.size === 0) return [];

  const edges = [...minutes].sort((a, b) => a - b);
  return (await readPools(store, edges, { ...filter, pool: [...pools] }, now)).flatMap((group) => {
    const steps = group.window.starts
      .filter((start) => minutes.has(start + MINUTE))
      .map((start) => ({ start, ...getImpactTotals(group, start, start + MINUTE) }));
    const isImpacted = ({ impacted, finished }: ImpactTotals) => impacted > 0 && impacted >= MIN_MINUTE_RATE * finished;
    return findSegments(steps, isImpacted, () => true, now - group.lag_ms).flatMap(({ from, to, ongoing }) => {
      const totals = getImpactTotals(group, from, to);
      // The run's ends are chosen to be impacted, so one request is discounted.
      const lowerBound = calculateBinomialLowerBound(totals.impacted - 1, totals.finished, SIGNIFICANCE);
      if (totals.impacted < MIN_EPISODE_COUNT || lowerBound <= BACKGROUND_RATE) return [];
      return { pool: group.labels.pool ?? "", from, to, ongoing, ...totals };
    });
  });
}

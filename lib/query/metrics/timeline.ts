import {
  type Dimension,
  type Filter,
  Grouping,
  type GroupLabels,
  getFilteredDimensions,
  type Measure,
  resolveMergedPool,
} from "#lib/model/index.ts";
import { findLowerBound, scanRollups, selectCube, toEpochMinute } from "#lib/storage/index.ts";
import { ceilTo, MINUTE } from "#lib/util/index.ts";
import type { HeadroomMetric, PoolHistory } from "../headroom/history.ts";
import { readHourlyHistories } from "../headroom/hourly-history.ts";
import { applyPoolAnomalies } from "../impact/pool-anomalies.ts";
import { reconcileRetries } from "../impact/retries.ts";
import type { Store } from "../store.ts";
import { isRollupMetric, METRIC_NAMES, METRICS, type Metric, type MetricName } from "./catalogue.ts";
import { readPoolUsage } from "./pool-usage.ts";
import { type QueueDepths, readQueueDepths } from "./queue-depth.ts";
import { checkDimensions, getRequiredMeasures, requiresBackfill, usesQueueSamples } from "./requirements.ts";
import { GroupSteps, MetricWindow } from "./window.ts";

export interface TimelineRequest {
  metrics: readonly MetricName[];
  /** Read besides those of `metrics`. */
  measures?: readonly Measure[];
  /** Ascending whole minutes, in epoch milliseconds. Windows begin and end on these; the fewer, the less is read. */
  edges: readonly number[];
  group_by: readonly Dimension[];
  filter: Filter;
}

/** A request with no final attempt counts as failed this long, plus the lag, after the end of its minute. */
const REQUEST_TIMEOUT_MS = 2 * MINUTE;
/** How far back to look for the pools whose lag a group shares. */
const POOL_LOOKBACK_MS = 15 * MINUTE;

/** Open requests of the minutes that begin before this have failed. */
const calculateFailureCutoff = (asOf: number, lag: number) => ceilTo(asOf - REQUEST_TIMEOUT_MS - lag, MINUTE) - MINUTE;

type MetricReader = (group: GroupTimeline, from: number, to: number, asOf: number) => number | null;

function createMetricReader(name: MetricName): MetricReader {
  const metric: Metric = METRICS[name];
  if (isRollupMetric(metric)) {
    const { formula } = metric;
    const readValue: MetricReader = (group, from, to, asOf) =>
      formula(group.window.moveTo(from, to, calculateFailureCutoff(asOf, group.lag_ms)));
    if (!requiresBackfill(name)) return readValue;
    return (group, from, to, asOf) => (group.isMeasured(from, to) ? readValue(group, from, to, asOf) : null);
  }
  if (metric.subject === "queue") return (group, from, to) => group.depths?.getMax(from, to) ?? null;
  return (group, from, to) => group.getHeadroom(name as HeadroomMetric, from, to, from, to);
}

/** Readers by metric, for hot loops and for callers that pass their own `asOf`. */
export const METRIC_READERS = Object.fromEntries(
  METRIC_NAMES.map((name) => [name, createMetricReader(name)]),
) as Record<MetricName, MetricReader>;

/** One group's data, from which any requested metric can be evaluated over any window. */
export class GroupTimeline {
  /** The highest lag of the pools that the group uses. */
  lag_ms = 0;
  /** The lag of the most punctual sender to those pools; negative if its clock is ahead. */
  punctual_lag_ms = 0;
  /** Steps that begin before this time lack the measures that an upgrade added. */
  measuredFrom = 0;
  depths: QueueDepths | undefined;
  pools: { history: PoolHistory; used: number[] }[] | undefined;
  readonly labels: GroupLabels;
  readonly window: MetricWindow;
  private readonly now: number;

  constructor(labels: GroupLabels, window: MetricWindow, now: number) {
    this.labels = labels;
    this.window = window;
    this.now = now;
  }

  /** Over the steps that begin in the range. `to` may lie inside a step: rates then divide by the time elapsed. */
  getValue(name: MetricName, from: number, to: number): number | null {
    return METRIC_READERS[name](this, from, to, this.now);
  }

  /** Whether every step in `[from, to)` that has data also has the measures that an upgrade added. */
  isMeasured(from: number, to: number): boolean {
    return from >= this.measuredFrom || !this.window.hasData(from, Math.min(to, this.measuredFrom));
  }

  /** The minimum headroom in `[from, to)` of the pools that the group used in `[usedFrom, usedTo)`. */
  getHeadroom(name: HeadroomMetric, from: number, to: number, usedFrom: number, usedTo: number): number | null {
    let lowest: number | null = null;
    for (const { history, used } of this.pools ?? []) {
      if (findLowerBound(used, usedFrom) === findLowerBound(used, usedTo)) continue;
      const headroom = history.getHeadroom(name, from, to);
      if (headroom !== null && (lowest === null || headroom < lowest)) lowest = headroom;
    }
    return lowest;
  }
}

/** Reads metrics once for all groups. Queries, alerts and backtests all go through here, so they agree. */
export async function readTimeline(
  store: Store,
  request: TimelineRequest,
  now: number,
): Promise<{ groups: GroupTimeline[] }> {
  const { metrics, group_by, filter } = request;
  const dimensions = [...group_by, ...getFilteredDimensions(filter)];
  checkDimensions(metrics, dimensions);
  const { merges } = await store.settings.getSnapshot();
  const lags = store.lag.current;
  const grouping = new Grouping(group_by, filter, merges);
  const cube = selectCube(dimensions);
  const measures = new Set([...getRequiredMeasures(metrics), ...(request.measures ?? [])]).add("attempts");
  const withSamples = metrics.some(usesQueueSamples);
  if (withSamples) measures.add("samples");

  const requestedEdges = request.edges.map(toEpochMinute);
  const [first = 0, last = 0] = [requestedEdges[0], requestedEdges.at(-1)];
  const failureCutoffs = measures.has("requests_open")
    ? [0, ...lags.pools.values()].map((lag) => toEpochMinute(calculateFailureCutoff(now, lag)))
    : [];
  const edges = [...new Set([...requestedEdges, ...failureCutoffs.filter((edge) => edge > first && edge < last)])].sort(
    (a, b) => a - b,
  );

  const lagByGroup: number[] = [];
  const punctualLagByGroup: number[] = [];
  const applyPoolLag = (group: number, pool: string | null) => {
    if (group < 0 || pool === null) return;
    lagByGroup[group] = Math.max(lagByGroup[group] ?? 0, lags.pools.get(pool) ?? 0);
    punctualLagByGroup[group] = Math.min(punctualLagByGroup[group] ?? Infinity, lags.punctualPools.get(pool) ?? 0);
  };
  // If the cube has no pool dimension, a maximum lag under a minute applies to all groups, which avoids a second scan.
  const cubeHasPools = cube.dimensions.has("pool");
  const needsPoolLookup = !cubeHasPools && (lags.max_ms >= MINUTE || lags.min_ms < 0);
  const recentEdges = [toEpochMinute(now - lags.max_ms - POOL_LOOKBACK_MS), toEpochMinute(now - lags.min_ms) + 1];
  const withHeadroom = metrics.some((name) => METRICS[name].subject === "pool");

  const [grid, depths, poolUsage, recentUsage] = await Promise.all([
    scanRollups(store, {
      cube,
      edges,
      measures: [...measures].sort(),
      filter: grouping.filter,
      getGroupIndex(series) {
        const group = series.kind === "queue" && !withSamples ? -1 : grouping.getGroupIndex(series);
        applyPoolLag(group, series.pool);
        return group;
      },
    }),
    metrics.includes("queue_depth") ? readQueueDepths(store, grouping, first, last) : [],
    withHeadroom ? readPoolUsage(store, grouping, dimensions, edges) : [],
    needsPoolLookup ? readPoolUsage(store, grouping, dimensions, recentEdges) : [],
  ]);
  recentUsage.forEach((usage, group) => {
    for (const pool of usage.keys()) applyPoolLag(group, pool);
  });

  const timelineGrid = { grid, grouping, dimensions, edges };
  await reconcileRetries(store, timelineGrid, now);
  await applyPoolAnomalies(store, timelineGrid, now);

  const pools = poolUsage.flatMap((usage) => [...usage.keys()].map((pool) => resolveMergedPool(pool, merges)));
  const histories = withHeadroom ? await readHourlyHistories(store, request.edges, new Set(pools)) : undefined;
  const steps = new GroupSteps(grid, grouping.labels.length);
  const groups: GroupTimeline[] = [];
  for (const [group, labels] of grouping.labels.entries()) {
    if (group_by.length > 0 && !steps.hasSteps(group)) continue;
    const timeline = new GroupTimeline(labels, new MetricWindow(steps, group), now);
    timeline.lag_ms = cubeHasPools || needsPoolLookup ? (lagByGroup[group] ?? 0) : lags.max_ms;
    timeline.punctual_lag_ms = punctualLagByGroup[group] ?? 0;
    timeline.measuredFrom = store.cutoffs.measuredFrom * MINUTE;
    timeline.depths = depths[group];
    timeline.pools = poolUsage[group]
      ?.entries()
      .flatMap(([pool, used]) => {
        const history = histories?.get(resolveMergedPool(pool, merges));
        return history ? [{ history, used }] : [];
      })
      .toArray();
    groups.push(timeline);
  }
  return { groups };
}

import { type GroupLabels, getFilteredDimensions, type Measure, roundUpLatency } from "#lib/model/index.ts";
import {
  alignEdges,
  countFinishedRequests,
  countImpactedRequests,
  METRIC_READERS,
  type MetricName,
  type MetricWindow,
  readTimeline,
  type Store,
} from "#lib/query/index.ts";
import { MINUTE } from "#lib/util/index.ts";
import type { Indicator, Objective } from "./types.ts";

export interface RequestCounts {
  bad: number;
  total: number;
  /** Good requests in the latency bin that holds the threshold, when the threshold is not that bin's upper edge. */
  uncertain?: number;
}

/** One group's indicator, which can be counted between any two of the edges that it was read with. */
export interface IndicatorTimeline {
  labels: GroupLabels;
  lagMs: number;
  countRequests(from: number, to: number, asOf?: number): RequestCounts;
}

interface IndicatorReader {
  /** The metric whose measures `countRequests` reads, besides `measures`. */
  metric: MetricName;
  measures?: Measure[];
  countRequests(window: MetricWindow): RequestCounts;
}

function createIndicatorReader(indicator: Indicator): IndicatorReader {
  switch (indicator.type) {
    case "availability":
      return {
        metric: "final_failure_rate",
        countRequests(window) {
          const bad = window.sum("requests_failed");
          return { bad, total: bad + window.sum("requests_succeeded") };
        },
      };
    case "impact":
      return {
        metric: "impact_rate",
        countRequests: (window) => ({ bad: countImpactedRequests(window), total: countFinishedRequests(window) }),
      };
    case "latency": {
      const measure = indicator.metric === "e2e_ms" ? "e2e_ceiling_ms" : "ttft_ceiling_ms";
      const threshold = roundUpLatency(indicator.threshold_ms);
      return {
        metric: "requests",
        measures: [measure],
        countRequests(window) {
          const bad = window.countAbove(measure, threshold);
          const uncertain =
            threshold > indicator.threshold_ms ? window.countAbove(measure, indicator.threshold_ms) - bad : 0;
          return { bad, total: window.countAbove(measure, -1), uncertain };
        },
      };
    }
  }
}

/** Reads the indicator of each group. `edges` in the result are those that the stored grain allows. */
export async function readIndicator(
  store: Store,
  { indicator, filter, group_by }: Pick<Objective, "indicator" | "filter" | "group_by">,
  requestedEdges: readonly number[],
  now: number,
): Promise<{ groups: IndicatorTimeline[]; edges: number[] }> {
  const { metric, measures, countRequests } = createIndicatorReader(indicator);
  // Rollups from before an upgrade lack the impact and latency measures, so those indicators start later.
  const earliest = indicator.type === "availability" ? 0 : store.cutoffs.measuredFrom * MINUTE;
  const sortedEdges = [...new Set(requestedEdges.map((edge) => Math.max(edge, earliest)))].sort((a, b) => a - b);
  const edges = await alignEdges(store, sortedEdges, [...group_by, ...getFilteredDimensions(filter)]);
  const { groups } = await readTimeline(store, { metrics: [metric], measures, edges, group_by, filter }, now);
  const alignStart = (time: number) =>
    time < store.cutoffs.retentionCutoff * MINUTE ? (edges.findLast((edge) => edge <= time) ?? time) : time;
  return {
    edges,
    groups: groups.map((group) => ({
      labels: group.labels,
      lagMs: group.lag_ms,
      countRequests(from, to, asOf = now) {
        // Moves `group.window`, and decides which of its open requests have failed by `asOf`.
        METRIC_READERS[metric](group, alignStart(Math.max(from, earliest)), to, asOf);
        return countRequests(group.window);
      },
    })),
  };
}

/** The share of bad requests as a multiple of the share that `target` allows. */
export const calculateBurnRate = ({ bad, total }: RequestCounts, target: number) =>
  total === 0 ? null : bad / calculateErrorBudget(total, target);

/** The bad requests that `target` allows. Rounding removes the floating-point error of 1 − 0.999. */
export const calculateErrorBudget = (total: number, target: number) => total * Number((1 - target).toPrecision(10));

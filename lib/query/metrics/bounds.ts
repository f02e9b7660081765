import { isRollupMetric, METRICS, type Metric, type MetricName } from "./catalogue.ts";
import type { QueryResponse } from "./query-schema.ts";
import { BOUND_MEASURES } from "./requirements.ts";
import type { GroupTimeline } from "./timeline.ts";

/** A group's figures count as exact if less than this share of its attempts, or of its failures, is uncertain. */
const MIN_UNCERTAIN_SHARE = 0.01;

/** Finds the `metrics` that are only a bound between `from` and `to`, and the indexes of the `groups` affected. */
export function findBounds(
  metrics: readonly MetricName[],
  groups: readonly GroupTimeline[],
  from: number,
  to: number,
): Pick<QueryResponse, "bounds" | "bounded_groups"> {
  const bounds: QueryResponse["bounds"] = {};
  const boundedGroups: QueryResponse["bounded_groups"] = {};
  for (const name of metrics) {
    const metric: Metric = METRICS[name];
    const bound = isRollupMetric(metric) ? metric.bound : undefined;
    if (!bound) continue;
    const { uncertain, total } = BOUND_MEASURES[bound];
    boundedGroups[bound] ??= groups.flatMap(({ window }, index) => {
      const totals = window.moveTo(from, to, 0);
      const uncertainCount = totals.sum(uncertain);
      return uncertainCount > 0 && uncertainCount >= MIN_UNCERTAIN_SHARE * totals.sum(total) ? index : [];
    });
    if (boundedGroups[bound].length > 0) bounds[name] = bound;
  }
  return { bounds, bounded_groups: boundedGroups };
}

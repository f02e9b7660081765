import { type Dimension, isAttemptDimension, type Measure } from "#lib/model/index.ts";
import { UserError } from "#lib/util/pure.ts";
import { isRollupMetric, METRIC_NAMES, METRICS, type Metric, type MetricName } from "./catalogue.ts";

/** What lib/query/impact reads to correct the stored counts of failed and delayed requests. */
const RETRY_COUNT_MEASURES = ["retryable_failures", "unlinked_retries"] as const;
const IMPACT_MEASURES = [
  "impact_failures",
  "inconclusive_failures",
  "retryable_long_waits",
  "retryable_refusals",
  "slow_calls",
] as const;

const usesImpactMeasures = (measures: readonly Measure[]) => measures.includes("requests_delayed");

/** Finds the measures that `metric` reads by running its formula, so that there is no separate list to maintain. */
function traceMeasures(metric: Metric): Measure[] {
  if (!isRollupMetric(metric)) return [];
  const measures: Measure[] = [];
  const recordMeasure = (measure: Measure) => measures.push(measure);
  metric.formula({ minutes: 1, sum: recordMeasure, highest: recordMeasure, percentile: recordMeasure });
  if (measures.includes("requests_failed")) recordMeasure("requests_open");
  if (usesImpactMeasures(measures)) measures.push(...IMPACT_MEASURES);
  if (measures.includes("requests_failed") || usesImpactMeasures(measures)) measures.push(...RETRY_COUNT_MEASURES);
  if (metric.bound) measures.push(...Object.values(BOUND_MEASURES[metric.bound]));
  return measures;
}

/** A metric's `bound` applies only where `uncertain` is a significant share of `total`. */
export const BOUND_MEASURES = {
  lower: { uncertain: "hiding_retries", total: "attempts" },
  upper: { uncertain: "unlinked_failures", total: "requests_failed" },
} as const;

const MEASURES_BY_METRIC = new Map(METRIC_NAMES.map((name) => [name, traceMeasures(METRICS[name])]));

export const getRequiredMeasures = (metrics: readonly MetricName[]) =>
  metrics.flatMap((name) => MEASURES_BY_METRIC.get(name) ?? []);

/** Rollups written by 0.2.0 lack these, so whatever is computed from them is unknown there. */
const BACKFILLED_MEASURES: readonly Measure[] = ["requests_delayed", "ttft_bins", "governed_attempts"];

export const requiresBackfill = (name: MetricName) =>
  getRequiredMeasures([name]).some((measure) => BACKFILLED_MEASURES.includes(measure));

export const usesQueueSamples = (name: MetricName) => name === "oldest_queue_age_ms" || name === "queue_depth";

/** Why a metric cannot be grouped or filtered by a dimension, or `null` if it can. */
export function getDimensionError(metric: MetricName, dimension: Dimension): string | null {
  if (dimension === "queue") {
    return usesQueueSamples(metric)
      ? null
      : `${metric} cannot be grouped or filtered by queue: only queue samples have that label.`;
  }
  const { subject } = METRICS[metric];
  if (!isAttemptDimension(dimension) || subject === "attempt" || subject === "queue") return null;
  return `${metric} cannot be grouped or filtered by ${dimension}: the label applies to one attempt, and the metric to a whole ${subject}.`;
}

export function checkDimensions(metrics: readonly MetricName[], dimensions: readonly Dimension[]): void {
  for (const metric of metrics) {
    for (const dimension of dimensions) {
      const message = getDimensionError(metric, dimension);
      if (message) throw new UserError(message);
    }
  }
}

import type { Condition } from "#lib/alerts/pure.ts";
import { buildPageLink } from "#lib/model/index.ts";
import { isLowValueWorse, METRICS, type MetricName, type QueryRow } from "#lib/query/pure.ts";
import type { Exploration } from "./use-exploration.ts";

/**
 * An initial threshold to tune by backtest: p95 of `steps`, p5 for success rates, or 0.1 for pool metrics. If no step
 * passes the percentile, as when it is 100%, the threshold is halfway to it, so that the charted steps would fire.
 */
function suggestCondition(metric: MetricName, steps: QueryRow[]): Condition {
  if (METRICS[metric].subject === "pool") return { metric, op: "<", value: 0.1 };
  const values = steps.flatMap((row) => row[metric] ?? []).sort((a, b) => a - b);
  const getPercentile = (share: number) => Number(values[Math.floor(values.length * share)]?.toPrecision(2) ?? 0);
  if (isLowValueWorse(metric)) {
    const threshold = values.length > 0 ? getPercentile(0.05) : 1;
    return {
      metric,
      op: "<",
      value: values.some((value) => value < threshold) ? threshold : Number(((1 + threshold) / 2).toPrecision(2)),
    };
  }
  const threshold = getPercentile(0.95);
  const baseline = METRICS[metric].unit === "factor" ? Math.min(1, threshold) : 0;
  return { metric, op: ">", value: values.some((value) => value > threshold) ? threshold : (baseline + threshold) / 2 };
}

/** The rule form, filled in from an exploration. Its window is the chart's step, so counts mean the same in both. */
export function buildDraftRuleLink(
  { query: { metrics, group_by, filter }, range }: Exploration,
  steps: QueryRow[],
): string {
  const conditions = metrics.map((metric) => suggestCondition(metric, steps));
  const rule = {
    group_by,
    filter,
    window: range.step,
    // The chart applies neither a minimum of attempts nor a pending period.
    min_attempts: 0,
    for: "0s",
    when: conditions.length === 1 ? conditions[0] : { all: conditions },
  };
  return buildPageLink("/alerts/rules/new", {}, { rule: JSON.stringify(rule) });
}

import { METRICS, type MetricName } from "./catalogue.ts";

/** Whether a low value of `metric` is the bad one. */
export const isLowValueWorse = (metric: MetricName) =>
  METRICS[metric].subject === "pool" || metric.includes("success_rate");

/** The `order_by` that sorts the worst or largest group first. */
export const getWorstFirstOrdering = (metric: MetricName) => (isLowValueWorse(metric) ? metric : `-${metric}`);

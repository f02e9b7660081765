import { formatValue } from "#lib/util/pure.ts";
import { METRICS, type MetricName } from "./catalogue.ts";

export const formatMetric = (metric: MetricName, value: number | null | undefined) =>
  formatValue(METRICS[metric].unit, value);

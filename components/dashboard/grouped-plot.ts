import { assignColors, getSeriesColor } from "#components/charts/colors.ts";
import { buildTimeAxis, getStepValues, groupRows } from "#components/charts/to-series.ts";
import type { ChartSeries, Plot } from "#components/charts/types.ts";
import type { MetricsResult } from "#components/data/use-metrics.ts";
import type { Dimension, ThrottleClass } from "#lib/model/index.ts";
import { METRICS, type MetricName, type QueryRow } from "#lib/query/pure.ts";
import { formatLabel } from "#lib/util/pure.ts";

/** The most groups that one chart can tell apart by colour. */
export const MAX_CHART_SERIES = 8;

const CLASS_COLORS: Record<ThrottleClass, string> = {
  tpm: getSeriesColor(0),
  rpm: getSeriesColor(1),
  capacity: getSeriesColor(2),
  burst: getSeriesColor(3),
  concurrency: getSeriesColor(4),
  acceleration: getSeriesColor(5),
  daily: getSeriesColor(6),
  oversize: getSeriesColor(7),
  billing: "var(--color-ink)",
  unknown: "var(--color-line-strong)",
};

interface PlotOptions {
  getDetailLink: (dimension: Dimension, value: string | null) => string | undefined;
  /** The same query over the previous period. */
  before?: MetricsResult;
  kind?: ChartSeries["kind"];
}

function buildGroupSeries(response: MetricsResult, metric: MetricName) {
  const { times } = buildTimeAxis(response, response.range);
  const getGroupName = (row: QueryRow) => response.query.group_by?.map((label) => formatLabel(row[label])).join(" · ");
  return [...groupRows(response.rows, getGroupName)]
    .map(([name, rows]) => ({ label: name || METRICS[metric].label, values: getStepValues(rows, metric, times), rows }))
    .sort((a, b) => a.label.localeCompare(b.label));
}

/** One previous-period series per line; a single total for stacked bars or an ungrouped query. */
function buildPreviousSeries(series: ChartSeries[], before: MetricsResult, metric: MetricName): ChartSeries[] {
  const previousSeries = buildGroupSeries(before, metric);
  const [first] = previousSeries;
  if (first && (series[0]?.kind === "bar" || !before.query.group_by?.length)) {
    const sumStep = (step: number) => previousSeries.reduce((sum, { values }) => sum + (values[step] ?? 0), 0);
    const values = first.values.map((value, step) => (previousSeries.length === 1 ? value : sumStep(step)));
    return [{ label: "Previous period", kind: "previous", values }];
  }
  return previousSeries.flatMap(({ label, values }) => {
    const currentSeries = series.find((candidate) => candidate.label === label);
    return currentSeries ? { label: `${label}, previous`, kind: "previous", color: currentSeries.color, values } : [];
  });
}

/** Builds a plot of `metric` with one series per group in `response`. */
export function buildGroupedPlot(
  response: MetricsResult,
  metric: MetricName,
  { getDetailLink, before, kind }: PlotOptions,
): Plot {
  const [first, second] = response.query.group_by ?? [];
  const singleDimension = second ? undefined : first;
  const groups = buildGroupSeries(response, metric);
  const colors = assignColors(first && singleDimension !== "throttle_class" ? groups.map(({ label }) => label) : []);
  const series = groups.map(
    ({ label, values, rows }): ChartSeries => ({
      label,
      values,
      kind,
      href: singleDimension && getDetailLink(singleDimension, rows[0]?.[singleDimension] ?? null),
      color: singleDimension === "throttle_class" ? CLASS_COLORS[label as ThrottleClass] : colors.get(label),
    }),
  );
  return {
    ...buildTimeAxis(response, response.range),
    unit: METRICS[metric].unit,
    bound: response.bounds[metric],
    isHeadroom: METRICS[metric].subject === "pool",
    span: METRICS[metric].subject === "pool" ? [0, 1] : undefined,
    series: before ? [...series, ...buildPreviousSeries(series, before, metric)] : series,
  };
}

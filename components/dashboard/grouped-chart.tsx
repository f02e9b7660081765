"use client";

import type { UseQueryResult } from "@tanstack/react-query";
import { useCallback } from "react";
import type { ChartSeries } from "#components/charts/types.ts";
import { type MetricsResult, useMetrics } from "#components/data/use-metrics.ts";
import type { Dimension, Filter } from "#lib/model/index.ts";
import { MAX_PANEL_SERIES, METRICS, type MetricName } from "#lib/query/pure.ts";
import { ChartCard } from "./chart-card.tsx";
import { buildGroupedPlot, MAX_CHART_SERIES } from "./grouped-plot.ts";
import { useLabelLink } from "./label-value.tsx";
import { useDashboard } from "./use-dashboard.ts";
import { usePreviousPeriod } from "./use-previous-period.ts";

interface QueryChartProps {
  title?: string;
  metric: MetricName;
  kind?: ChartSeries["kind"];
  empty?: string;
  height?: number;
}

/** One metric of a stepped query, a series to each group. */
export function QueryChart({
  query,
  metric,
  title = METRICS[metric].label,
  kind,
  ...card
}: QueryChartProps & { query: UseQueryResult<MetricsResult> }) {
  const getDetailLink = useLabelLink();
  const before = usePreviousPeriod(query.data);
  const plot = useCallback(
    (response: MetricsResult) => buildGroupedPlot(response, metric, { getDetailLink, before, kind }),
    [metric, getDetailLink, before, kind],
  );
  const { groups = 0, query: { limit = Infinity, group_by, filter } = {} } = query.data ?? {};
  const note = groups > limit && `top ${limit} of ${groups.toLocaleString("en-US")}`;
  return (
    <ChartCard
      {...card}
      title={title}
      meaning={METRICS[metric].meaning}
      note={note}
      query={query}
      plot={plot}
      legend
      panel={{
        metrics: [metric],
        group_by,
        filter,
        style: kind === "bar" ? "bar" : "line",
        limit: Math.min(limit, MAX_PANEL_SERIES),
      }}
    />
  );
}

interface GroupedChartProps extends QueryChartProps {
  by: Dimension;
  /** Overrides the same dimensions in the page's filter. */
  only?: Filter;
}

/** One metric for the largest groups of a label. */
export function GroupedChart({ by, only, ...chart }: GroupedChartProps) {
  const { range, filter } = useDashboard();
  const query = useMetrics(range, {
    metrics: [chart.metric],
    step: range.step,
    group_by: [by],
    filter: { ...filter, ...only },
    order_by: `-${chart.metric}`,
    limit: chart.kind === "bar" ? undefined : MAX_CHART_SERIES,
  });
  return <QueryChart {...chart} query={query} />;
}

export function ThrottleClassChart() {
  return (
    <GroupedChart
      title="429s by class"
      metric="throttled"
      by="throttle_class"
      kind="bar"
      only={{ throttle_class: { not: [null] } }}
      empty="Nothing was throttled in this range."
    />
  );
}

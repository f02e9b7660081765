"use client";

import { useCallback } from "react";
import { buildTimeAxis, getStepValues } from "#components/charts/to-series.ts";
import { type MetricsResult, useMetrics } from "#components/data/use-metrics.ts";
import { formatMetric, METRICS, type MetricName } from "#lib/query/pure.ts";
import { BoundsNote } from "./bounds-note.tsx";
import { ChartCard } from "./chart-card.tsx";
import { buildGroupedPlot } from "./grouped-plot.ts";
import { MetricValue, PreviousValue } from "./metric.tsx";
import { NoMatch } from "./no-match.tsx";
import { useDashboard } from "./use-dashboard.ts";
import { usePreviousPeriod } from "./use-previous-period.ts";

/** The metrics that together indicate whether throttling affects users. */
export const IMPACT_METRICS = [
  "throttle_rate",
  "oldest_queue_age_ms",
  "retry_amplification",
  "final_failure_rate",
] as const;

const EMPTY_MESSAGES: Partial<Record<MetricName, string>> = {
  oldest_queue_age_ms: "No queue data. Send queue_delay_ms or queue records.",
  cost_per_task: "No priced task. Add prices in Settings.",
  cost_usd: "Nothing priced. Add prices in Settings.",
};

/** Metrics by step and in total, and the same of the previous period when that is switched on. */
export function useTrends(metrics: readonly MetricName[], totalOnlyMetrics: readonly MetricName[] = []) {
  const { range, filter } = useDashboard();
  const steps = useMetrics(range, { metrics, filter, step: range.step });
  const totals = useMetrics(range, { metrics: ["attempts", ...metrics, ...totalOnlyMetrics], filter }).data;
  return { steps, totals, before: usePreviousPeriod(steps.data), totalsBefore: usePreviousPeriod(totals) };
}

export type Trends = ReturnType<typeof useTrends>;

/** The value in the newest step whose records have all arrived. */
function getLatestValue(response: MetricsResult, metric: MetricName) {
  const { times, to, provisionalFrom } = buildTimeAxis(response, response.range);
  return getStepValues(response.rows, metric, times).findLast((_, step) => (times[step + 1] ?? to) <= provisionalFrom);
}

function Headline({ metric, trends: { steps, totals, totalsBefore } }: { metric: MetricName; trends: Trends }) {
  const { last } = useDashboard();
  const latest = last && steps.data ? getLatestValue(steps.data, metric) : null;
  return (
    <p className="mb-2 flex h-8 items-baseline gap-2 tabular-nums">
      <span className="font-semibold text-2xl tracking-tight">
        {totals && <MetricValue metric={metric} value={totals.rows[0]?.[metric]} bounds={totals.bounds} />}
      </span>
      {totalsBefore && <PreviousValue>{formatMetric(metric, totalsBefore.rows[0]?.[metric])}</PreviousValue>}
      {latest != null && !totalsBefore && (
        <span className="ml-auto whitespace-nowrap text-muted text-xs max-sm:hidden">
          last {steps.data?.range.step}{" "}
          <span className="font-medium text-ink">
            <MetricValue metric={metric} value={latest} bounds={steps.data?.bounds} />
          </span>
        </span>
      )}
    </p>
  );
}

function MetricChart({ metric, trends }: { metric: MetricName; trends: Trends }) {
  const { steps, totals, before } = trends;
  const { getDetailLink } = useDashboard();
  const plot = useCallback(
    (response: MetricsResult) => buildGroupedPlot(response, metric, { getDetailLink, before, kind: "area" }),
    [metric, getDetailLink, before],
  );
  return (
    <ChartCard
      title={METRICS[metric].label}
      meaning={`${METRICS[metric].meaning} The large figure is for the whole range.`}
      headline={<Headline metric={metric} trends={trends} />}
      query={steps}
      panel={{ metrics: [metric], filter: steps.data?.query.filter }}
      plot={plot}
      height={104}
      legend={false}
      empty={totals?.rows[0]?.attempts ? EMPTY_MESSAGES[metric] : undefined}
    />
  );
}

export function MetricCharts({ metrics, trends }: { metrics: readonly MetricName[]; trends: Trends }) {
  return (
    <div className="grid grid-cols-2 gap-3 sm:gap-4 xl:grid-cols-4">
      {metrics.map((metric) => (
        <MetricChart key={metric} metric={metric} trends={trends} />
      ))}
    </div>
  );
}

/** Charts of `IMPACT_METRICS`, or an empty state if the range and filter match no records. */
export function ImpactCharts({ trends }: { trends: Trends }) {
  const totalsRow = trends.totals?.rows[0];
  if (trends.totals && !totalsRow?.attempts && totalsRow?.oldest_queue_age_ms == null) {
    return (
      <div className="panel">
        <NoMatch />
      </div>
    );
  }
  return (
    <>
      <MetricCharts metrics={IMPACT_METRICS} trends={trends} />
      <BoundsNote response={trends.totals} className="-mt-2" />
    </>
  );
}

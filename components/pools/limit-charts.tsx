"use client";

import type { UseQueryResult } from "@tanstack/react-query";
import { useCallback } from "react";
import { getSeriesColor } from "#components/charts/colors.ts";
import { buildTimeAxis, getStepValues } from "#components/charts/to-series.ts";
import type { ChartSeries, Plot } from "#components/charts/types.ts";
import { ChartCard } from "#components/dashboard/chart-card.tsx";
import { ThrottleClassChart } from "#components/dashboard/grouped-chart.tsx";
import type { Trends } from "#components/dashboard/metric-charts.tsx";
import { useDashboard } from "#components/dashboard/use-dashboard.ts";
import { usePreviousPeriodToggle } from "#components/dashboard/use-previous-period.ts";
import { useApi } from "#components/data/use-api.ts";
import { type MetricsResult, serializeRange } from "#components/data/use-metrics.ts";
import { getPreviousRange, type PageRange } from "#components/view/range.ts";
import { LIMIT_KINDS, type LimitKind } from "#lib/model/index.ts";
import type { PoolHistoryResponse } from "#lib/query/index.ts";
import { LIMIT_NAMES } from "#lib/query/pure.ts";
import { formatHeadroom } from "#lib/util/pure.ts";

export const TOKEN_METRICS = ["quota_tpm", "demand_tpm", "estimated_tpm", "tpm"] as const;
const TOKEN_NAMES = {
  quota_tpm: "Charged",
  demand_tpm: "Demand without retries",
  estimated_tpm: "Estimated",
  tpm: "Used",
};

function usePoolHistory(pool: string, range: PageRange, enabled = true) {
  const body = { pool, ...serializeRange(range), step: range.step, timezone: range.timeZone };
  return useApi<PoolHistoryResponse>("/api/v1/pools/history", { body, refresh: range.refresh, enabled });
}

/** The limit kinds to chart: every known one, plus RPM and at least one token limit. */
function getChartedLimitKinds(history?: PoolHistoryResponse): LimitKind[] {
  const knownKinds = LIMIT_KINDS.filter((kind) => history?.rows.some((row) => row[kind].limit));
  const splitsTokens = knownKinds.includes("input_tpm") || knownKinds.includes("output_tpm");
  return LIMIT_KINDS.filter((kind) => knownKinds.includes(kind) || kind === "rpm" || (kind === "tpm" && !splitsTokens));
}

interface LimitChartProps {
  kind: LimitKind;
  history: UseQueryResult<PoolHistoryResponse>;
  before?: PoolHistoryResponse;
  provisionalFrom?: string;
}

/** A panel cannot draw a limit, so it gets the headroom that includes the limit. */
function getHeadroomMetric(kind: LimitKind) {
  if (kind === "rpm" || kind === "concurrency") return `${kind}_headroom` as const;
  return kind.endsWith("tpm") ? "tpm_headroom" : "daily_headroom";
}

function LimitChart({ kind, history, before, provisionalFrom }: LimitChartProps) {
  const { filter } = useDashboard();
  const plot = useCallback(
    ({ rows, to }: PoolHistoryResponse): Plot => {
      const maskFutureValue = (value: number | null, step: number) =>
        Date.parse(rows[step]?.ts ?? "") > Date.now() ? null : value;
      const series: ChartSeries[] = [
        { label: "Charged", kind: "area", values: rows.map((row) => row[kind].charged).map(maskFutureValue) },
      ];
      const limits = rows.map((row) => row[kind].limit?.value ?? null);
      if (limits.some((limit) => limit !== null))
        series.push({ label: "Limit", kind: "limit", color: "var(--color-ink)", values: limits });
      if (before)
        series.push({
          label: "Previous period",
          kind: "previous",
          values: before.rows.map((row) => row[kind].charged),
        });
      return {
        times: rows.map(({ ts }) => Date.parse(ts)),
        to: Date.parse(to),
        provisionalFrom: provisionalFrom ? Date.parse(provisionalFrom) : undefined,
        unit: "per_minute",
        series,
      };
    },
    [kind, before, provisionalFrom],
  );
  const lowest = Math.min(...(history.data?.rows ?? []).map((row) => row[kind].headroom ?? Infinity));
  const note = lowest < Infinity && (
    <>
      worst minute <span className="font-medium text-ink">{formatHeadroom(lowest)}</span>
    </>
  );
  return (
    <ChartCard
      title={`${LIMIT_NAMES[kind]} against the limit`}
      meaning="What the provider charged to the whole pool in the worst minute of each step, whatever the page's filters. Headroom can be lower than the chart suggests where response headers report less left."
      note={note}
      query={history}
      panel={{
        title: `${LIMIT_NAMES[kind]} headroom`,
        metrics: [getHeadroomMetric(kind)],
        group_by: ["pool"],
        filter: { pool: filter.pool },
      }}
      plot={plot}
      legend
    />
  );
}

function buildTokensPlot(response: MetricsResult): Plot {
  const axis = buildTimeAxis(response, response.range);
  const series = TOKEN_METRICS.map((metric, index) => ({
    label: TOKEN_NAMES[metric],
    color: getSeriesColor(index),
    values: getStepValues(response.rows, metric, axis.times),
  }));
  // Senders that give no estimates have none; that is not an estimate of zero.
  return {
    ...axis,
    unit: "tokens_per_minute",
    series: series.filter(({ label, values }) => label !== TOKEN_NAMES.estimated_tpm || values.some(Boolean)),
  };
}

export function TokensChart({ trends }: { trends: Trends }) {
  return (
    <ChartCard
      title="Tokens a minute"
      meaning="Used is input plus output. Estimated is what senders reserved. Charged is what the provider counted against the limit, by its own rule. Demand is what first attempts requested."
      query={trends.steps}
      panel={{ metrics: [...TOKEN_METRICS], filter: trends.steps.data?.query.filter }}
      plot={buildTokensPlot}
      legend
    />
  );
}

export function LimitCharts({ pool, trends }: { pool: string; trends: Trends }) {
  const { range } = useDashboard();
  const [compared] = usePreviousPeriodToggle();
  const history = usePoolHistory(pool, range);
  const before = usePoolHistory(pool, getPreviousRange(range), compared).data;
  return (
    <div className="grid gap-4 lg:grid-cols-2 lg:*:last:odd:col-span-2">
      {getChartedLimitKinds(history.data).map((kind) => (
        <LimitChart
          key={kind}
          kind={kind}
          history={history}
          before={compared ? before : undefined}
          provisionalFrom={trends.steps.data?.provisional_from}
        />
      ))}
      <ThrottleClassChart />
      <TokensChart trends={trends} />
    </div>
  );
}

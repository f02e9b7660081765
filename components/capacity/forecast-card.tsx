"use client";

import { useMemo, useState } from "react";
import { getSeriesColor } from "#components/charts/colors.ts";
import { TimeChart } from "#components/charts/time-chart.tsx";
import type { ChartSeries } from "#components/charts/types.ts";
import { AddToDashboard } from "#components/controls/add-to-dashboard.tsx";
import { Card, Stat, Stats } from "#components/ui/card.tsx";
import { CodeBlock } from "#components/ui/code-block.tsx";
import { Segmented } from "#components/ui/tabs.tsx";
import type { LimitForecast, PoolForecast } from "#lib/analysis/index.ts";
import { LIMIT_NAMES, METRICS } from "#lib/query/pure.ts";
import { DAY, formatNumber, formatPercent, formatValue } from "#lib/util/pure.ts";
import { describeCrossing, describeCrossingRange, formatGrowth } from "./forecast-text.tsx";

function buildPlot({ days: allDays, limit }: LimitForecast) {
  const days = allDays.slice(0, allDays.findLastIndex(({ peak, trend }) => (peak ?? trend) !== null) + 1);
  const times = days.map(({ ts }) => Date.parse(ts));
  const series: ChartSeries[] = [
    { label: "Daily peak demand", kind: "bar", color: getSeriesColor(0), values: days.map(({ peak }) => peak) },
    { label: "Trend", color: getSeriesColor(1), values: days.map(({ trend }) => trend) },
    { label: "Limit", kind: "limit", values: days.map(() => limit) },
  ];
  return {
    times,
    to: (times.at(-1) ?? 0) + DAY,
    series: series.filter(({ values }) => values.some((value) => value !== null)),
  };
}

export function ForecastCard({ forecast: { pool, limits, request_text } }: { forecast: PoolForecast }) {
  const [kind, setKind] = useState(limits[0].kind);
  const forecast = limits.find((candidate) => candidate.kind === kind) ?? limits[0];
  const { limit, peak_demand, utilisation, recommended_limit } = forecast;
  const plot = useMemo(() => buildPlot(forecast), [forecast]);
  const metric = ["rpm", "rpd", "concurrency"].includes(forecast.kind) ? "demand_rpm" : "demand_tpm";
  const options = limits.map((option) => ({ value: option.kind, label: LIMIT_NAMES[option.kind] }));
  return (
    <Card
      title="Forecast"
      description="Each day's peak demand without retries, over the last 28 days."
      actions={
        <>
          {limits.length > 1 && <Segmented label="Limit" options={options} value={forecast.kind} onChange={setKind} />}
          <AddToDashboard
            panel={{
              type: "timeseries",
              title: `${METRICS[metric].label}: ${pool}`,
              metrics: [metric],
              filter: { pool: [pool] },
            }}
          />
        </>
      }
    >
      <div className="grid gap-4">
        <Stats>
          <Stat
            label="Peak demand this week"
            value={formatNumber(peak_demand)}
            note={utilisation !== null && `${formatPercent(utilisation)} of ${formatValue("count", limit)}`}
          />
          <Stat label="Weekly growth" value={formatGrowth(forecast)} />
          <Stat label="Reaches the limit" value={describeCrossing(forecast)} note={describeCrossingRange(forecast)} />
          <Stat
            label="Limit to request"
            value={formatValue("count", recommended_limit)}
            note={recommended_limit === null ? "No increase is forecast" : LIMIT_NAMES[forecast.kind]}
          />
        </Stats>
        <TimeChart label="Daily peak demand and its trend" unit="count" height={220} {...plot} />
        {request_text && (
          <div className="grid gap-2">
            <h3 className="font-medium text-xs">For the provider's quota request form</h3>
            <CodeBlock code={request_text} />
          </div>
        )}
      </div>
    </Card>
  );
}

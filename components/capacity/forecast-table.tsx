"use client";

import { getHeadroomTone } from "#components/pools/status.ts";
import { Card } from "#components/ui/card.tsx";
import { Link } from "#components/ui/link.tsx";
import { Meter } from "#components/ui/meter.tsx";
import { EmptyState } from "#components/ui/states.tsx";
import { type Column, Table } from "#components/ui/table.tsx";
import type { PoolForecast } from "#lib/analysis/index.ts";
import { buildPageLink } from "#lib/model/index.ts";
import { LIMIT_NAMES } from "#lib/query/pure.ts";
import { formatNumber, formatPercent, formatValue, UNKNOWN } from "#lib/util/pure.ts";
import { CrossingBadge, describeCrossingRange, formatGrowth } from "./forecast-text.tsx";

const COLUMNS: Column<PoolForecast>[] = [
  {
    key: "pool",
    header: "Pool",
    className: "wrap-anywhere min-w-44 font-medium",
    cell: ({ pool }) => <Link href={buildPageLink("/capacity", {}, { pool })}>{pool}</Link>,
  },
  {
    key: "limit",
    header: "Binding limit",
    hint: "The limit that demand reaches first or, without a trend, the one that it is closest to.",
    numeric: true,
    secondary: true,
    cell: ({ limits: [{ kind, limit }] }) => (
      <>
        <span className="text-muted">{LIMIT_NAMES[kind]}</span> {formatValue("count", limit)}
      </>
    ),
  },
  {
    key: "peak",
    header: "Peak demand",
    hint: "The busiest minute of the last week, without retries. For a daily limit, the busiest day.",
    numeric: true,
    secondary: true,
    cell: ({ limits: [{ peak_demand }] }) => formatNumber(peak_demand),
  },
  {
    key: "utilisation",
    header: "Of limit",
    secondary: true,
    numeric: true,
    cell: ({ limits: [{ utilisation }] }) =>
      utilisation === null ? (
        UNKNOWN
      ) : (
        <span className="flex items-center justify-end gap-2">
          {formatPercent(utilisation)}
          <Meter share={utilisation} tone={getHeadroomTone(1 - utilisation)} className="w-14 max-xl:hidden" />
        </span>
      ),
  },
  {
    key: "growth",
    header: "Weekly growth",
    numeric: true,
    secondary: true,
    cell: ({ limits }) => formatGrowth(limits[0]),
  },
  {
    key: "crossing",
    header: "Reaches the limit",
    hint: "The expected first day at the limit, and the range that holds 80% of the simulated outcomes.",
    cell: ({ limits: [forecast] }) => (
      <span className="flex flex-wrap items-center gap-x-2">
        <CrossingBadge forecast={forecast} />
        <span className="text-muted text-xs">{describeCrossingRange(forecast)}</span>
      </span>
    ),
  },
  {
    key: "request",
    header: "Limit to request",
    hint: "Keeps the peak demand expected in 90 days at 80% of the limit.",
    numeric: true,
    secondary: true,
    cell: ({ limits: [{ recommended_limit }] }) => formatValue("count", recommended_limit),
  },
];

export function ForecastTable({ pools }: { pools: PoolForecast[] }) {
  return (
    <Card title="Quota forecast" description="From each day's peak demand over the last 28 days, worst first." flush>
      <Table
        label="Quota forecast"
        columns={COLUMNS}
        rows={pools}
        rowKey={({ pool }) => pool}
        empty={<EmptyState title="No pool had traffic in the last 28 days" />}
      />
    </Card>
  );
}

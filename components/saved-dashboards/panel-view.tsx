"use client";

import type { UseQueryResult } from "@tanstack/react-query";
import clsx from "clsx";
import type { ReactNode } from "react";
import { getEmptyValue } from "#components/charts/to-series.ts";
import { getRowBounds, MetricValue } from "#components/dashboard/metric.tsx";
import { OverflowNotes } from "#components/labels/overflow-notes.tsx";
import { HeadroomBar } from "#components/pools/headroom-bar.tsx";
import { getPoolStatus } from "#components/pools/status.ts";
import { describeGroup, formatTarget } from "#components/slos/describe.ts";
import { createStatusColumns } from "#components/slos/status-columns.tsx";
import { Badge } from "#components/ui/badge.tsx";
import { Link } from "#components/ui/link.tsx";
import { EmptyState, ErrorState, Skeleton } from "#components/ui/states.tsx";
import { type Column, Table } from "#components/ui/table.tsx";
import { formatDimension } from "#components/view/dimensions.ts";
import type { MetricsPanelData, PanelData, PoolHeadroom, SloStatusRow } from "#lib/analysis/index.ts";
import type { Dimension } from "#lib/model/index.ts";
import type { QueryWarning } from "#lib/query/index.ts";
import { LIMIT_NAMES, METRICS, type QueryRow } from "#lib/query/pure.ts";
import { formatLabel } from "#lib/util/pure.ts";
import { PanelChart, type PanelInteractions } from "./panel-chart.tsx";

const NO_TRAFFIC = <EmptyState title="No matching traffic" />;

function renderLabel({ getDetailLink }: PanelInteractions, dimension: Dimension, value: string | null = null) {
  const href = getDetailLink?.(dimension, value);
  const text = formatLabel(value);
  return (
    <span title={text} className="block max-w-48 truncate font-medium sm:max-w-64">
      {href ? <Link href={href}>{text}</Link> : text}
    </span>
  );
}

function StatValues({ data: { metrics, rows, bounds } }: { data: MetricsPanelData }) {
  return (
    <dl className="flex flex-wrap gap-x-8 gap-y-1 px-4">
      {metrics.map((metric) => (
        <div key={metric}>
          <dt className={metrics.length > 1 ? "text-muted text-xs" : "sr-only"}>{METRICS[metric].label}</dt>
          <dd className="font-semibold text-3xl tabular-nums tracking-tight">
            <MetricValue metric={metric} value={rows[0] ? rows[0][metric] : getEmptyValue(metric)} bounds={bounds} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

function MetricsTable({
  title,
  data,
  interactions,
}: {
  title: string;
  data: MetricsPanelData;
  interactions: PanelInteractions;
}) {
  const columns: Column<QueryRow>[] = [
    ...data.group_by.map((dimension) => ({
      key: dimension,
      header: formatDimension(dimension),
      cell: (row: QueryRow) => renderLabel(interactions, dimension, row[dimension]),
    })),
    ...data.metrics.map((metric) => ({
      key: metric,
      header: METRICS[metric].label,
      hint: METRICS[metric].meaning,
      numeric: true,
      cell: (row: QueryRow) => <MetricValue metric={metric} value={row[metric]} bounds={getRowBounds(data, row)} />,
    })),
  ];
  return <Table label={title} columns={columns} rows={data.rows} rowKey={(_, index) => index} empty={NO_TRAFFIC} />;
}

function HeadroomTable({
  title,
  pools,
  interactions,
}: {
  title: string;
  pools: PoolHeadroom[];
  interactions: PanelInteractions;
}) {
  const renderStatus = (pool: PoolHeadroom) => {
    const status = getPoolStatus(pool);
    if (status) return <Badge tone={status.tone}>{status.label}</Badge>;
    return (
      <span className="whitespace-nowrap text-muted text-xs">
        {pool.kind ? LIMIT_NAMES[pool.kind] : "No known limit"}
      </span>
    );
  };
  const columns: Column<PoolHeadroom>[] = [
    { key: "pool", header: "Pool", cell: ({ pool }) => renderLabel(interactions, "pool", pool) },
    {
      key: "headroom",
      header: "Headroom now",
      cell: (pool) => <HeadroomBar {...pool} className="w-16 max-sm:hidden" />,
    },
    { key: "status", header: "Limit", secondary: true, cell: renderStatus },
  ];
  return <Table label={title} columns={columns} rows={pools} rowKey={({ pool }) => pool} empty={NO_TRAFFIC} />;
}

const SLO_COLUMNS: Column<SloStatusRow>[] = [
  {
    key: "group",
    header: "Group",
    className: "wrap-anywhere font-medium",
    cell: ({ labels }) => describeGroup(labels) || "All",
  },
  ...createStatusColumns<SloStatusRow>((row) => row).filter(({ key }) => key !== "total"),
];

function PanelContent({
  title,
  data,
  interactions,
}: {
  title: string;
  data: PanelData;
  interactions: PanelInteractions;
}) {
  if (data.type === "headroom") return <HeadroomTable title={title} pools={data.pools} interactions={interactions} />;
  if (data.type === "slo")
    return (
      <Table label={title} columns={SLO_COLUMNS} rows={data.rows} rowKey={(_, index) => index} empty={NO_TRAFFIC} />
    );
  return (
    <>
      {data.type === "stat" && <StatValues data={data} />}
      {data.type === "table" && <MetricsTable title={title} data={data} interactions={interactions} />}
      {data.type === "timeseries" &&
        (data.rows.length > 0 ? <PanelChart title={title} data={data} {...interactions} /> : NO_TRAFFIC)}
      {data.type !== "timeseries" && <OverflowNotes warnings={data.warnings} />}
    </>
  );
}

const WARNING_SUMMARIES: Record<QueryWarning["code"], string> = {
  range_moved: "range adjusted",
  threshold_moved: "threshold rounded up",
  overflow_group: "affected by (other)",
  overflow_filter: "affected by (other)",
};

function describePanelData(data: PanelData): string {
  const shownCount =
    data.type === "headroom" ? data.pools.length : data.type === "slo" ? data.rows.length : data.shown_groups;
  return [
    data.type === "slo" &&
      `target ${formatTarget(data.target)} ${data.window === "month" ? "this month" : `over ${data.window}`}`,
    shownCount < data.groups && `${shownCount} of ${data.groups.toLocaleString("en-US")}`,
    ...new Set(getWarnings(data).map(({ code }) => WARNING_SUMMARIES[code])),
  ]
    .filter(Boolean)
    .join(" · ");
}

const getWarnings = (data: PanelData) => ("warnings" in data ? data.warnings : []);

interface PanelViewProps {
  title: string;
  query: UseQueryResult<PanelData>;
  interactions?: PanelInteractions;
  actions?: ReactNode;
}

export function PanelView({ title, query, interactions = {}, actions }: PanelViewProps) {
  const { data, error } = query;
  return (
    <section aria-label={title} className="panel flex h-full min-w-0 flex-col">
      <header className="flex h-10 shrink-0 items-center gap-2 px-4 pt-1">
        <h2 title={title} className="min-w-0 grow truncate font-semibold">
          {title}
        </h2>
        {data && (
          <p
            title={
              getWarnings(data)
                .map(({ message }) => message)
                .join(" ") || undefined
            }
            className="truncate text-muted text-xs"
          >
            {describePanelData(data)}
          </p>
        )}
        {actions}
      </header>
      <div
        tabIndex={data?.type === "stat" ? 0 : undefined}
        className={clsx(
          "min-h-0 grow rounded-b-xl",
          data?.type !== "timeseries" && "overflow-y-auto",
          data && error && "opacity-60",
        )}
      >
        {data && <PanelContent title={title} data={data} interactions={interactions} />}
        {!data && (error ? <ErrorState error={error} retry={query.refetch} /> : <Skeleton height={56} />)}
      </div>
    </section>
  );
}

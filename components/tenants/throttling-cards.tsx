"use client";

import { useLabelValue } from "#components/dashboard/label-value.tsx";
import { useMetricColumn } from "#components/dashboard/metric.tsx";
import { useDashboard } from "#components/dashboard/use-dashboard.ts";
import { useEpisodes } from "#components/dashboard/use-incidents.ts";
import { useMetrics } from "#components/data/use-metrics.ts";
import { getEpisodeView } from "#components/episodes/episodes.tsx";
import { Card } from "#components/ui/card.tsx";
import { Link } from "#components/ui/link.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import { type Column, Table } from "#components/ui/table.tsx";
import { buildPoolLink } from "#lib/model/index.ts";
import type { QueryRow } from "#lib/query/pure.ts";
import { formatPercent } from "#lib/util/pure.ts";
import { findTopContributors, type TenantContribution } from "./top-contributors.ts";

const MAX_VISIBLE_TENANTS = 5;

export function TopContributorsCard() {
  const renderLabelValue = useLabelValue();
  const { query, episodes } = useEpisodes();
  const columns: Column<TenantContribution>[] = [
    {
      key: "tenant",
      header: "Tenant",
      className: "font-medium",
      cell: ({ tenant }) => renderLabelValue("tenant", tenant),
    },
    {
      key: "episode",
      header: "Worst episode",
      secondary: true,
      cell: ({ worst: { episode } }) => (
        <Link href={buildPoolLink(episode.pool, getEpisodeView(episode))} title={episode.pool}>
          {episode.title}
        </Link>
      ),
    },
    {
      key: "share",
      header: "Share of demand",
      hint: "The tenant's share of the pool's demand before and during that episode.",
      numeric: true,
      cell: ({ worst: { before, during } }) => (
        <>
          {before !== null && <span className="text-muted">{formatPercent(before)} → </span>}
          {formatPercent(during)}
        </>
      ),
    },
    { key: "episodes", header: "Episodes", numeric: true, secondary: true, cell: ({ episodes }) => episodes },
  ];
  const empty = (
    <EmptyState title="No tenant stands out">
      {episodes.length
        ? "No tenant's growth explains the episodes in this range."
        : "No pool had a throttling episode in this range."}
    </EmptyState>
  );
  return (
    <Card title="Causing throttling" description="They added the most load as a pool was throttled." flush>
      <QueryBoundary query={query} height={140}>
        {() => (
          <Table
            label="Tenants causing throttling"
            columns={columns}
            rows={findTopContributors(episodes).slice(0, MAX_VISIBLE_TENANTS)}
            rowKey={({ tenant }) => tenant}
            empty={empty}
          />
        )}
      </QueryBoundary>
    </Card>
  );
}

export function ThrottledTenantsCard() {
  const { range, filter } = useDashboard();
  const contributors = new Set(findTopContributors(useEpisodes().episodes).map(({ tenant }) => tenant));
  const isContributor = ({ tenant }: QueryRow) => Number(contributors.has(tenant ?? ""));
  const renderLabelValue = useLabelValue();
  const query = useMetrics(range, {
    metrics: ["throttled", "throttle_rate", "failed_requests"],
    group_by: ["tenant"],
    filter,
    order_by: "-throttled",
    limit: MAX_VISIBLE_TENANTS + contributors.size,
  });
  const createMetricColumn = useMetricColumn(query.data);
  const columns: Column<QueryRow>[] = [
    {
      key: "tenant",
      header: "Tenant",
      className: "font-medium",
      cell: ({ tenant }) => renderLabelValue("tenant", tenant),
    },
    createMetricColumn("throttled"),
    createMetricColumn("throttle_rate", { secondary: true }),
    createMetricColumn("failed_requests", { header: "Failed" }),
  ];
  const empty = <EmptyState title="Nobody was throttled">No attempt in this range was refused for a limit.</EmptyState>;
  return (
    <Card
      title="Suffering throttling"
      description="They had the most attempts refused. Tenants that caused an episode come last."
      flush
    >
      <QueryBoundary query={query} height={140}>
        {({ rows }) => (
          <Table
            label="Tenants suffering throttling"
            columns={columns}
            rows={rows
              .filter(({ throttled }) => throttled)
              .sort((a, b) => isContributor(a) - isContributor(b))
              .slice(0, MAX_VISIBLE_TENANTS)}
            rowKey={({ tenant }) => tenant ?? ""}
            empty={empty}
          />
        )}
      </QueryBoundary>
    </Card>
  );
}

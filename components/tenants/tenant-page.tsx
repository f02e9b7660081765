"use client";

import { useHasAllTenantAccess } from "#components/access/use-current-user.ts";
import { BelowTheFold } from "#components/dashboard/below-the-fold.tsx";
import { ConsumersCard } from "#components/dashboard/consumers.tsx";
import { Dashboard } from "#components/dashboard/dashboard.tsx";
import { FiringAlerts } from "#components/dashboard/firing-alerts.tsx";
import { FreshnessIndicator } from "#components/dashboard/freshness.tsx";
import { GroupedChart, ThrottleClassChart } from "#components/dashboard/grouped-chart.tsx";
import { useLabelValue } from "#components/dashboard/label-value.tsx";
import { MetricValue, useMetricColumn } from "#components/dashboard/metric.tsx";
import { IMPACT_METRICS, ImpactCharts, MetricCharts, useTrends } from "#components/dashboard/metric-charts.tsx";
import { NoMatch } from "#components/dashboard/no-match.tsx";
import { usePoolShares } from "#components/dashboard/pool-shares.tsx";
import { RequestsButton } from "#components/dashboard/requests-button.tsx";
import { useDashboard } from "#components/dashboard/use-dashboard.ts";
import { useMetrics } from "#components/data/use-metrics.ts";
import { EpisodesCard } from "#components/episodes/episodes.tsx";
import { getLowestHeadroom } from "#components/pools/status.ts";
import { OverrideDialog } from "#components/quota/override-dialog.tsx";
import { OverridesCard } from "#components/quota/overrides-card.tsx";
import { Card } from "#components/ui/card.tsx";
import { ShareCell } from "#components/ui/share-cell.tsx";
import { QueryBoundary } from "#components/ui/states.tsx";
import { type Column, Table } from "#components/ui/table.tsx";
import { usePathLabel } from "#components/view/use-path-label.ts";
import { useRange } from "#components/view/use-range.ts";
import { buildPageLink } from "#lib/model/index.ts";
import type { QueryRow } from "#lib/query/pure.ts";
import { formatLabel } from "#lib/util/pure.ts";
import { TenantAttributes } from "./attributes.tsx";

const USAGE_METRICS = ["requests", "e2e_p95_ms", "cost_usd", "cost_per_task"] as const;
const METRICS = [...IMPACT_METRICS, ...USAGE_METRICS];

export function TenantPage() {
  const tenant = usePathLabel();
  const { view, range } = useRange();
  const parent = { href: buildPageLink("/tenants", view), label: "Tenants" };
  return (
    <Dashboard
      key={tenant}
      title={formatLabel(tenant)}
      about={["tenant", tenant]}
      parent={parent}
      status={<FreshnessIndicator />}
      actions={
        <>
          <RequestsButton />
          <OverrideDialog filter={{ ...view.filter, tenant: [tenant] }} range={range} />
        </>
      }
    >
      <Panels tenant={tenant} />
    </Dashboard>
  );
}

function Panels({ tenant }: { tenant: string | null }) {
  const trends = useTrends(METRICS);
  return (
    <>
      {tenant !== null && <TenantAttributes tenant={tenant} />}
      <OverridesCard filter={{ tenant: [tenant] }} />
      <ImpactCharts trends={trends} />
      <EpisodesCard expanded />
      <TenantPools tenant={tenant} />
      <div className="grid gap-4 lg:grid-cols-2">
        <GroupedChart title="Charged TPM" metric="quota_tpm" by="pool" />
        <ThrottleClassChart />
      </div>
      <BelowTheFold>
        <FiringAlerts />
        <MetricCharts metrics={USAGE_METRICS} trends={trends} />
        <ConsumersCard title="What it runs" />
      </BelowTheFold>
    </>
  );
}

function TenantPools({ tenant }: { tenant: string | null }) {
  const { range, filter } = useDashboard();
  const renderLabelValue = useLabelValue();
  const hasAllTenantAccess = useHasAllTenantAccess();
  const shares = usePoolShares([tenant]);
  const query = useMetrics(range, {
    metrics: [
      "quota_tokens",
      "attempts",
      "throttle_rate",
      "failed_requests",
      "cost_usd",
      "rpm_headroom",
      "tpm_headroom",
    ],
    group_by: ["pool"],
    filter,
    order_by: "-quota_tokens",
  });
  const createMetricColumn = useMetricColumn(query.data);
  const columns: Column<QueryRow>[] = [
    { key: "pool", header: "Pool", className: "font-medium", cell: ({ pool }) => renderLabelValue("pool", pool) },
    {
      key: "share",
      header: "Share of pool",
      hint: "This tenant's share of the tokens charged to the pool.",
      numeric: true,
      cell: (row) => <ShareCell part={shares.find(({ pool }) => pool === row.pool)?.share} whole={1} />,
    },
    {
      key: "headroom",
      header: "Lowest headroom",
      hint: "RPM or TPM headroom of the whole pool, in the worst minute of the range.",
      numeric: true,
      secondary: true,
      cell: (row) => <MetricValue metric="tpm_headroom" value={getLowestHeadroom(row)} />,
    },
    ...(["attempts", "throttle_rate", "failed_requests", "cost_usd"] as const).map((metric) =>
      createMetricColumn(metric, { secondary: true, sortable: false }),
    ),
  ];
  return (
    <Card title="Pools it uses" flush>
      <QueryBoundary query={query}>
        {({ rows }) => (
          <Table
            label="Pools"
            columns={columns.filter(({ key }) => hasAllTenantAccess || key !== "share")}
            rows={rows}
            rowKey={({ pool }) => pool ?? ""}
            empty={<NoMatch what="pools" />}
          />
        )}
      </QueryBoundary>
    </Card>
  );
}

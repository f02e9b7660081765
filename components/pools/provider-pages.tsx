"use client";

import { BelowTheFold } from "#components/dashboard/below-the-fold.tsx";
import { ConsumersCard } from "#components/dashboard/consumers.tsx";
import { Dashboard } from "#components/dashboard/dashboard.tsx";
import { FiringAlerts } from "#components/dashboard/firing-alerts.tsx";
import { FreshnessIndicator } from "#components/dashboard/freshness.tsx";
import { GroupTable } from "#components/dashboard/group-table.tsx";
import { GroupedChart, ThrottleClassChart } from "#components/dashboard/grouped-chart.tsx";
import { IMPACT_METRICS, ImpactCharts, useTrends } from "#components/dashboard/metric-charts.tsx";
import { RequestsButton } from "#components/dashboard/requests-button.tsx";
import { ShareIncreasesCard } from "#components/dashboard/share-increases-card.tsx";
import { EpisodesCard } from "#components/episodes/episodes.tsx";
import { Card } from "#components/ui/card.tsx";
import { usePathLabel } from "#components/view/use-path-label.ts";
import { useRange } from "#components/view/use-range.ts";
import { buildPageLink } from "#lib/model/index.ts";
import { HeadroomChart } from "./headroom-chart.tsx";
import { TOKEN_METRICS, TokensChart } from "./limit-charts.tsx";
import { PoolsTable } from "./pools-table.tsx";

const COLUMNS = ["throttle_rate", "rpm", "error_rate", "latency_p95_ms", "final_failure_rate", "cost_usd"] as const;
const METRICS = [...IMPACT_METRICS, ...TOKEN_METRICS];

export function ProvidersPage() {
  return (
    <Dashboard title="Providers" status={<FreshnessIndicator />}>
      <Card flush>
        <GroupTable by="provider" metrics={COLUMNS} pageSize={20} />
      </Card>
      <div className="grid gap-4 lg:grid-cols-2">
        <GroupedChart title="Throttle rate" metric="throttle_rate" by="provider" />
        <GroupedChart title="Latency p95" metric="latency_p95_ms" by="provider" />
      </div>
      <PoolsTable pageSize={25} />
      <EpisodesCard />
    </Dashboard>
  );
}

export function ProviderPage() {
  const provider = usePathLabel() ?? "";
  const parent = { href: buildPageLink("/providers", useRange().view), label: "Providers" };
  return (
    <Dashboard
      key={provider}
      title={provider}
      about={["provider", provider]}
      parent={parent}
      status={<FreshnessIndicator />}
      actions={<RequestsButton />}
    >
      <Panels />
    </Dashboard>
  );
}

function Panels() {
  const trends = useTrends(METRICS);
  return (
    <>
      <ImpactCharts trends={trends} />
      <PoolsTable />
      <EpisodesCard expanded />
      <div className="grid gap-4 lg:grid-cols-2">
        <HeadroomChart />
        <ThrottleClassChart />
        <GroupedChart title="RPM" metric="rpm" by="pool" />
        <TokensChart trends={trends} />
      </div>
      <BelowTheFold>
        <FiringAlerts />
        <ShareIncreasesCard />
        <ConsumersCard />
      </BelowTheFold>
    </>
  );
}

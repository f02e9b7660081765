"use client";

import { useQueryClient } from "@tanstack/react-query";
import { useQueryState } from "nuqs";
import { useEffect } from "react";
import { useCurrentUser } from "#components/access/use-current-user.ts";
import { ConsumersCard } from "#components/dashboard/consumers.tsx";
import { Dashboard } from "#components/dashboard/dashboard.tsx";
import { FreshnessIndicator } from "#components/dashboard/freshness.tsx";
import { ThrottleClassChart } from "#components/dashboard/grouped-chart.tsx";
import { IMPACT_METRICS, ImpactCharts, MetricCharts, useTrends } from "#components/dashboard/metric-charts.tsx";
import { ShareIncreasesCard } from "#components/dashboard/share-increases-card.tsx";
import { useDashboard } from "#components/dashboard/use-dashboard.ts";
import { useLivePools } from "#components/data/use-live-pools.ts";
import { useMetrics } from "#components/data/use-metrics.ts";
import { EpisodesCard } from "#components/episodes/episodes.tsx";
import { HeadroomChart } from "#components/pools/headroom-chart.tsx";
import { PoolsTable } from "#components/pools/pools-table.tsx";
import { Card } from "#components/ui/card.tsx";
import { Page } from "#components/ui/page.tsx";
import { EmptyState } from "#components/ui/states.tsx";
import { Tabs } from "#components/ui/tabs.tsx";
import { createTrailingRange } from "#components/view/range.ts";
import { useNow } from "#components/view/use-now.ts";
import { DAY, HOUR, SECOND } from "#lib/util/pure.ts";
import { CurrentProblems } from "./current-problems.tsx";
import { FirstRecord } from "./first-record.tsx";
import { SUMMARY_METRICS, Summary } from "./summary.tsx";

const TRAFFIC_METRICS = ["rpm", "quota_tpm", "latency_p95_ms", "cost_per_task"] as const;

/** Whether no record has been ingested. Polls only while there are no live pools. */
function useHasNoRecords(): boolean {
  const noPools = useLivePools().data?.pools.length === 0;
  const history = { ...createTrailingRange(400 * DAY, useNow(HOUR) + HOUR, "UTC"), refresh: SECOND };
  const totals = useMetrics(history, { metrics: ["attempts", "oldest_queue_age_ms"] }, noPools).data?.rows;
  const hasNoRecords =
    noPools && totals !== undefined && !totals[0]?.attempts && totals[0]?.oldest_queue_age_ms == null;
  const client = useQueryClient();
  useEffect(() => (hasNoRecords ? () => void client.invalidateQueries() : undefined), [hasNoRecords, client]);
  return hasNoRecords;
}

export function Overview() {
  const tenants = useCurrentUser().currentUser?.tenants;
  if (useHasNoRecords()) {
    return (
      <Page title="Overview">
        {tenants ? (
          <Card>
            <EmptyState title="No traffic yet">
              Your access is limited to {tenants.join(", ")}, for which no call has been reported.
            </EmptyState>
          </Card>
        ) : (
          <FirstRecord />
        )}
      </Page>
    );
  }
  return (
    <Dashboard title="Overview" status={<FreshnessIndicator />}>
      <Panels />
    </Dashboard>
  );
}

function TrafficCharts() {
  return <MetricCharts metrics={TRAFFIC_METRICS} trends={useTrends(TRAFFIC_METRICS)} />;
}

/** Only the open tab is rendered, so the others send no requests. */
function DetailTabs() {
  // A fixed range comes from an alert link or a zoom, so it opens on its episodes.
  const isFixedRange = useDashboard().last === null;
  const [requestedTab, setTab] = useQueryState("tab", { history: "push" });
  const limitCharts = (
    <div className="grid gap-4 lg:grid-cols-2">
      <HeadroomChart />
      <ThrottleClassChart />
    </div>
  );
  const isTenantScoped = Boolean(useCurrentUser().currentUser?.tenants);
  const tabs = [
    { value: "limits", label: "Limits", content: limitCharts },
    { value: "traffic", label: "Traffic", content: <TrafficCharts /> },
    { value: "consumers", label: "Consumers", content: <ConsumersCard /> },
    ...(isTenantScoped
      ? []
      : [{ value: "episodes", label: "Episodes", content: <EpisodesCard expanded={isFixedRange} /> }]),
  ];
  const defaultTab = isFixedRange && !isTenantScoped ? "episodes" : "limits";
  const tab = tabs.find(({ value }) => value === requestedTab)?.value ?? defaultTab;
  return <Tabs label="Details" tabs={tabs} value={tab} onValueChange={setTab} />;
}

function Panels() {
  const trends = useTrends(IMPACT_METRICS, SUMMARY_METRICS);
  return (
    <>
      <CurrentProblems />
      <Summary trends={trends} />
      <PoolsTable pageSize={5} />
      <ImpactCharts trends={trends} />
      <ShareIncreasesCard />
      <DetailTabs />
    </>
  );
}

"use client";

import { Gauge } from "lucide-react";
import { useCurrentUser, useHasAllTenantAccess } from "#components/access/use-current-user.ts";
import { AdvisoryList } from "#components/advisories/advisory-list.tsx";
import { PeaksCard } from "#components/advisories/peaks.tsx";
import { BelowTheFold } from "#components/dashboard/below-the-fold.tsx";
import { ConsumersCard } from "#components/dashboard/consumers.tsx";
import { Dashboard } from "#components/dashboard/dashboard.tsx";
import { FiringAlerts } from "#components/dashboard/firing-alerts.tsx";
import { FreshnessIndicator } from "#components/dashboard/freshness.tsx";
import { ThrottleClassChart } from "#components/dashboard/grouped-chart.tsx";
import { IMPACT_METRICS, ImpactCharts, useTrends } from "#components/dashboard/metric-charts.tsx";
import { RequestsButton } from "#components/dashboard/requests-button.tsx";
import { ShareIncreasesCard } from "#components/dashboard/share-increases-card.tsx";
import { useLivePools } from "#components/data/use-live-pools.ts";
import { EpisodesCard } from "#components/episodes/episodes.tsx";
import { GovernorsCard } from "#components/quota/governors-card.tsx";
import { OverrideDialog } from "#components/quota/override-dialog.tsx";
import { OverridesCard } from "#components/quota/overrides-card.tsx";
import { Badge, Notice } from "#components/ui/badge.tsx";
import { ButtonLink } from "#components/ui/button.tsx";
import { usePathLabel } from "#components/view/use-path-label.ts";
import { useRange } from "#components/view/use-range.ts";
import { buildPageLink, buildProviderLink, CAUSES } from "#lib/model/index.ts";
import { getPoolProvider } from "#lib/providers/pure.ts";
import type { LivePool } from "#lib/query/index.ts";
import { HeadroomGauges } from "./gauges.tsx";
import { HeadroomChart } from "./headroom-chart.tsx";
import { LimitCharts, TOKEN_METRICS } from "./limit-charts.tsx";
import { BLOCK_REASON_LABELS, getPoolStatus } from "./status.ts";

const METRICS = [...IMPACT_METRICS, ...TOKEN_METRICS];

export function PoolPage() {
  const pool = usePathLabel() ?? "";
  const provider = getPoolProvider(pool);
  const { view, range } = useRange();
  const live = useLivePools().data?.pools.find((candidate) => candidate.pool === pool);
  const hasAllTenantAccess = useHasAllTenantAccess();
  const poolStatus = live && getPoolStatus(live);
  return (
    <Dashboard
      key={pool}
      title={pool}
      about={["pool", pool]}
      parent={{ href: buildProviderLink(provider, view), label: provider }}
      status={
        <>
          {poolStatus && <Badge tone={poolStatus.tone}>{poolStatus.label}</Badge>}
          <FreshnessIndicator />
        </>
      }
      actions={
        <>
          <RequestsButton />
          <OverrideDialog filter={{ ...view.filter, pool: [pool] }} range={range} />
          {hasAllTenantAccess && (
            <ButtonLink href={buildPageLink("/capacity", view, { pool })}>
              <Gauge />
              <span className="max-sm:sr-only">Plan capacity</span>
            </ButtonLink>
          )}
        </>
      }
    >
      <Panels pool={pool} live={live} />
    </Dashboard>
  );
}

function Panels({ pool, live }: { pool: string; live?: LivePool }) {
  const trends = useTrends(METRICS);
  // Limit charts aggregate all tenants, so they are hidden from a tenant-scoped viewer.
  const { currentUser } = useCurrentUser();
  return (
    <>
      {live?.blocked && (
        <Notice tone="danger">
          <span className="font-semibold">
            This pool is refusing calls: its {BLOCK_REASON_LABELS[live.blocked]} has been reached.
          </span>{" "}
          {CAUSES[live.blocked].advice}
        </Notice>
      )}
      {live?.shared_with?.length ? (
        <Notice>Headroom includes the traffic of {live.shared_with.join(", ")}, on the same quota.</Notice>
      ) : null}
      {live && <HeadroomGauges live={live} />}
      <OverridesCard filter={{ pool: [pool] }} />
      <EpisodesCard expanded />
      {currentUser?.tenants ? (
        <div className="grid gap-4 lg:grid-cols-2">
          <HeadroomChart />
          <ThrottleClassChart />
        </div>
      ) : (
        currentUser && <LimitCharts pool={pool} trends={trends} />
      )}
      <ImpactCharts trends={trends} />
      <BelowTheFold>
        <FiringAlerts />
        <GovernorsCard pool={pool} />
        <AdvisoryList pool={pool} />
        <ShareIncreasesCard />
        <ConsumersCard />
        <PeaksCard pool={pool} />
      </BelowTheFold>
    </>
  );
}

"use client";

import { useQueryState } from "nuqs";
import { useCurrentUser, useHasAllTenantAccess } from "#components/access/use-current-user.ts";
import { RangePicker } from "#components/controls/range-picker.tsx";
import { useApi } from "#components/data/use-api.ts";
import { ButtonLink } from "#components/ui/button.tsx";
import { Page } from "#components/ui/page.tsx";
import { QueryBoundary } from "#components/ui/states.tsx";
import { useRange } from "#components/view/use-range.ts";
import type { CapacityForecast } from "#lib/analysis/index.ts";
import { buildPoolLink } from "#lib/model/index.ts";
import { MINUTE } from "#lib/util/pure.ts";
import { ForecastCard } from "./forecast-card.tsx";
import { ForecastTable } from "./forecast-table.tsx";
import { CapacityPlanner } from "./planner.tsx";
import { WhatIfCard } from "./what-if.tsx";

const DEFAULT_RANGE = "24h";
const CAPACITY_PAGE = { href: "/capacity", label: "Capacity" };

/** Without `?pool` it lists the forecasts. With an empty one, it plans from manual inputs. */
export function CapacityPage() {
  const [pool] = useQueryState("pool");
  const { range, view } = useRange(DEFAULT_RANGE);
  const isTenantScoped = Boolean(useCurrentUser().currentUser?.tenants);
  const forecastQuery = useApi<CapacityForecast>("/api/v1/capacity/forecast", {
    refresh: MINUTE,
    enabled: useHasAllTenantAccess() && pool !== "",
  });

  // Pool traffic covers all tenants, so a tenant-scoped viewer can plan only from manual inputs.
  if (pool === "" || isTenantScoped) {
    return (
      <Page
        title={isTenantScoped ? "Capacity" : "Plan from figures"}
        parent={isTenantScoped ? undefined : CAPACITY_PAGE}
      >
        <CapacityPlanner range={range} />
      </Page>
    );
  }
  if (pool === null) {
    return (
      <Page
        title="Capacity"
        description="Which quota to raise, and by when. Open a pool for its request text, safe rate and what-if."
        actions={<ButtonLink href="/capacity?pool=">Plan from figures</ButtonLink>}
      >
        <QueryBoundary query={forecastQuery} height={320}>
          {({ pools }) => <ForecastTable pools={pools} />}
        </QueryBoundary>
      </Page>
    );
  }
  const actions = (
    <>
      <ButtonLink href={buildPoolLink(pool, view)}>Open pool</ButtonLink>
      <RangePicker fallback={DEFAULT_RANGE} />
    </>
  );
  return (
    <Page key={pool} title={pool} parent={CAPACITY_PAGE} actions={actions}>
      <QueryBoundary query={forecastQuery} height={400}>
        {({ pools }) =>
          pools
            .filter((forecast) => forecast.pool === pool)
            .map((forecast) => <ForecastCard key={pool} forecast={forecast} />)
        }
      </QueryBoundary>
      <CapacityPlanner pool={pool} range={range} />
      <WhatIfCard pool={pool} range={range} viewKey={JSON.stringify(view)} />
    </Page>
  );
}

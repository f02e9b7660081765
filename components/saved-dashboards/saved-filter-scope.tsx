"use client";

import { type ReactNode, useMemo } from "react";
import { DashboardScopeContext } from "#components/dashboard/use-dashboard.ts";
import { pickFilter, TRAFFIC_DIMENSIONS } from "#components/view/dimensions.ts";
import { useFilter } from "#components/view/use-filter.ts";
import { type Filter, intersectFilters } from "#lib/model/index.ts";

/** Scopes panels to a dashboard's saved `filter`, which the filter in the URL narrows. */
export function SavedFilterScope({ filter, children }: { filter: Filter; children: ReactNode }) {
  const { filter: urlFilter } = useFilter();
  const scope = useMemo(
    () => ({
      subject: intersectFilters(filter, pickFilter(urlFilter, TRAFFIC_DIMENSIONS)),
      dimensions: TRAFFIC_DIMENSIONS,
    }),
    [filter, urlFilter],
  );
  return <DashboardScopeContext value={scope}>{children}</DashboardScopeContext>;
}

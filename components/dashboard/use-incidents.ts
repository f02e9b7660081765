import { useMemo } from "react";
import { useHasAllTenantAccess } from "#components/access/use-current-user.ts";
import { useApi } from "#components/data/use-api.ts";
import { serializeRange, useMetrics } from "#components/data/use-metrics.ts";
import { isValueAllowed, pickFilter, TRAFFIC_DIMENSIONS } from "#components/view/dimensions.ts";
import { getSlowRefreshInterval, type PageRange } from "#components/view/range.ts";
import { useNow } from "#components/view/use-now.ts";
import type { Alert, AlertsResponse, Incident } from "#lib/alerts/index.ts";
import type { EpisodesResponse } from "#lib/analysis/index.ts";
import type { Dimension, Filter } from "#lib/model/index.ts";
import { getPoolProvider } from "#lib/providers/pure.ts";
import { formatIsoTime, MINUTE, SECOND } from "#lib/util/pure.ts";
import { useDashboard } from "./use-dashboard.ts";

/** Returns a predicate: whether a pool matches the page's filter or, for other dimensions, served matching traffic. */
export function usePoolScope(): (pool: string) => boolean {
  const { range, filter: pageFilter } = useDashboard();
  const filter = useMemo(() => pickFilter(pageFilter, TRAFFIC_DIMENSIONS), [pageFilter]);
  const filtersByPoolOnly = Object.keys(filter).every((dimension) => dimension === "pool" || dimension === "provider");
  const usedPoolRows = useMetrics(range, { metrics: ["attempts"], group_by: ["pool"], filter }, !filtersByPoolOnly).data
    ?.rows;
  return useMemo(() => {
    if (filtersByPoolOnly)
      return (pool) =>
        isValueAllowed(filter, "pool", pool) && isValueAllowed(filter, "provider", getPoolProvider(pool));
    const pools = new Set(usedPoolRows?.map((row) => row.pool));
    return (pool) => pools.has(pool);
  }, [filtersByPoolOnly, filter, usedPoolRows]);
}

/** False if `filter` excludes one of the alert's labels. Budget and sender alerts match only an empty `filter`. */
export const isAlertInScope = ({ labels }: Alert, filter: Filter, hasPool: (pool: string) => boolean) =>
  Object.entries(labels).every(([dimension, value]) => isValueAllowed(filter, dimension as Dimension, value)) &&
  (!labels.pool || hasPool(labels.pool)) &&
  !((labels.budget || labels.sender) && Object.keys(filter).length > 0);

/** Throttling episodes in the page's pools, newest first; over the page's range unless another is given. */
export function useEpisodes(otherRange?: PageRange, enabled = true) {
  const { range: pageRange, filter } = useDashboard();
  const range = otherRange ?? pageRange;
  const hasPool = usePoolScope();
  const params = new URLSearchParams(serializeRange(range));
  for (const dimension of ["pool", "provider", "tenant"] as const) {
    const allowedValues = filter[dimension];
    if (Array.isArray(allowedValues) && allowedValues.length === 1 && allowedValues[0])
      params.set(dimension, allowedValues[0]);
  }
  const query = useApi<EpisodesResponse>(`/api/v1/episodes?${params}`, {
    refresh: getSlowRefreshInterval(range),
    enabled: useHasAllTenantAccess() && enabled,
  });
  const episodes = useMemo(() => query.data?.episodes.filter(({ pool }) => hasPool(pool)) ?? [], [query.data, hasPool]);
  return { query, episodes };
}

/** The open alerts that match the page's filter, most severe first. */
export function useOpenAlerts() {
  const { filter } = useDashboard();
  const hasPool = usePoolScope();
  const query = useApi<AlertsResponse>("/api/v1/alerts", { refresh: 5 * SECOND });
  return { query, alerts: query.data?.alerts.filter((alert) => isAlertInScope(alert, filter, hasPool)) ?? [] };
}

/** The open incidents that match the page's filter. One that concerns no pool or tenant matches only an empty filter. */
export function useOpenIncidents() {
  const { filter } = useDashboard();
  const hasPool = usePoolScope();
  const path = `/api/v1/incidents?from=${formatIsoTime(useNow(MINUTE))}`;
  const query = useApi<{ incidents: Incident[] }>(path, { refresh: 5 * SECOND });
  const isInScope = ({ pools, tenants }: Incident) =>
    (pools.length > 0 ? pools.some(hasPool) : tenants.length > 0 || Object.keys(filter).length === 0) &&
    (tenants.length === 0 || tenants.some((tenant) => isValueAllowed(filter, "tenant", tenant)));
  return {
    query,
    incidents: query.data?.incidents.filter((incident) => incident.state !== "resolved" && isInScope(incident)) ?? [],
  };
}

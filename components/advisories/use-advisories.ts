import { useHasAllTenantAccess } from "#components/access/use-current-user.ts";
import { useApi } from "#components/data/use-api.ts";
import { useRange } from "#components/view/use-range.ts";
import type { ForecastsResponse, PoolReport } from "#lib/analysis/index.ts";
import { formatIsoTime, SECOND } from "#lib/util/pure.ts";

const REFRESH_INTERVAL_MS = 30 * SECOND;

export function usePoolReport(pool: string) {
  const { range } = useRange();
  const query = new URLSearchParams({ pool, from: formatIsoTime(range.from), to: formatIsoTime(range.to) });
  return useApi<PoolReport>(`/api/v1/advisories?${query}`, {
    refresh: range.refresh && REFRESH_INTERVAL_MS,
    enabled: useHasAllTenantAccess(),
  });
}

export const useForecasts = () =>
  useApi<ForecastsResponse>("/api/v1/forecasts", { refresh: REFRESH_INTERVAL_MS, enabled: useHasAllTenantAccess() });

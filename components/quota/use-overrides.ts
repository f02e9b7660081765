import { useMemo } from "react";
import { useCurrentUser } from "#components/access/use-current-user.ts";
import type { ChartMark } from "#components/charts/types.ts";
import { useApi } from "#components/data/use-api.ts";
import { serializeRange } from "#components/data/use-metrics.ts";
import { isValueAllowed } from "#components/view/dimensions.ts";
import { getSlowRefreshInterval, type PageRange } from "#components/view/range.ts";
import type { Filter } from "#lib/model/index.ts";
import { describeOverrideEffect, describeOverrideFilter, type Override } from "#lib/quota/pure.ts";
import { SECOND } from "#lib/util/pure.ts";

type OverridesResponse = { overrides: Override[] };

export function useCanOverride(): boolean {
  const { currentUser, hasPermission } = useCurrentUser();
  return hasPermission("edit") && !currentUser?.tenants;
}

/** Whether some call can match both the override and `filter`. */
const overlapsFilter = (override: Override, filter: Filter) =>
  (["tenant", "workload", "pool"] as const).every(
    (label) => override.filter[label]?.some((value) => isValueAllowed(filter, label, value)) ?? true,
  );

export function useActiveOverrides(filter: Filter) {
  const query = useApi<OverridesResponse>("/api/v1/overrides", { refresh: 5 * SECOND });
  return { query, overrides: query.data?.overrides.filter((override) => overlapsFilter(override, filter)) ?? [] };
}

/** The overrides that were active during `range` and overlap `filter`, as chart marks. */
export function useOverrideMarks(range: PageRange, filter: Filter, enabled: boolean): ChartMark[] {
  const { data } = useApi<OverridesResponse>(`/api/v1/overrides?${new URLSearchParams(serializeRange(range))}`, {
    refresh: getSlowRefreshInterval(range),
    enabled,
  });
  return useMemo(
    () =>
      (data?.overrides ?? [])
        .filter((override) => overlapsFilter(override, filter))
        .map((override) => ({
          href: "/alerts/overrides",
          from: Date.parse(override.created_at),
          to: Date.parse(override.expires_at),
          label: `${describeOverrideEffect(override)}: ${describeOverrideFilter(override.filter)}`,
          tone: "info",
        })),
    [data, filter],
  );
}

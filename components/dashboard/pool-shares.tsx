"use client";

import { useMetrics } from "#components/data/use-metrics.ts";
import type { Column } from "#components/ui/table.tsx";
import { pickFilter } from "#components/view/dimensions.ts";
import { getSlowRefreshInterval } from "#components/view/range.ts";
import type { QueryRow } from "#lib/query/pure.ts";
import { formatPercent } from "#lib/util/pure.ts";
import { useDashboard } from "./use-dashboard.ts";

interface PoolShare {
  tenant: string | null;
  pool: string;
  share: number;
}

/** The share of each pool's charged tokens for each of `tenants`, largest first. */
export function usePoolShares(tenants: (string | null)[]): PoolShare[] {
  const { range: pageRange, filter } = useDashboard();
  const range = { ...pageRange, refresh: getSlowRefreshInterval(pageRange) };
  const metrics = ["quota_tokens"] as const;
  const enabled = tenants.length > 0;
  const tenantQuery = useMetrics(
    range,
    { metrics, group_by: ["tenant", "pool"], filter: { ...filter, tenant: tenants.toSorted() } },
    enabled,
  );
  const poolQuery = useMetrics(range, { metrics, group_by: ["pool"], filter: pickFilter(filter, ["pool"]) }, enabled);
  const totals = new Map(poolQuery.data?.rows.map((row) => [row.pool, row.quota_tokens]));
  return (tenantQuery.data?.rows ?? [])
    .flatMap(({ tenant = null, pool, quota_tokens }) => {
      const total = totals.get(pool);
      // Clamped, because the two queries may be one refresh apart.
      return pool && total ? [{ tenant, pool, share: Math.min(1, (quota_tokens ?? 0) / total) }] : [];
    })
    .sort((a, b) => b.share - a.share);
}

export const createLargestShareColumn = (shares: PoolShare[]): Column<QueryRow> => ({
  key: "pool_share",
  header: "Largest pool share",
  hint: "The pool of whose charged tokens the tenant has the largest share. The tenant's page lists them all.",
  secondary: true,
  cell: (row) => {
    const largest = shares.find(({ tenant }) => tenant === (row.tenant ?? null));
    return (
      largest && (
        <span className="flex gap-1.5" title={largest.pool}>
          <span className="w-11 shrink-0 text-right tabular-nums">{formatPercent(largest.share)}</span>
          <span className="max-w-32 truncate text-muted">
            {largest.pool.split("/").slice(2).join("/") || largest.pool}
          </span>
        </span>
      )
    );
  },
});

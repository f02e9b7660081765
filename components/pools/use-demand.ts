import { useHasAllTenantAccess } from "#components/access/use-current-user.ts";
import { useLivePools } from "#components/data/use-live-pools.ts";
import { useMetrics } from "#components/data/use-metrics.ts";
import { createTrailingRange } from "#components/view/range.ts";
import { useNow } from "#components/view/use-now.ts";
import type { LivePool } from "#lib/query/index.ts";
import { floorTo, MINUTE } from "#lib/util/pure.ts";
import { calculateDemand, DEMAND_METRICS, type PoolDemand } from "./demand.ts";

export const DEMAND_MEANING =
  "The pool's current load without its retries, as a share of its tightest per-minute limit. The share of retries is that of the last two minutes.";

/** Returns a lookup of each pool's current demand, with retries apart. */
export function usePoolDemand(): (pool: LivePool | undefined) => PoolDemand | undefined {
  const lagMs = Math.max(0, ...(useLivePools().data?.pools ?? []).map(({ lag_ms }) => lag_ms));
  // Whole minutes that contain the 60 seconds of every pool's gauges.
  const range = createTrailingRange(2 * MINUTE + floorTo(lagMs + MINUTE / 2, MINUTE), useNow(MINUTE), "UTC");
  const { data } = useMetrics(range, { metrics: DEMAND_METRICS, group_by: ["pool"] }, useHasAllTenantAccess());
  return (pool) => pool && data && calculateDemand(pool, data.rows);
}

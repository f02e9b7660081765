import { useDashboard } from "#components/dashboard/use-dashboard.ts";
import { useMetrics } from "#components/data/use-metrics.ts";

/** Totals over the range for each pool that served the page's traffic. */
export function usePoolTotals() {
  const { range, filter } = useDashboard();
  return useMetrics(range, { metrics: ["throttle_rate", "rpm_headroom", "tpm_headroom"], group_by: ["pool"], filter });
}

/** Headroom per step for `pools`. Pass only the visible pools, since there may be hundreds. */
export function useHeadroomSteps(pools: string[] | undefined) {
  const { range } = useDashboard();
  return useMetrics(
    range,
    {
      metrics: ["rpm_headroom", "tpm_headroom"],
      step: range.step,
      group_by: ["pool"],
      filter: { pool: pools?.toSorted() ?? [] },
    },
    pools !== undefined,
  );
}

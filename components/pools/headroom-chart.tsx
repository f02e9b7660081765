"use client";

import { useCallback } from "react";
import type { Plot } from "#components/charts/types.ts";
import { ChartCard } from "#components/dashboard/chart-card.tsx";
import { buildGroupedPlot } from "#components/dashboard/grouped-plot.ts";
import { useDashboard } from "#components/dashboard/use-dashboard.ts";
import { usePreviousPeriod } from "#components/dashboard/use-previous-period.ts";
import type { MetricsResult } from "#components/data/use-metrics.ts";
import { getLowestHeadroom, mergeHeadroomMetrics } from "./status.ts";
import { useHeadroomSteps, usePoolTotals } from "./use-pools.ts";

const MAX_POOLS = 3;
const LIMIT_THRESHOLDS = [{ value: 0, label: "Limit" }];

/** Each pool's lower headroom, RPM or TPM, for the pools that came closest to a limit. */
export function HeadroomChart() {
  const { getDetailLink, filter } = useDashboard();
  const totals = usePoolTotals();
  const rowsWithHeadroom = totals.data?.rows
    .filter((row) => getLowestHeadroom(row) !== null)
    .sort((a, b) => (getLowestHeadroom(a) ?? 0) - (getLowestHeadroom(b) ?? 0));
  const steps = useHeadroomSteps(rowsWithHeadroom?.slice(0, MAX_POOLS).flatMap(({ pool }) => pool ?? []));
  const before = usePreviousPeriod(steps.data);
  const plot = useCallback(
    (response: MetricsResult): Plot => ({
      ...buildGroupedPlot(mergeHeadroomMetrics(response), "tpm_headroom", {
        getDetailLink,
        before: before && mergeHeadroomMetrics(before),
      }),
      thresholds: LIMIT_THRESHOLDS,
    }),
    [getDetailLink, before],
  );
  return (
    <ChartCard
      title="Headroom"
      meaning="Share of each pool's RPM or TPM limit left in the worst minute of each step, whichever is lower. Below zero, attempts, retries included, exceeded the limit."
      note={
        rowsWithHeadroom && rowsWithHeadroom.length > MAX_POOLS && `lowest ${MAX_POOLS} of ${rowsWithHeadroom.length}`
      }
      query={rowsWithHeadroom ? steps : totals}
      plot={plot}
      panel={{ metrics: ["tpm_headroom", "rpm_headroom"], group_by: ["pool"], filter, limit: MAX_POOLS }}
      empty={
        totals.data?.rows.length ? "No limit is known. Send response headers, or set limits in Settings." : undefined
      }
      legend
    />
  );
}

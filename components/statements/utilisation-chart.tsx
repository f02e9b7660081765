"use client";

import { TimeChart } from "#components/charts/time-chart.tsx";
import { buildTimeAxis, getStepValues, groupRows } from "#components/charts/to-series.ts";
import { AddToDashboard } from "#components/controls/add-to-dashboard.tsx";
import { useMetrics } from "#components/data/use-metrics.ts";
import { QueryBoundary } from "#components/ui/states.tsx";
import type { Statement } from "#lib/analysis/index.ts";
import { HOUR } from "#lib/util/pure.ts";

const CAPACITY_THRESHOLDS = [{ value: 1, label: "Capacity" }];

/** Each provisioned pool's hourly tokens as a share of the capacity committed in that hour. */
export function UtilisationChart({ statement: { from, to, timezone, commitments } }: { statement: Statement }) {
  const range = {
    from: Date.parse(from),
    to: Date.parse(to),
    step: "1h",
    stepMs: HOUR,
    timeZone: timezone,
    refresh: false as const,
  };
  const filter = { pool: commitments.map(({ pool }) => pool) };
  const query = useMetrics(range, { metrics: ["tpm"], step: range.step, group_by: ["pool"], filter });
  const getCapacity = (pool: string | null, time = 0) =>
    commitments
      .filter((usage) => usage.pool === pool && Date.parse(usage.from) <= time && time < Date.parse(usage.to))
      .reduce((total, { capacity_tpm }) => total + capacity_tpm, 0);
  return (
    <div className="border-t px-4 pt-3 pb-2">
      <div className="mb-2 flex justify-between">
        <h3 className="font-medium text-xs">Utilisation by hour</h3>
        <AddToDashboard
          panel={{
            type: "timeseries",
            title: "TPM of provisioned pools",
            metrics: ["tpm"],
            group_by: ["pool"],
            filter,
          }}
        />
      </div>
      <QueryBoundary query={query} height={168}>
        {(response) => {
          const axis = buildTimeAxis(response, range);
          const series = [...groupRows(response.rows, ({ pool }) => pool)].map(([pool, rows]) => ({
            label: pool ?? "",
            values: getStepValues(rows, "tpm", axis.times).map((tpm, index) => {
              const capacity = getCapacity(pool, axis.times[index]);
              return tpm === null || capacity === 0 ? null : tpm / capacity;
            }),
          }));
          return (
            <TimeChart
              label="Utilisation by hour"
              unit="ratio"
              span={[0, 1]}
              series={series}
              thresholds={CAPACITY_THRESHOLDS}
              {...axis}
            />
          );
        }}
      </QueryBoundary>
    </div>
  );
}

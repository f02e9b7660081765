"use client";

import type { ReactNode } from "react";
import type { MetricsResult } from "#components/data/use-metrics.ts";
import type { Column } from "#components/ui/table.tsx";
import { formatMetric, METRICS, type MetricName, type QueryResponse, type QueryRow } from "#lib/query/pure.ts";
import { formatBounded, formatHeadroom, UNKNOWN } from "#lib/util/pure.ts";
import { usePreviousRows } from "./use-previous-period.ts";

type Bounds = QueryResponse["bounds"];

/** A metric's value: `≥` or `≤` where it is only a bound, and a dash where it is unknown. */
export function MetricValue({ metric, value, bounds }: { metric: MetricName; value?: number | null; bounds?: Bounds }) {
  if (value == null) return <span className="font-normal text-muted">{UNKNOWN}</span>;
  const { subject, unit } = METRICS[metric];
  return (
    <span className="whitespace-nowrap">
      {subject === "pool" ? formatHeadroom(value) : formatBounded(bounds?.[metric], unit, value)}
    </span>
  );
}

/** The previous period's value, shown under the current one. */
export function PreviousValue({ children }: { children: ReactNode }) {
  return <span className="block whitespace-nowrap font-normal text-muted text-xs">was {children}</span>;
}

/** The bounds that apply to `row` of a response without steps. */
export function getRowBounds(response: QueryResponse | undefined, row: QueryRow): Bounds {
  const index = response?.rows.indexOf(row) ?? -1;
  return Object.fromEntries(
    Object.entries(response?.bounds ?? {}).filter(([, bound]) => response?.bounded_groups[bound]?.includes(index)),
  );
}

/** Returns a factory of table columns for the metrics in `response`, with bounds and previous-period values. */
export function useMetricColumn(response: MetricsResult | undefined) {
  const getPreviousRow = usePreviousRows(response);
  return (metric: MetricName, overrides?: Partial<Column<QueryRow>>): Column<QueryRow> => ({
    key: metric,
    header: METRICS[metric].label,
    hint: METRICS[metric].meaning,
    numeric: true,
    sortable: true,
    cell: (row) => (
      <>
        <MetricValue metric={metric} value={row[metric]} bounds={getRowBounds(response, row)} />
        {getPreviousRow && <PreviousValue>{formatMetric(metric, getPreviousRow(row)[metric])}</PreviousValue>}
      </>
    ),
    ...overrides,
  });
}

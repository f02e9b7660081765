"use client";

import { parseAsString, useQueryState } from "nuqs";
import { type ReactNode, useMemo, useState } from "react";
import { Sparkline } from "#components/charts/sparkline.tsx";
import { buildTimeAxis, getStepValues, groupRows } from "#components/charts/to-series.ts";
import { useMetrics } from "#components/data/use-metrics.ts";
import { OverflowNotes } from "#components/labels/overflow-notes.tsx";
import { ShareCell } from "#components/ui/share-cell.tsx";
import { QueryBoundary } from "#components/ui/states.tsx";
import { type Column, MoreRows, Table } from "#components/ui/table.tsx";
import { formatDimension } from "#components/view/dimensions.ts";
import { getSlowRefreshInterval } from "#components/view/range.ts";
import type { Dimension, Filter } from "#lib/model/index.ts";
import { METRICS, type MetricName, type QueryRow, selectStep } from "#lib/query/pure.ts";
import { BoundsNote } from "./bounds-note.tsx";
import { useLabelValue } from "./label-value.tsx";
import { useMetricColumn } from "./metric.tsx";
import { NoMatch } from "./no-match.tsx";
import { createLargestShareColumn, usePoolShares } from "./pool-shares.tsx";
import { useDashboard } from "./use-dashboard.ts";

const SPARKLINE_STEPS = 60;

/** Returns a function that renders the sparkline of `metric` for any of `values`, from one query. */
function useSparklines(dimension: Dimension, values: (string | null)[], metric: MetricName) {
  const { range, filter } = useDashboard();
  const coarseRange = {
    ...range,
    ...selectStep(range.to - range.from, SPARKLINE_STEPS + 1),
    refresh: getSlowRefreshInterval(range),
  };
  const { data } = useMetrics(
    coarseRange,
    {
      metrics: [metric],
      step: coarseRange.step,
      group_by: [dimension],
      filter: { ...filter, [dimension]: values.toSorted() },
    },
    values.length > 0,
  );
  return useMemo(() => {
    if (!data) return () => <div className="w-24" />;
    const { times, to, provisionalFrom } = buildTimeAxis(data, data.range);
    const groups = groupRows(data.rows, (row) => row[dimension]);
    // A sparkline cannot mark an unfinished step, which would look like a fall.
    const isCompleteStep = (_: unknown, step: number) => (times[step + 1] ?? to) <= provisionalFrom;
    return (value: string | null) => (
      <Sparkline values={getStepValues(groups.get(value) ?? [], metric, times).filter(isCompleteStep)} />
    );
  }, [data, dimension, metric]);
}

interface GroupTableProps {
  by: Dimension;
  /** A phone shows the first of these. */
  metrics: readonly [MetricName, ...MetricName[]];
  /** Narrows the rows, while shares stay those of the whole page. */
  only?: Filter;
  /** Adds each tenant's largest share of a pool. */
  poolShares?: boolean;
  pageSize?: number;
  empty?: ReactNode;
}

/** The values of dimension `by`, with their quota share, trend and `metrics`. Sorted and limited by the server. */
export function GroupTable({
  by,
  metrics,
  only,
  poolShares = false,
  pageSize = 10,
  empty = <NoMatch />,
}: GroupTableProps) {
  const { range, filter } = useDashboard();
  const renderLabelValue = useLabelValue();
  const [requestedSort, setSort] = useQueryState(
    "sort",
    parseAsString.withDefault("").withOptions({ history: "push" }),
  );
  const sort = [by, "quota_tokens", ...metrics].includes(requestedSort.replace(/^-/, ""))
    ? requestedSort
    : "-quota_tokens";
  const [limit, setLimit] = useState(pageSize);
  const query = useMetrics(range, {
    metrics: ["quota_tokens", ...metrics],
    group_by: [by],
    filter: { ...filter, ...only },
    order_by: sort,
    limit,
  });
  const createMetricColumn = useMetricColumn(query.data);
  const total = useMetrics(range, { metrics: ["quota_tokens"], filter }).data?.rows[0]?.quota_tokens;
  const values = query.data?.rows.map((row) => row[by] ?? null) ?? [];
  const renderSparkline = useSparklines(by, values, "quota_tpm");
  const shares = usePoolShares(poolShares ? values : []);

  const columns: Column<QueryRow>[] = [
    {
      key: by,
      header: formatDimension(by),
      sortable: true,
      className: "font-medium",
      cell: (row) => renderLabelValue(by, row[by]),
    },
    {
      key: "trend",
      header: "Charged TPM",
      hint: METRICS.quota_tpm.meaning,
      secondary: true,
      cell: (row) => renderSparkline(row[by] ?? null),
    },
    createMetricColumn("quota_tokens", {
      header: "Share",
      hint: "Share of the quota tokens charged for all the traffic on this page.",
      cell: (row) => <ShareCell part={row.quota_tokens} whole={total} />,
    }),
    ...(poolShares ? [createLargestShareColumn(shares)] : []),
    ...metrics.map((metric, index) => createMetricColumn(metric, { secondary: index > 0 })),
  ];

  return (
    <QueryBoundary query={query} height={32 + 37 * Math.min(pageSize, 6)}>
      {({ rows, groups, warnings }) => (
        <>
          <Table
            label={`By ${formatDimension(by).toLowerCase()}`}
            columns={columns}
            rows={rows}
            rowKey={(row) => row[by] ?? ""}
            sort={sort}
            onSort={setSort}
            empty={empty}
          />
          <MoreRows shown={rows.length} total={groups} onMore={() => setLimit(limit + 50)} />
          <BoundsNote response={query.data} className="border-t px-4 py-2" />
          <OverflowNotes warnings={warnings} />
        </>
      )}
    </QueryBoundary>
  );
}

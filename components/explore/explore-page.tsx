"use client";

import { BellPlus } from "lucide-react";
import { useState } from "react";
import { useCurrentUser, useHasAllTenantAccess } from "#components/access/use-current-user.ts";
import { getEmptyValue } from "#components/charts/to-series.ts";
import { AddToDashboard } from "#components/controls/add-to-dashboard.tsx";
import { BoundsNote } from "#components/dashboard/bounds-note.tsx";
import { Dashboard } from "#components/dashboard/dashboard.tsx";
import { QueryChart } from "#components/dashboard/grouped-chart.tsx";
import { MAX_CHART_SERIES } from "#components/dashboard/grouped-plot.ts";
import { useLabelValue } from "#components/dashboard/label-value.tsx";
import { useMetricColumn } from "#components/dashboard/metric.tsx";
import { NoMatch } from "#components/dashboard/no-match.tsx";
import { useMetrics } from "#components/data/use-metrics.ts";
import { OverflowNotes } from "#components/labels/overflow-notes.tsx";
import { Notice } from "#components/ui/badge.tsx";
import { ButtonLink } from "#components/ui/button.tsx";
import { Card } from "#components/ui/card.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import { type Column, MoreRows, Table } from "#components/ui/table.tsx";
import { ALL_DIMENSIONS, formatDimension } from "#components/view/dimensions.ts";
import { getWorstFirstOrdering, METRICS, type MetricName, type QueryRow } from "#lib/query/pure.ts";
import { UserError } from "#lib/util/pure.ts";
import { buildDraftRuleLink } from "./draft-rule.ts";
import { ExportMenu } from "./export-menu.tsx";
import { QueryBuilder } from "./query-builder.tsx";
import { SavedViews } from "./saved-views.tsx";
import { type Exploration, useExploration } from "./use-exploration.ts";

export function ExplorePage() {
  const hasAllTenantAccess = useHasAllTenantAccess();
  return (
    <Dashboard title="Explore" dimensions={ALL_DIMENSIONS} actions={hasAllTenantAccess && <SavedViews />}>
      <Explorer />
    </Dashboard>
  );
}

function Explorer() {
  const exploration = useExploration();
  return (
    <>
      <QueryBuilder exploration={exploration} />
      {exploration.query.metrics.length ? (
        <Results exploration={exploration} />
      ) : (
        <EmptyState title="No metric is chosen">Add a metric to draw it.</EmptyState>
      )}
    </>
  );
}

/** Only counts and sums can be stacked. */
const isAdditive = (metric: MetricName) => getEmptyValue(metric) === 0 || metric === "cost_usd";

/** Each chart has its own top groups. Sorting the table by this metric or by a label also applies to the chart. */
function useMetricSteps({ range, query }: Exploration, metric: MetricName) {
  const sortKey = query.order_by.replace(/^-/, "");
  const usesTableOrder =
    query.order_by !== `-${query.metrics[0]}` && (sortKey === metric || !Object.hasOwn(METRICS, sortKey));
  const order_by = usesTableOrder ? query.order_by : getWorstFirstOrdering(metric);
  return useMetrics(range, { ...query, metrics: [metric], order_by, step: range.step, limit: MAX_CHART_SERIES });
}

function MetricChart({ exploration, metric }: { exploration: Exploration; metric: MetricName }) {
  const kind = exploration.kind === "bar" && isAdditive(metric) ? "bar" : undefined;
  return <QueryChart metric={metric} query={useMetricSteps(exploration, metric)} kind={kind} height={240} />;
}

function Results({ exploration }: { exploration: Exploration }) {
  const { range, query, set } = exploration;
  const renderLabelValue = useLabelValue();
  const canEdit = useCurrentUser().hasPermission("edit");
  const [limit, setLimit] = useState(25);
  const steps = useMetrics(range, { ...query, step: range.step, limit: MAX_CHART_SERIES }, canEdit);
  const totals = useMetrics(range, { ...query, limit });
  const createMetricColumn = useMetricColumn(totals.data);

  if (totals.error instanceof UserError && totals.error.status === 400) {
    return <Notice tone="warn">{totals.error.message}</Notice>;
  }

  const columns: Column<QueryRow>[] = [
    ...query.group_by.map((dimension) => ({
      key: dimension,
      header: formatDimension(dimension),
      sortable: true,
      className: "font-medium",
      cell: (row: QueryRow) => renderLabelValue(dimension, row[dimension]),
    })),
    ...query.metrics.map((metric) => createMetricColumn(metric)),
  ];
  const actions = (
    <>
      {canEdit && (
        <ButtonLink href={buildDraftRuleLink(exploration, steps.data?.rows ?? [])}>
          <BellPlus />
          Create alert rule
        </ButtonLink>
      )}
      <AddToDashboard
        panel={{
          type: "table",
          title: "Totals",
          metrics: query.metrics,
          group_by: query.group_by,
          filter: query.filter,
        }}
      />
      <ExportMenu range={range} query={query} />
    </>
  );

  return (
    <>
      <div className="grid gap-4 lg:grid-cols-2 lg:*:last:odd:col-span-2">
        {query.metrics.map((metric) => (
          <MetricChart key={metric} metric={metric} exploration={exploration} />
        ))}
      </div>
      <Card title="Totals for the range" flush actions={actions}>
        <QueryBoundary query={totals}>
          {({ rows, groups, warnings }) => (
            <>
              <Table
                label="Totals"
                columns={columns}
                rows={rows}
                rowKey={(_, index) => index}
                sort={query.order_by}
                onSort={(sort) => set({ sort })}
                empty={<NoMatch />}
              />
              <MoreRows shown={rows.length} total={groups} onMore={() => setLimit(limit + 100)} />
              <BoundsNote response={totals.data} className="border-t px-4 py-2" />
              <OverflowNotes warnings={warnings} />
            </>
          )}
        </QueryBoundary>
      </Card>
    </>
  );
}

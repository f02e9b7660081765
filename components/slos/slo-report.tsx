"use client";

import { useRouter } from "next/navigation";
import { type ReactNode, useMemo, useState } from "react";
import { TimeChart } from "#components/charts/time-chart.tsx";
import type { ChartMark } from "#components/charts/types.ts";
import { QueryWarnings } from "#components/labels/query-warnings.tsx";
import { Notice } from "#components/ui/badge.tsx";
import { Card, Stat, Stats } from "#components/ui/card.tsx";
import { Term } from "#components/ui/hint.tsx";
import { Link } from "#components/ui/link.tsx";
import { type Column, MoreRows, Table } from "#components/ui/table.tsx";
import { Time } from "#components/ui/time.tsx";
import { useTimeZone } from "#components/view/preferences.ts";
import type { BudgetSpend, Objective, SloReport, SloStatusRow } from "#lib/analysis/index.ts";
import { buildPageLink, buildPoolLink, buildTenantLink, type GroupLabels } from "#lib/model/index.ts";
import { formatCount, formatLabel, formatNumber, formatPercent, formatTimeRange } from "#lib/util/pure.ts";
import { describeGroup, formatSli, formatTarget } from "./describe.ts";
import { BURN_RATE_MEANING, BurnRate, createStatusColumns, ErrorBudget } from "./status-columns.tsx";

const GROUPS_PER_PAGE = 10;

interface ReportProps {
  objective: Objective;
  report: SloReport;
  chartActions?: ReactNode;
}

function SpendCard<Row extends BudgetSpend>(props: {
  title: string;
  noun: string;
  rows: Row[];
  renderName: (row: Row) => ReactNode;
  description?: ReactNode;
}) {
  const columns: Column<Row>[] = [
    { key: "name", header: props.noun, className: "wrap-anywhere", cell: props.renderName },
    { key: "bad", header: "Bad", numeric: true, cell: ({ bad }) => formatNumber(bad) },
    { key: "spent", header: "Of budget", numeric: true, cell: ({ budget_spent }) => formatPercent(budget_spent) },
  ];
  return (
    <Card title={props.title} description={props.description} flush>
      <Table
        label={props.title}
        columns={columns}
        rows={props.rows}
        rowKey={(_, index) => index}
        empty={<p className="border-t px-4 py-3 text-muted">None in this window.</p>}
      />
    </Card>
  );
}

function GroupsCard({ report, getGroupLink }: { report: SloReport; getGroupLink?: (labels: GroupLabels) => string }) {
  const [shownCount, setShownCount] = useState(GROUPS_PER_PAGE);
  const columns: Column<SloStatusRow>[] = [
    {
      key: "group",
      header: "Group",
      className: "wrap-anywhere",
      cell: ({ labels }) =>
        getGroupLink ? <Link href={getGroupLink(labels)}>{describeGroup(labels)}</Link> : describeGroup(labels),
    },
    ...createStatusColumns<SloStatusRow>((row) => row),
  ];
  const description = `Each has its own error budget. Missed by ${report.groups_missed} of ${formatCount(report.groups, "group")}.`;
  return (
    <Card title="Groups" description={description} flush>
      <Table label="Groups" columns={columns} rows={report.rows.slice(0, shownCount)} rowKey={(_, index) => index} />
      <MoreRows
        shown={shownCount}
        total={report.rows.length}
        onMore={() => setShownCount(shownCount + 5 * GROUPS_PER_PAGE)}
      />
    </Card>
  );
}

function BurnDownCard({ objective, report, chartActions }: ReportProps) {
  const router = useRouter();
  const { burn_down, incidents, from, to } = report;
  const plot = useMemo(
    () => ({
      times: burn_down.map(({ ts }) => Date.parse(ts)),
      series: [
        {
          label: "Error budget remaining",
          kind: "area" as const,
          values: burn_down.map((step) => step.error_budget_remaining),
        },
      ],
    }),
    [burn_down],
  );
  // Percentages of this size do not fit beside the axis.
  const isFarOver = (report.overall.error_budget_remaining ?? 0) < -4;
  const marks = incidents.map(
    ({ title, started_at, resolved_at }): ChartMark => ({
      from: Date.parse(started_at),
      to: Date.parse(resolved_at ?? to),
      label: title,
      tone: "danger",
    }),
  );
  return (
    <Card
      title={`Error budget remaining${isFarOver ? ", in whole budgets" : ""}`}
      description={`${formatTimeRange(from, to, useTimeZone())}. Drag over a drop to see what happened.`}
      actions={chartActions}
    >
      <TimeChart
        label="Error budget remaining"
        unit={isFarOver ? "count" : "ratio"}
        span={[0, 1]}
        height={220}
        to={Date.parse(to)}
        marks={marks}
        onZoom={(start, end) => router.push(buildPageLink("/", { from: start, to: end, filter: objective.filter }))}
        {...plot}
      />
    </Card>
  );
}

/** An objective's figures and burn-down, and what spent its error budget. */
export function SloReportView({
  objective,
  report,
  getGroupLink,
  chartActions,
}: ReportProps & { getGroupLink?: (labels: GroupLabels) => string }) {
  const { good, total, sli, error_budget_remaining, burn_rate_1h } = report.overall;
  if (total === 0)
    return (
      <div className="grid gap-4">
        <QueryWarnings warnings={report.warnings} />
        <Notice>No request in this window matches, so there is nothing to measure yet.</Notice>
      </div>
    );
  const view = { from: Date.parse(report.from), to: Date.parse(report.to), filter: objective.filter };
  const incidentBadCount = report.incidents.reduce((sum, { bad }) => sum + bad, 0);
  const isGrouped = objective.group_by.length > 0;
  return (
    <div className="grid gap-4">
      <QueryWarnings warnings={report.warnings} />
      <Stats>
        <Stat
          label={isGrouped ? "Error budget, all groups" : "Error budget"}
          value={<ErrorBudget remaining={error_budget_remaining} />}
          note={`${formatNumber(total - good)} bad of ${formatNumber(total * (1 - objective.target))} allowed`}
        />
        <Stat label="Good" value={formatSli(sli)} note={`Target: ${formatTarget(objective.target)}`} />
        <Stat
          label={<Term meaning={BURN_RATE_MEANING}>Burn rate</Term>}
          value={<BurnRate rate={burn_rate_1h} />}
          note="Last hour"
        />
        <Stat label="Requests" value={formatNumber(total)} />
      </Stats>
      <BurnDownCard objective={objective} report={report} chartActions={chartActions} />
      {isGrouped && <GroupsCard report={report} getGroupLink={getGroupLink} />}
      <SpendCard
        title="Incidents that spent the budget"
        description={
          incidentBadCount > 0 &&
          `These account for ${formatPercent(Math.min(1, incidentBadCount / (total - good)))} of the bad requests.`
        }
        noun="Incident"
        rows={report.incidents}
        renderName={({ id, title, started_at }) => (
          <>
            <Link href={`/incidents/${id}`}>{title}</Link>{" "}
            <span className="ml-1 text-muted text-xs">
              <Time value={started_at} />
            </span>
          </>
        )}
      />
      <div className="grid items-start gap-4 lg:grid-cols-2">
        <SpendCard
          title="Worst tenants"
          noun="Tenant"
          rows={report.tenants}
          renderName={({ name }) => <Link href={buildTenantLink(name, view)}>{formatLabel(name)}</Link>}
        />
        <SpendCard
          title="Worst pools"
          noun="Pool of the first attempt"
          rows={report.pools}
          renderName={({ name }) => (name ? <Link href={buildPoolLink(name, view)}>{name}</Link> : formatLabel(name))}
        />
      </div>
    </div>
  );
}

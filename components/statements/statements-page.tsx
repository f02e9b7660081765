"use client";

import { useMutation } from "@tanstack/react-query";
import { ChevronLeft, ChevronRight, Download } from "lucide-react";
import { parseAsString, useQueryStates } from "nuqs";
import { useState } from "react";
import { useHasAllTenantAccess } from "#components/access/use-current-user.ts";
import { DimensionSelect } from "#components/controls/dimension-select.tsx";
import { FilterChips, FilterMenu } from "#components/controls/filter-controls.tsx";
import { downloadFile } from "#components/data/download.ts";
import { useApi } from "#components/data/use-api.ts";
import { QueryWarnings } from "#components/labels/query-warnings.tsx";
import { Notice } from "#components/ui/badge.tsx";
import { Button } from "#components/ui/button.tsx";
import { Card, Stat, Stats } from "#components/ui/card.tsx";
import { FormError } from "#components/ui/field.tsx";
import { Link } from "#components/ui/link.tsx";
import { Page } from "#components/ui/page.tsx";
import { ShareCell } from "#components/ui/share-cell.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import { type Column, MoreRows, Table } from "#components/ui/table.tsx";
import { parseAsDimension } from "#components/view/dimension-param.ts";
import { formatDimension, pickFilter, TRAFFIC_DIMENSIONS } from "#components/view/dimensions.ts";
import { createFixedRange } from "#components/view/range.ts";
import { useFilter } from "#components/view/use-filter.ts";
import type { Statement, StatementRow } from "#lib/analysis/index.ts";
import type { Dimension } from "#lib/model/index.ts";
import { formatCount, formatLabel, formatNumber, MINUTE } from "#lib/util/pure.ts";
import { CommitmentsCard } from "./commitments-card.tsx";
import { addMonths, formatAmount, formatChange, formatMonth } from "./format.ts";

const ROWS_PER_PAGE = 12;
const PARAMS = { month: parseAsString, by: parseAsDimension(TRAFFIC_DIMENSIONS).withDefault("tenant") };

const describeUnpriced = (attempts: number) => attempts > 0 && `+ ${formatCount(attempts, "unpriced attempt")}`;

function Amount({ usd, unpricedAttempts }: { usd: number | null; unpricedAttempts: number }) {
  return (
    <>
      {formatAmount(usd)}
      {unpricedAttempts > 0 && (
        <div className="whitespace-normal text-warn text-xs">{describeUnpriced(unpricedAttempts)}</div>
      )}
    </>
  );
}

function StatementTable({ statement, dimension }: { statement: Statement; dimension: Dimension }) {
  const [shownCount, setShownCount] = useState(ROWS_PER_PAGE);
  const { rows, total, month } = statement;
  const provisionedColumn: Column<StatementRow> = {
    key: "provisioned",
    header: "Of which provisioned",
    hint: "A share of the provisioned pools' fixed cost, by tokens used.",
    numeric: true,
    secondary: true,
    cell: (row) => formatAmount(row.provisioned_usd),
  };
  const columns: Column<StatementRow>[] = [
    {
      key: "label",
      header: formatDimension(dimension),
      className: "wrap-anywhere min-w-32 font-medium",
      cell: (row) => formatLabel(row[dimension]),
    },
    {
      key: "cost",
      header: "Cost",
      numeric: true,
      cell: (row) => <Amount usd={row.cost_usd} unpricedAttempts={row.unpriced_attempts} />,
    },
    {
      key: "share",
      header: "Share",
      numeric: true,
      secondary: true,
      cell: (row) => <ShareCell part={row.cost_usd} whole={total.cost_usd} />,
    },
    ...(total.provisioned_usd > 0 ? [provisionedColumn] : []),
    {
      key: "previous",
      header: formatMonth(addMonths(month, -1)),
      numeric: true,
      secondary: true,
      cell: (row) => <Amount usd={row.previous_cost_usd} unpricedAttempts={row.previous_unpriced_attempts} />,
    },
    { key: "change", header: "Change", numeric: true, className: "max-md:whitespace-normal", cell: formatChange },
    { key: "tokens", header: "Tokens", numeric: true, secondary: true, cell: ({ tokens }) => formatNumber(tokens) },
    {
      key: "attempts",
      header: "Attempts",
      numeric: true,
      secondary: true,
      cell: ({ attempts }) => formatNumber(attempts),
    },
  ];
  return (
    <Card flush>
      <Table
        label="Statement"
        columns={columns}
        rows={rows.slice(0, shownCount)}
        rowKey={(_, index) => index}
        empty={<EmptyState title={`No usage in ${formatMonth(month)} or the month before`} />}
      />
      <MoreRows shown={shownCount} total={rows.length} onMore={() => setShownCount(shownCount + 8 * ROWS_PER_PAGE)} />
    </Card>
  );
}

function StatementTotals({ statement: { total, month, complete } }: { statement: Statement }) {
  return (
    <Stats>
      <Stat
        label={`${formatMonth(month)}${complete ? "" : ", so far"}`}
        value={formatAmount(total.cost_usd)}
        note={describeUnpriced(total.unpriced_attempts)}
      />
      <Stat
        label={formatMonth(addMonths(month, -1))}
        value={formatAmount(total.previous_cost_usd)}
        note={describeUnpriced(total.previous_unpriced_attempts)}
      />
      <Stat label="Change" value={formatChange(total)} note={!complete && "Part of a month against a whole one"} />
    </Stats>
  );
}

export function StatementsPage() {
  const [{ month, by }, setParams] = useQueryStates(PARAMS, { history: "push" });

  const filter = pickFilter(useFilter().filter, TRAFFIC_DIMENSIONS);
  const hasAllTenantAccess = useHasAllTenantAccess();
  const body = { month: month ?? undefined, group_by: [by], filter };
  const query = useApi<Statement>("/api/v1/statement", { body, refresh: MINUTE });
  const { data: statement, isPlaceholderData } = query;
  const download = useMutation({
    mutationFn: (name: string) =>
      downloadFile("/api/v1/statement/csv", body, `loadline-statement-${name}-by-${by}.csv`),
  });

  const renderControls = ({ month: shownMonth, complete, from, to, timezone }: Statement) => (
    <>
      <Button
        aria-label="Previous month"
        disabled={isPlaceholderData}
        onClick={() => setParams({ month: addMonths(shownMonth, -1) })}
      >
        <ChevronLeft />
      </Button>
      <span className="px-1 font-medium">{formatMonth(shownMonth)}</span>
      <Button
        aria-label="Next month"
        disabled={isPlaceholderData || !complete}
        onClick={() => setParams({ month: addMonths(shownMonth, 1) })}
      >
        <ChevronRight />
      </Button>
      <DimensionSelect aria-label="Group by" value={by} onChange={(next) => setParams({ by: next })} />
      <FilterMenu
        range={createFixedRange(Date.parse(from), Date.parse(to), Date.now(), timezone)}
        dimensions={TRAFFIC_DIMENSIONS}
        activeFilter={filter}
      />
      <Button disabled={download.isPending || isPlaceholderData} onClick={() => download.mutate(shownMonth)}>
        <Download />
        Export CSV
      </Button>
    </>
  );
  return (
    <Page
      title="Statements"
      description={`What each team or tenant pays, by calendar month${statement ? ` in ${statement.timezone}` : ""}.`}
      actions={statement && renderControls(statement)}
    >
      <FilterChips dimensions={TRAFFIC_DIMENSIONS} />
      <FormError error={download.error} />
      <QueryBoundary query={query} height={480}>
        {(data) => (
          <div className="grid gap-4">
            <StatementTotals statement={data} />
            <QueryWarnings warnings={data.warnings} />
            {hasAllTenantAccess && data.total.unpriced_attempts > 0 && (
              <Notice tone="warn">
                Some usage has no price, so its cost is missing.{" "}
                <Link href="/settings/providers?prices=" className="underline">
                  Add a price
                </Link>
                , or a commitment if the pool is provisioned.
              </Notice>
            )}
            <StatementTable statement={data} dimension={data.group_by[0] ?? by} />
            {hasAllTenantAccess && <CommitmentsCard statement={data} />}
          </div>
        )}
      </QueryBoundary>
    </Page>
  );
}

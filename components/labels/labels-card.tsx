"use client";

import { useLabelList } from "#components/data/use-dimensions.ts";
import { Badge } from "#components/ui/badge.tsx";
import { Card } from "#components/ui/card.tsx";
import { Code } from "#components/ui/code-block.tsx";
import { Link } from "#components/ui/link.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import { type Column, Table } from "#components/ui/table.tsx";
import { buildPageLink, OVERFLOW_LABEL } from "#lib/model/index.ts";
import type { LabelSummary } from "#lib/query/index.ts";
import { formatNumber } from "#lib/util/pure.ts";

const COLUMNS: Column<LabelSummary>[] = [
  {
    key: "name",
    header: "Label",
    className: "wrap-anywhere font-medium",
    cell: ({ dimension }) => (
      <Link href={buildPageLink("/explore", {}, { group_by: dimension })} className="quiet-link">
        {dimension}
      </Link>
    ),
  },
  {
    key: "cardinality",
    header: "Values",
    numeric: true,
    cell: ({ cardinality, overflowed }) => (
      <span className="flex flex-wrap items-center justify-end gap-2">
        {overflowed && <Badge tone="warn">More under {OVERFLOW_LABEL}</Badge>}
        {formatNumber(cardinality)}
      </span>
    ),
  },
];

export function LabelsCard() {
  const empty = (
    <EmptyState title="No custom labels yet">
      Add <Code>{'"labels": {"environment": "prod"}'}</Code> to a record, or give its key default labels.
    </EmptyState>
  );
  return (
    <Card title="Labels" description="Your own labels in the last 30 days, and how many values each had." flush>
      <QueryBoundary query={useLabelList()}>
        {({ labels }) => (
          <Table label="Labels" columns={COLUMNS} rows={labels} rowKey={({ name }) => name} empty={empty} />
        )}
      </QueryBoundary>
    </Card>
  );
}

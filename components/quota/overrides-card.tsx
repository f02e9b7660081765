"use client";

import { fetchJson } from "#components/data/api.ts";
import { Badge } from "#components/ui/badge.tsx";
import { Card } from "#components/ui/card.tsx";
import { ConfirmButton } from "#components/ui/confirm-button.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import { type Column, Table } from "#components/ui/table.tsx";
import { Time } from "#components/ui/time.tsx";
import type { Filter } from "#lib/model/index.ts";
import { describeOverrideEffect, describeOverrideFilter, type Override } from "#lib/quota/pure.ts";
import { OverrideDialog } from "./override-dialog.tsx";
import { useActiveOverrides, useCanOverride } from "./use-overrides.ts";

const COLUMNS: Column<Override>[] = [
  {
    key: "effect",
    header: "Override",
    className: "py-1.5",
    cell: (override) => (
      <div className="flex flex-wrap items-center gap-x-2 gap-y-0.5">
        <Badge tone={override.paused ? "warn" : "accent"}>{describeOverrideEffect(override)}</Badge>
        <span className="wrap-anywhere font-medium">{describeOverrideFilter(override.filter)}</span>
      </div>
    ),
  },
  { key: "reason", header: "Reason", secondary: true, className: "wrap-anywhere", cell: ({ reason }) => reason },
  { key: "by", header: "By", secondary: true, className: "wrap-anywhere text-muted", cell: (row) => row.created_by },
  { key: "until", header: "Until", numeric: true, cell: ({ expires_at }) => <Time value={expires_at} /> },
];

const END_COLUMN: Column<Override> = {
  key: "actions",
  header: <span className="sr-only">Actions</span>,
  numeric: true,
  cell: ({ id, filter }) => (
    <ConfirmButton
      label="End"
      title="End this override?"
      action={() => fetchJson(`/api/v1/overrides/${id}`, { method: "DELETE" })}
    >
      Calls of {describeOverrideFilter(filter)} return to their policy's limits within 5 seconds.
    </ConfirmButton>
  ),
};

/** The active overrides that overlap `filter`. Without `filter`, it lists all of them and is shown even when empty. */
export function OverridesCard({ filter }: { filter?: Filter }) {
  const canOverride = useCanOverride();
  const { query, overrides } = useActiveOverrides(filter ?? {});
  if (filter && overrides.length === 0) return null;
  return (
    <Card
      title="Overrides"
      description="Temporary caps and pauses, which every governor enforces."
      actions={!filter && <OverrideDialog />}
      flush
    >
      <QueryBoundary query={query}>
        {() => (
          <Table
            label="Overrides"
            columns={canOverride ? [...COLUMNS, END_COLUMN] : COLUMNS}
            rows={overrides}
            rowKey={({ id }) => id}
            empty={<EmptyState title="No active overrides">No tenant or workload is capped or paused.</EmptyState>}
          />
        )}
      </QueryBoundary>
    </Card>
  );
}

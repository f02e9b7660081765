"use client";

import { useSearchParams } from "next/navigation";
import { useApi } from "#components/data/use-api.ts";
import { ButtonLink } from "#components/ui/button.tsx";
import { Card } from "#components/ui/card.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import { type Column, Table } from "#components/ui/table.tsx";
import { Time } from "#components/ui/time.tsx";
import type { AuditEntry } from "#lib/auth/index.ts";

const PAGE_SIZE = 100;

/** Lists the changed fields, or the request's own fields for an entry without an object's values. */
function listDetails({ changes, before, after, details: { write_only_fields, ...details } }: AuditEntry): string[] {
  const requestFields = Object.entries(before || after ? {} : details)
    .filter(([, value]) => value !== null)
    .map(([field, value]) => `${field}: ${typeof value === "string" ? value : JSON.stringify(value)}`);
  const secrets = Array.isArray(write_only_fields) ? write_only_fields.map((field) => `${field}: set, not shown`) : [];
  return [...changes, ...secrets, ...requestFields];
}

function renderAction({ action, object }: AuditEntry) {
  return (
    <>
      {object && <div className="wrap-anywhere font-medium first-letter:uppercase">{object}</div>}
      {action}
    </>
  );
}

const COLUMNS: Column<AuditEntry>[] = [
  { key: "ts", header: "Time", cell: (entry) => <Time value={entry.ts} />, className: "md:whitespace-nowrap" },
  { key: "actor", header: "Who", cell: (entry) => entry.actor, className: "wrap-anywhere lg:min-w-48" },
  { key: "action", header: "What", cell: renderAction },
  {
    key: "details",
    header: "Details",
    cell: (entry) => listDetails(entry).join(" · "),
    className: "wrap-anywhere md:min-w-48 text-muted",
  },
];

export default function AuditPage() {
  const before = useSearchParams().get("before");
  const search = new URLSearchParams({ limit: String(PAGE_SIZE), ...(before && { before }) });
  const query = useApi<{ entries: AuditEntry[] }>(`/api/v1/audit?${search}`);
  const lastEntry = query.data?.entries[PAGE_SIZE - 1];
  const paging = (
    <>
      {before && <ButtonLink href="/settings/audit">Newest</ButtonLink>}
      {lastEntry && <ButtonLink href={`/settings/audit?before=${lastEntry.id}`}>Older</ButtonLink>}
    </>
  );
  return (
    <Card title="Audit log" description="Every change, import and login attempt, newest first." actions={paging} flush>
      <QueryBoundary query={query}>
        {({ entries }) => (
          <Table
            label="Audit log"
            stacked
            columns={COLUMNS}
            rows={entries}
            rowKey={(entry) => entry.id}
            empty={<EmptyState title="No entries" />}
          />
        )}
      </QueryBoundary>
    </Card>
  );
}

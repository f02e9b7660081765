"use client";

import { useCurrentUser } from "#components/access/use-current-user.ts";
import { fetchJson } from "#components/data/api.ts";
import { useApi } from "#components/data/use-api.ts";
import { Badge } from "#components/ui/badge.tsx";
import { Card } from "#components/ui/card.tsx";
import { ConfirmButton } from "#components/ui/confirm-button.tsx";
import { Link } from "#components/ui/link.tsx";
import { type Column, Table } from "#components/ui/table.tsx";
import { RelativeTime, Time } from "#components/ui/time.tsx";
import { buildPageLink } from "#lib/model/index.ts";
import type { ImportSummary } from "#lib/sources/index.ts";
import { ceilTo, floorTo, MINUTE, SECOND } from "#lib/util/pure.ts";

/** Links to the overview of the records from `from` to `to`, both included. */
export const buildImportLink = (from: string, to: string) =>
  buildPageLink("/", { from: floorTo(Date.parse(from), MINUTE), to: ceilTo(Date.parse(to) + 1, MINUTE) });

const getFileName = ({ name }: ImportSummary) => name ?? "Unnamed file";

const createCountColumn = (key: "accepted" | "duplicates" | "rejected", header: string): Column<ImportSummary> => ({
  key,
  header,
  numeric: true,
  secondary: key !== "accepted",
  cell: (entry) => entry[key].toLocaleString("en-US"),
});

const COLUMNS: Column<ImportSummary>[] = [
  {
    key: "name",
    header: "File",
    className: "break-all font-medium",
    cell: (entry) => (
      <>
        {getFileName(entry)}{" "}
        {entry.state !== "done" && (
          <Badge tone="warn">{entry.state === "removing" ? "Partly removed" : "Unfinished"}</Badge>
        )}
      </>
    ),
  },
  { key: "created", header: "Imported", cell: ({ created_at }) => <RelativeTime value={created_at} /> },
  {
    key: "range",
    header: "Records",
    secondary: true,
    cell: ({ from, to }) => (
      <Link href={buildImportLink(from, to)}>
        <Time value={from} /> to <Time value={to} />
      </Link>
    ),
  },
  createCountColumn("accepted", "Accepted"),
  createCountColumn("duplicates", "Duplicates"),
  createCountColumn("rejected", "Rejected"),
];

const REMOVE_COLUMN: Column<ImportSummary> = {
  key: "actions",
  header: "",
  numeric: true,
  className: "w-0",
  cell: (entry) => (
    <ConfirmButton
      label="Remove"
      title={`Remove the import of ${getFileName(entry)}?`}
      action={() => fetchJson(`/api/v1/imports/${entry.id}?partial=true`, { method: "DELETE" })}
    >
      Its records leave every figure. A record stays if another import or a sender also has it, or if it is past raw
      retention.
    </ConfirmButton>
  ),
};

export function ImportHistory() {
  const imports = useApi<{ imports: ImportSummary[] }>("/api/v1/imports", { refresh: 10 * SECOND }).data?.imports ?? [];
  const editable = useCurrentUser().hasPermission("edit");
  if (imports.length === 0) return null;
  return (
    <Card title="Imports" description="Uploads and runs of the import command, within raw retention." flush>
      <Table
        label="Imports"
        columns={editable ? [...COLUMNS, REMOVE_COLUMN] : COLUMNS}
        rows={imports}
        rowKey={({ id }) => id}
      />
    </Card>
  );
}

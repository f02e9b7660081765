"use client";

import { PagedTable } from "#components/alerts/paged-table.tsx";
import { REFRESH_INTERVAL_MS, useAlertAccess } from "#components/alerts/use-alerting.ts";
import { fetchJson } from "#components/data/api.ts";
import { useApi } from "#components/data/use-api.ts";
import { Button } from "#components/ui/button.tsx";
import { Card } from "#components/ui/card.tsx";
import { Code } from "#components/ui/code-block.tsx";
import { ConfirmButton } from "#components/ui/confirm-button.tsx";
import { Link } from "#components/ui/link.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import type { Column } from "#components/ui/table.tsx";
import { Time } from "#components/ui/time.tsx";
import { describeFilter } from "#lib/alerts/pure.ts";
import type { Annotation } from "#lib/query/index.ts";
import type { Versioned } from "#lib/util/index.ts";
import { AnnotationDialog } from "./annotation-dialog.tsx";
import { buildAnnotationLink } from "./use-annotations.ts";

const COLUMNS: Column<Versioned<Annotation>>[] = [
  {
    key: "text",
    header: "Change",
    className: "wrap-anywhere min-w-36 py-1.5",
    cell: ({ id, text, filter }) => (
      <>
        <Link href={buildAnnotationLink(id)} className="quiet-link font-medium">
          {text}
        </Link>
        <p className="text-muted text-xs">{describeFilter(filter)}</p>
      </>
    ),
  },
  {
    key: "by",
    header: "By",
    secondary: true,
    className: "wrap-anywhere text-muted",
    cell: ({ created_by }) => created_by,
  },
  { key: "time", header: "Time", numeric: true, cell: ({ ts }) => <Time value={ts} /> },
];

const ACTIONS_COLUMN: Column<Versioned<Annotation>> = {
  key: "actions",
  header: "",
  numeric: true,
  cell: (annotation) => (
    <>
      <AnnotationDialog
        annotation={annotation}
        trigger={
          <Button variant="ghost" size="sm">
            Edit
          </Button>
        }
      />
      <ConfirmButton
        label="Delete"
        title="Delete this annotation?"
        action={() => fetchJson(`/api/v1/annotations/${annotation.id}`, { method: "DELETE" })}
      >
        {annotation.text}
      </ConfirmButton>
    </>
  ),
};

export function AnnotationsList() {
  const { canEdit } = useAlertAccess();
  const query = useApi<{ annotations: Versioned<Annotation>[] }>("/api/v1/annotations", {
    refresh: 3 * REFRESH_INTERVAL_MS,
  });
  return (
    <Card
      title="Annotations"
      description="Deploys and other changes. Open one to compare the traffic before and after it."
      actions={<AnnotationDialog trigger={<Button>New annotation</Button>} />}
      flush
    >
      <QueryBoundary query={query}>
        {({ annotations }) => (
          <PagedTable
            label="Annotations"
            columns={canEdit ? [...COLUMNS, ACTIONS_COLUMN] : COLUMNS}
            rows={annotations}
            rowKey={({ id }) => id}
            empty={
              <EmptyState title="No annotations yet">
                Send <Code>labels.version</Code> with your records, and each deploy is annotated automatically.
              </EmptyState>
            }
          />
        )}
      </QueryBoundary>
    </Card>
  );
}

"use client";

import { AlertsFrame } from "#components/alerts/alerts-frame.tsx";
import { PagedTable } from "#components/alerts/paged-table.tsx";
import { REFRESH_INTERVAL_MS } from "#components/alerts/use-alerting.ts";
import { useApi } from "#components/data/use-api.ts";
import { Card } from "#components/ui/card.tsx";
import { Link } from "#components/ui/link.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import type { Column } from "#components/ui/table.tsx";
import { Time } from "#components/ui/time.tsx";
import type { Incident } from "#lib/alerts/index.ts";
import { CAUSES } from "#lib/model/index.ts";
import { formatCount, formatDuration, formatValue } from "#lib/util/pure.ts";
import { IncidentBadge } from "./incident-badge.tsx";

const COLUMNS: Column<Incident>[] = [
  { key: "state", header: "State", className: "w-20", cell: (incident) => <IncidentBadge incident={incident} /> },
  {
    key: "incident",
    header: "Incident",
    className: "wrap-anywhere min-w-36 py-1.5",
    cell: ({ id, title, cause, severity, alert_count }) => (
      <>
        <Link href={`/incidents/${id}`} className="quiet-link font-medium">
          {title}
        </Link>
        <p className="text-muted text-xs">
          {[severity, cause && CAUSES[cause].title, formatCount(alert_count, "alert")].filter(Boolean).join(" · ")}
        </p>
      </>
    ),
  },
  {
    key: "impact",
    header: "Impacted requests",
    numeric: true,
    secondary: true,
    cell: (incident) => formatValue("count", incident.impacted_requests),
  },
  { key: "started", header: "Started", numeric: true, cell: ({ started_at }) => <Time value={started_at} /> },
  {
    key: "duration",
    header: "Lasted",
    numeric: true,
    secondary: true,
    cell: ({ started_at, resolved_at }) =>
      resolved_at ? formatDuration(Date.parse(resolved_at) - Date.parse(started_at)) : "ongoing",
  },
];

export function IncidentsPage() {
  const query = useApi<{ incidents: Incident[]; truncated: boolean }>("/api/v1/incidents?limit=200", {
    refresh: REFRESH_INTERVAL_MS,
  });
  return (
    <AlertsFrame>
      <Card title="Incidents" description={query.data?.truncated ? "The latest 200." : "The last 30 days."} flush>
        <QueryBoundary query={query}>
          {({ incidents }) => (
            <PagedTable
              label="Incidents"
              columns={COLUMNS}
              rows={incidents}
              rowKey={({ id }) => id}
              empty={<EmptyState title="No incidents">An incident opens when an alert fires.</EmptyState>}
            />
          )}
        </QueryBoundary>
      </Card>
    </AlertsFrame>
  );
}

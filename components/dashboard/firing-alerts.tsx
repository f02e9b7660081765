"use client";

import { Badge } from "#components/ui/badge.tsx";
import { ButtonLink } from "#components/ui/button.tsx";
import { Card } from "#components/ui/card.tsx";
import { Link } from "#components/ui/link.tsx";
import { type Column, Table } from "#components/ui/table.tsx";
import { RelativeTime } from "#components/ui/time.tsx";
import type { Alert } from "#lib/alerts/index.ts";
import { describeLabels, describeMetConditions, isUrgent } from "#lib/alerts/pure.ts";
import { useOpenAlerts } from "./use-incidents.ts";

const MAX_VISIBLE_ALERTS = 6;

function AlertStateBadge({ alert: { state, muted, severity } }: { alert: Alert }) {
  if (muted) return <Badge>{muted === "silenced" ? "Silenced" : "Inhibited"}</Badge>;
  if (state === "no_data") return <Badge tone="warn">No data</Badge>;
  return <Badge tone={isUrgent(severity) ? "danger" : "warn"}>Firing</Badge>;
}

const COLUMNS: Column<Alert>[] = [
  { key: "state", header: "State", className: "w-20", cell: (alert) => <AlertStateBadge alert={alert} /> },
  {
    key: "rule",
    header: "Rule",
    className: "font-medium md:whitespace-nowrap",
    cell: ({ id, rule }) => <Link href={`/alerts/${id}`}>{rule}</Link>,
  },
  {
    key: "group",
    header: "For",
    className: "wrap-anywhere",
    cell: (alert) => <Link href={alert.link}>{describeLabels(alert.labels) || "All traffic"}</Link>,
  },
  {
    key: "readings",
    header: "Readings",
    secondary: true,
    className: "text-muted",
    cell: ({ conditions }) => describeMetConditions(conditions),
  },
  {
    key: "since",
    header: "Fired",
    numeric: true,
    secondary: true,
    cell: (alert) => <RelativeTime value={alert.fired_at ?? alert.since} />,
  },
];

/** The firing alerts that match the page's filter. Renders nothing if there are none. */
export function FiringAlerts() {
  const firing = useOpenAlerts().alerts.filter(({ state }) => state !== "pending");
  if (!firing.length) return null;
  const allAlertsLink = (
    <ButtonLink href="/alerts" variant="ghost" size="sm" className="-my-1 -mr-1.5">
      {firing.length > MAX_VISIBLE_ALERTS ? `See all ${firing.length}` : "All alerts"}
    </ButtonLink>
  );
  return (
    <Card title="Firing alerts" flush actions={allAlertsLink}>
      <Table
        label="Firing alerts"
        columns={COLUMNS}
        rows={firing.slice(0, MAX_VISIBLE_ALERTS)}
        rowKey={({ id }) => id}
      />
    </Card>
  );
}

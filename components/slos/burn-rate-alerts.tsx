"use client";

import { useAlerts, useRules } from "#components/alerts/use-alerting.ts";
import { Badge } from "#components/ui/badge.tsx";
import { Card } from "#components/ui/card.tsx";
import { Link } from "#components/ui/link.tsx";
import { QueryBoundary } from "#components/ui/states.tsx";
import { type Column, Table } from "#components/ui/table.tsx";
import type { ListedRule } from "#lib/alerts/index.ts";
import { describeExpression, isUrgent } from "#lib/alerts/pure.ts";

function RuleState({ rule: { id, enabled, severity } }: { rule: ListedRule }) {
  const alerts = useAlerts().data?.alerts.filter(({ rule_id, state }) => rule_id === id && state === "firing");
  if (!enabled) return <Badge>Disabled</Badge>;
  if (!alerts?.[0]) return alerts && <span className="text-muted">Quiet</span>;
  return (
    <Link href={alerts.length === 1 ? `/alerts/${alerts[0].id}` : "/alerts"}>
      <Badge tone={isUrgent(severity) ? "danger" : "warn"}>{alerts.length} firing</Badge>
    </Link>
  );
}

const COLUMNS: Column<ListedRule>[] = [
  {
    key: "rule",
    header: "Rule",
    className: "wrap-anywhere py-2",
    cell: ({ id, name, when }) => (
      <>
        <Link href={`/alerts/rules/${id}`} className="quiet-link font-medium">
          {name}
        </Link>
        {("any" in when ? when.any : [when]).map((part, index) => (
          <p key={describeExpression(part)} className="text-muted text-xs">
            {index > 0 && "or "}
            {describeExpression(part)}
          </p>
        ))}
      </>
    ),
  },
  { key: "severity", header: "Severity", secondary: true, cell: ({ severity }) => severity },
  {
    key: "receivers",
    header: "Goes to",
    className: "wrap-anywhere min-w-20",
    cell: ({ receivers }) => receivers.join(", ") || <span className="text-warn">Nobody</span>,
  },
  { key: "state", header: "Now", numeric: true, cell: (rule) => <RuleState rule={rule} /> },
];

/** The rules on the SLO named `sloName`, with their routing and state. */
export function BurnRateAlerts({ sloName }: { sloName: string }) {
  return (
    <Card
      title="Burn-rate alerts"
      description="Their thresholds follow the target and the window. Edit a rule to route or disable it."
      flush
    >
      <QueryBoundary query={useRules()} height={140}>
        {({ rules }) => (
          <Table
            label="Burn-rate alerts"
            columns={COLUMNS}
            rows={rules.filter(({ slo }) => slo === sloName)}
            rowKey={({ id }) => id}
          />
        )}
      </QueryBoundary>
    </Card>
  );
}

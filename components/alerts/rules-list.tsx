"use client";

import { ManagedBadge } from "#components/configuration/managed-badge.tsx";
import { fetchJson } from "#components/data/api.ts";
import { useAction } from "#components/data/use-api.ts";
import { Badge } from "#components/ui/badge.tsx";
import { Card } from "#components/ui/card.tsx";
import { Command } from "#components/ui/command.tsx";
import { Checkbox, FormError } from "#components/ui/field.tsx";
import { Link } from "#components/ui/link.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import { type Column, Table } from "#components/ui/table.tsx";
import type { Alert, ListedRule } from "#lib/alerts/index.ts";
import { describeExpression, describeFilter, isUrgent } from "#lib/alerts/pure.ts";
import { RuleUpdateNotices } from "./rule-updates.tsx";
import { useAlertAccess, useAlerts, useRules } from "./use-alerting.ts";

function summarizeRule({ when, window, group_by, filter }: ListedRule): string {
  const scope = Object.keys(filter).length > 0 && `where ${describeFilter(filter)}`;
  return [describeExpression(when), `window ${window}`, group_by.length > 0 && `by ${group_by.join(" and ")}`, scope]
    .filter(Boolean)
    .join(" · ");
}

function RuleToggle({ rule }: { rule: ListedRule }) {
  const { canEdit } = useAlertAccess();
  const path = `/api/v1/rules/${rule.id}`;
  // The listed copy may be out of date, and saving it would revert a newer edit.
  const toggle = useAction(async (enabled: boolean) =>
    fetchJson(path, { method: "PUT", body: { ...(await fetchJson<ListedRule>(path)), enabled } }),
  );
  return (
    <>
      <Checkbox
        label={<span className="sr-only">{rule.name} is on</span>}
        checked={toggle.isPending ? toggle.variables : rule.enabled}
        disabled={!canEdit}
        onChange={(event) => toggle.mutate(event.target.checked)}
      />
      <FormError error={toggle.error} />
    </>
  );
}

function RuleStatus({ rule, alerts }: { rule: ListedRule; alerts: Alert[] | undefined }) {
  if (!rule.enabled) return <span className="text-muted">Off</span>;
  if (rule.error) return <Badge tone="danger">Failing</Badge>;
  if (!alerts) return null;
  const open = alerts.filter(({ rule_id }) => rule_id === rule.id);
  if (open.length === 0) return <span className="text-muted">Quiet</span>;
  const firing = open.filter(({ state }) => state !== "pending").length;
  return (
    <Link href={`/alerts?rule=${rule.id}`} className="inline-flex min-h-6 items-center">
      {firing > 0 ? (
        <Badge tone={isUrgent(rule.severity) ? "danger" : "warn"}>{firing} firing</Badge>
      ) : (
        <Badge>{open.length} pending</Badge>
      )}
    </Link>
  );
}

export function RulesList() {
  const alerts = useAlerts().data?.alerts;
  const columns: Column<ListedRule>[] = [
    { key: "on", header: "On", className: "w-8", cell: (rule) => <RuleToggle rule={rule} /> },
    {
      key: "rule",
      header: "Rule",
      className: "wrap-anywhere py-2",
      cell: (rule) => (
        <>
          <Link href={`/alerts/rules/${rule.id}`} className="quiet-link font-medium">
            {rule.name}
          </Link>
          <ManagedBadge section="rules" name={rule.name} />
          <p className="text-muted text-xs">{rule.description || summarizeRule(rule)}</p>
          {rule.enabled && rule.error && <p className="text-danger text-xs">{rule.error}</p>}
        </>
      ),
    },
    { key: "severity", header: "Severity", secondary: true, cell: ({ severity }) => severity },
    {
      key: "receivers",
      header: "Goes to",
      secondary: true,
      className: "wrap-anywhere min-w-28",
      cell: ({ receivers, enabled }) =>
        receivers.join(", ") || <span className={enabled ? "text-warn" : "text-muted"}>Nobody</span>,
    },
    { key: "status", header: "Now", numeric: true, cell: (rule) => <RuleStatus rule={rule} alerts={alerts} /> },
  ];
  const description = (
    <>
      To keep them in version control: <Command>rules export</Command>
    </>
  );
  return (
    <Card title="Rules" description={description} flush>
      <RuleUpdateNotices />
      <QueryBoundary query={useRules()} height={400}>
        {({ rules }) => (
          <Table
            label="Rules"
            columns={columns}
            rows={rules.toSorted((a, b) => Number(isUrgent(b.severity)) - Number(isUrgent(a.severity)))}
            rowKey={({ id }) => id}
            empty={<EmptyState title="There are no rules">Nothing will alert until you add one.</EmptyState>}
          />
        )}
      </QueryBoundary>
    </Card>
  );
}

"use client";

import { parseAsString, parseAsStringLiteral, useQueryStates } from "nuqs";
import { useApi } from "#components/data/use-api.ts";
import { Card } from "#components/ui/card.tsx";
import { Select } from "#components/ui/field.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import { Segmented } from "#components/ui/tabs.tsx";
import { RelativeTime } from "#components/ui/time.tsx";
import { useNow } from "#components/view/use-now.ts";
import type { Alert } from "#lib/alerts/index.ts";
import { toMilliseconds } from "#lib/alerts/pure.ts";
import { formatCount, formatIsoTime, HOUR } from "#lib/util/pure.ts";
import { AlertActions } from "./alert-actions.tsx";
import { ALERT_COLUMNS, HISTORY_COLUMNS } from "./alert-columns.tsx";
import { PagedTable } from "./paged-table.tsx";
import { REFRESH_INTERVAL_MS, useAlertAccess, useAlerts, useRules } from "./use-alerting.ts";

const HISTORY_RANGES = ["1d", "7d", "30d"] as const;
const PARAMS = { last: parseAsStringLiteral(HISTORY_RANGES).withDefault("7d"), rule: parseAsString.withDefault("") };

function summarizeAlerts(alerts: Alert[]): string {
  const pending = alerts.filter(({ state }) => state === "pending").length;
  const muted = alerts.filter(({ state, muted }) => state !== "pending" && muted).length;
  return Object.entries({ firing: alerts.length - pending - muted, muted, pending })
    .filter(([, count]) => count > 0)
    .map(([word, count]) => `${count} ${word}`)
    .join(" · ");
}

export function AlertsList() {
  const [{ last, rule }, setParams] = useQueryStates(PARAMS, { history: "push" });
  const { canEdit } = useAlertAccess();
  const open = useAlerts();
  const rules = useRules().data?.rules;
  const from = formatIsoTime(useNow(HOUR) - toMilliseconds(last));
  const history = useApi<{ alerts: Alert[]; truncated: boolean }>(
    `/api/v1/alerts/history?${new URLSearchParams({ from, ...(rule && { rule }) })}`,
    { refresh: 3 * REFRESH_INTERVAL_MS },
  );
  const filterByRule = (alerts: Alert[]) => alerts.filter(({ rule_id }) => !rule || rule_id === rule);
  const evaluatedAt = open.data?.evaluated_at;
  const ruleFilter = rules && (
    <Select
      aria-label="Rule"
      className="max-w-56"
      value={rule}
      onChange={(event) => setParams({ rule: event.target.value })}
    >
      <option value="">All rules</option>
      {rules.map(({ id, name }) => (
        <option key={id} value={id}>
          {name}
        </option>
      ))}
    </Select>
  );
  const actions = {
    key: "actions",
    header: "",
    numeric: true,
    secondary: true,
    cell: (alert: Alert) => <AlertActions alert={alert} compact />,
  };

  return (
    <>
      <Card
        title="Open"
        description={open.data && summarizeAlerts(filterByRule(open.data.alerts))}
        actions={ruleFilter}
        flush
      >
        <QueryBoundary query={open}>
          {({ alerts }) => (
            <PagedTable
              label="Open alerts"
              columns={canEdit ? [...ALERT_COLUMNS, actions] : ALERT_COLUMNS}
              rows={filterByRule(alerts)}
              rowKey={({ id }) => id}
              empty={
                <EmptyState title="Nothing is firing">
                  {rules && `${formatCount(rules.filter(({ enabled }) => enabled).length, "rule")} on. `}
                  {evaluatedAt ? (
                    <>
                      Last evaluated <RelativeTime value={evaluatedAt} />.
                    </>
                  ) : (
                    "Not evaluated yet."
                  )}
                </EmptyState>
              }
            />
          )}
        </QueryBoundary>
      </Card>
      <Card
        title="History"
        description={history.data?.truncated && "The latest only. Pick a rule or a shorter time range to see the rest."}
        actions={
          <Segmented
            label="Time range"
            options={HISTORY_RANGES.map((value) => ({ value, label: value }))}
            value={last}
            onChange={(value) => setParams({ last: value })}
          />
        }
        flush
      >
        <QueryBoundary query={history}>
          {({ alerts }) => (
            <PagedTable
              label="Past alerts"
              columns={HISTORY_COLUMNS}
              rows={alerts.filter(({ state }) => state === "resolved")}
              rowKey={({ id }) => id}
              empty={<EmptyState title={`No alert ended in the last ${last}`} />}
            />
          )}
        </QueryBoundary>
      </Card>
    </>
  );
}

"use client";

import { useParams } from "next/navigation";
import { useApi } from "#components/data/use-api.ts";
import { Notice } from "#components/ui/badge.tsx";
import { ButtonLink } from "#components/ui/button.tsx";
import { Card } from "#components/ui/card.tsx";
import { Term } from "#components/ui/hint.tsx";
import { Page } from "#components/ui/page.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import { type Column, Table } from "#components/ui/table.tsx";
import { Time } from "#components/ui/time.tsx";
import { useNow } from "#components/view/use-now.ts";
import type { Alert, ConditionResult, ListedRule } from "#lib/alerts/index.ts";
import {
  CLOSE_REASON_LABELS,
  describeThreshold,
  formatConditionValue,
  hasHistory,
  MEASURABLES,
} from "#lib/alerts/pure.ts";
import { DAY, floorTo, formatIsoTime, HOUR, MINUTE } from "#lib/util/pure.ts";
import { AlertActions } from "./alert-actions.tsx";
import { HISTORY_COLUMNS } from "./alert-columns.tsx";
import { AlertGroupLabels, StateBadge } from "./badges.tsx";
import { DeliveriesTable } from "./deliveries.tsx";
import { PagedTable } from "./paged-table.tsx";
import { SignalCharts, useSignals } from "./signal-charts.tsx";
import { matchesSilence } from "./silence-dialog.tsx";
import { SilenceNotices } from "./silences-list.tsx";
import { REFRESH_INTERVAL_MS, useAlertAccess, useRules } from "./use-alerting.ts";

const PARENT = { href: "/alerts", label: "Alerts" };

function ConditionValue({ reading }: { reading: ConditionResult | undefined }) {
  if (!reading) return null;
  const text = formatConditionValue(reading, reading.current);
  return reading.met ? <span className="font-medium text-danger">{text}, met</span> : text;
}

function Conditions({ alert: { conditions, fired_conditions, state } }: { alert: Alert }) {
  const rows = conditions.map((latest, index) => ({ latest, fired: fired_conditions?.[index] }));
  const columns: Column<(typeof rows)[number]>[] = [
    {
      key: "condition",
      header: "Condition",
      className: "wrap-anywhere",
      cell: ({ latest }) => (
        <>
          <Term meaning={MEASURABLES[latest.metric].meaning}>{MEASURABLES[latest.metric].label}</Term>{" "}
          <span className="text-muted">{describeThreshold(latest)}</span>
        </>
      ),
    },
    {
      key: "fired",
      header: "When it fired",
      numeric: true,
      // The rule may have been edited since.
      cell: ({ latest, fired }) => fired?.metric === latest.metric && <ConditionValue reading={fired} />,
    },
    {
      key: "latest",
      header: state === "resolved" ? "At the end" : "Now",
      numeric: true,
      cell: (row) => <ConditionValue reading={row.latest} />,
    },
  ];
  return <Table label="Conditions" columns={columns} rows={rows} rowKey={(_, index) => index} />;
}

function Timeline({ alert }: { alert: Alert }) {
  const events = [
    { at: alert.active_at, text: "Its conditions were first met" },
    { at: alert.fired_at, text: "Fired" },
    { at: alert.acknowledged?.at, text: `Acknowledged by ${alert.acknowledged?.by}` },
    { at: alert.state === "no_data" && alert.since, text: "Too little traffic to tell whether it recovered" },
    { at: alert.resolved_at, text: alert.reason && CLOSE_REASON_LABELS[alert.reason] },
  ].flatMap(({ at, text }) => (at ? [{ at, text }] : []));
  return (
    <ol className="grid gap-1.5">
      {events
        .sort((a, b) => Date.parse(a.at) - Date.parse(b.at))
        .map(({ at, text }) => (
          <li key={text} className="wrap-anywhere flex gap-3">
            <span className="text-muted">
              <Time value={at} format="second" />
            </span>
            {text}
          </li>
        ))}
    </ol>
  );
}

function MuteNotices({ alert }: { alert: Alert }) {
  if (alert.state === "resolved") return null;
  return (
    <>
      <SilenceNotices alerts={[alert]} />
      {alert.muted === "inhibited" && (
        <Notice>Another alert is reporting the same cause, so this one is inhibited and sends no notification.</Notice>
      )}
    </>
  );
}

function SignalsCard({ alert, rule }: { alert: Alert; rule: ListedRule }) {
  const now = useNow(MINUTE);
  const to = Math.min(now + MINUTE, alert.resolved_at ? Date.parse(alert.resolved_at) + HOUR / 2 : Infinity);
  const from = Math.max(floorTo(Date.parse(alert.active_at) - HOUR, MINUTE), to - 7 * DAY);
  const signals = useSignals(rule, { from, to }, alert.labels);
  return (
    <Card title="Signals" description="As the rule reads them today, each over its own window.">
      <QueryBoundary query={signals}>
        {(data) => (
          <SignalCharts
            signals={data}
            firings={alert.fired_at ? [{ ...alert, fired_at: alert.fired_at }] : []}
            className="md:grid-cols-2 2xl:grid-cols-3"
          />
        )}
      </QueryBoundary>
    </Card>
  );
}

function OtherFirings({ alert }: { alert: Alert }) {
  const from = formatIsoTime(useNow(HOUR) - 30 * DAY);
  const { data } = useApi<{ alerts: Alert[] }>(`/api/v1/alerts/history?rule=${alert.rule_id}&from=${from}`);
  const others = data?.alerts.filter(
    (other) => other.id !== alert.id && matchesSilence({ rule: null, labels: alert.labels }, other),
  );
  if (!others?.length) return null;
  return (
    <Card title="Other times in the last 30 days" flush>
      <PagedTable label="Other times" first={5} columns={HISTORY_COLUMNS} rows={others} rowKey={({ id }) => id} />
    </Card>
  );
}

function explainMissingNotification({ state, muted }: Alert, rule: ListedRule | undefined) {
  if (state === "pending") return "It is pending. Notifications are sent once it fires.";
  if (muted) return `It is ${muted}.`;
  if (rule?.receivers.length === 0) return "No channel receives this rule.";
  return rule?.join_incidents && "Another alert has already paged for its incident.";
}

export function AlertPage() {
  const { id } = useParams<{ id: string }>();
  const query = useApi<Alert>(`/api/v1/alerts/${id}`, { refresh: REFRESH_INTERVAL_MS });
  const { hasAllTenants, canEdit } = useAlertAccess();
  const alert = query.data;
  const rule = useRules().data?.rules.find((candidate) => candidate.id === alert?.rule_id);
  if (!alert) {
    return (
      <Page title="Alert" parent={PARENT}>
        <QueryBoundary query={query}>{() => null}</QueryBoundary>
      </Page>
    );
  }
  const actions = (
    <>
      {canEdit && <AlertActions alert={alert} />}
      {rule && <ButtonLink href={`/alerts/rules/${rule.id}`}>{canEdit ? "Edit rule" : "See rule"}</ButtonLink>}
      {rule?.runbook_url && (
        <ButtonLink href={rule.runbook_url} target="_blank" rel="noreferrer">
          Runbook
        </ButtonLink>
      )}
      {alert.incident_id && <ButtonLink href={`/incidents/${alert.incident_id}`}>Incident</ButtonLink>}
      <ButtonLink href={alert.link} variant="primary">
        Find the cause
      </ButtonLink>
    </>
  );
  const description = (
    <span className="text-ink">
      <AlertGroupLabels labels={alert.labels} /> <span className="text-muted">· severity</span> {alert.severity}
      {rule?.description && <span className="wrap-anywhere block text-muted">{rule.description}</span>}
    </span>
  );
  return (
    <Page
      title={alert.rule}
      parent={PARENT}
      status={<StateBadge alert={alert} />}
      description={description}
      actions={actions}
    >
      <MuteNotices alert={alert} />
      <div className="grid gap-4 xl:grid-cols-[3fr_2fr]">
        <Card title="Conditions" flush>
          <Conditions alert={alert} />
        </Card>
        <Card title="History">
          <Timeline alert={alert} />
        </Card>
      </div>
      {rule && hasHistory(rule) && <SignalsCard alert={alert} rule={rule} />}
      {hasAllTenants && (
        <Card title="Deliveries" flush>
          <DeliveriesTable
            of={{ alert: alert.id, limit: "10000" }}
            empty={<EmptyState title="No notification was sent">{explainMissingNotification(alert, rule)}</EmptyState>}
          />
        </Card>
      )}
      <OtherFirings alert={alert} />
    </Page>
  );
}

import { formatCount } from "#lib/util/index.ts";
import {
  CLOSE_REASON_LABELS,
  describeLabels,
  describeReadings,
  formatAlertSummary,
  getValuesByMetric,
  toSingleLine,
} from "./describe.ts";
import { buildLabelsKey, calculateFingerprint } from "./labels.ts";
import { buildAlertLink, buildIncidentLink } from "./link.ts";
import { getOnsetTime, type Notification, type NotificationAlert } from "./notification.ts";
import type { DeliveryKind } from "./types.ts";

const MAX_DETAILED_ALERTS = 3;
const MAX_DETAILED_CONDITIONS = 10;
const MAX_LISTED_ALERTS = 15;

/** Truncates `text` to `maxLength` UTF-16 code units without splitting a surrogate pair. */
export const truncateText = (text: string, maxLength: number) =>
  text.length <= maxLength ? text : `${text.slice(0, maxLength - 1).replace(/\p{Cs}$/u, "")}…`;

function listAlertLabels(alerts: NotificationAlert[]): string[] {
  const names = alerts.slice(0, MAX_LISTED_ALERTS).map(({ labels }) => describeLabels(labels));
  return alerts.length > names.length ? [...names, `and ${alerts.length - names.length} more`] : names;
}

function buildTitle({ rule, group, alerts }: Notification, firing: NotificationAlert[]): string {
  const subjects = firing.length > 0 ? firing : alerts;
  const [singleAlert] = subjects.length === 1 ? subjects : [];
  // The title says "Recovered" only if every alert closed with that reason.
  const reason = alerts.find(({ reason }) => reason !== "recovered")?.reason ?? "recovered";
  const state = firing.length > 0 ? "Firing" : CLOSE_REASON_LABELS[reason];
  const count = subjects.length > 1 ? ` (${formatCount(subjects.length, "alert")})` : "";
  return `[${state}] ${formatAlertSummary(rule.name, singleAlert?.labels ?? group)}${count}`;
}

function buildSections({ rule, alerts, related = [], context = {} }: Notification, firing: NotificationAlert[]) {
  const subjects = firing.length > 0 ? firing : alerts;
  const filterByCloseReason = (reason: string) =>
    firing.length > 0 ? alerts.filter((alert) => alert.reason === reason) : [];
  const sections = [
    ...subjects.slice(0, MAX_DETAILED_ALERTS).map((alert, index) => ({
      heading: subjects.length > 1 ? `Values ${index + 1} of ${subjects.length}` : "Values",
      lines: [
        subjects.length > 1 && describeLabels(alert.labels),
        alert.noDataSince !== null && "There is too little traffic to tell whether this has recovered.",
        ...describeReadings(alert.readings).slice(0, MAX_DETAILED_CONDITIONS),
      ],
    })),
    { heading: "Also", lines: listAlertLabels(subjects.slice(MAX_DETAILED_ALERTS)) },
    { heading: "Also in this incident", lines: related },
    ...Object.entries(CLOSE_REASON_LABELS).map(([reason, heading]) => ({
      heading,
      lines: listAlertLabels(filterByCloseReason(reason)),
    })),
    { heading: "Signals", lines: [context.signals] },
    { heading: "Diagnosis", lines: [context.diagnosis] },
    { heading: "Advice", lines: [context.advice] },
    { heading: "Top tenants", lines: [context.top_tenants] },
    { heading: "About this rule", lines: [firing.length > 0 && rule.description] },
  ];
  return sections
    .map(({ heading, lines }) => ({ heading, lines: lines.flatMap((line) => (line ? [toSingleLine(line)] : [])) }))
    .filter(({ lines }) => lines.length > 0);
}

/** Renders `notification` as channel-independent text and links, which each channel then formats. */
export function renderMessage(
  delivery: { id: string; kind: DeliveryKind },
  notification: Notification,
  baseUrl: string,
) {
  const { rule, group, incident, at } = notification;
  const firing = notification.alerts.filter(({ resolvedAt }) => resolvedAt === null);
  const runbook = notification.context?.runbook;
  const context = { ...notification.context, runbook_url: rule.runbook_url ?? (runbook && baseUrl + runbook) };
  const [singleAlert] = notification.alerts.length === 1 ? notification.alerts : [];
  const subject = singleAlert?.labels ?? (context.pool ? { pool: context.pool } : group);
  const chartsUrl =
    baseUrl +
    (notification.alerts.length > 0 ? buildAlertLink(subject, getOnsetTime(notification.alerts), at) : "/alerts");
  const buildIncidentUrl = (alert?: NotificationAlert) =>
    alert?.incidentId ? baseUrl + buildIncidentLink(alert.incidentId) : undefined;
  const incidentUrl = buildIncidentUrl(firing[0] ?? notification.alerts[0]);
  return {
    pendingRecipients: notification.pendingRecipients,
    id: delivery.id,
    kind: delivery.kind,
    status: firing.length > 0 ? "firing" : "resolved",
    incident,
    rule,
    group,
    context,
    baseUrl,
    url: incidentUrl ?? chartsUrl,
    title: buildTitle(notification, firing),
    sections: buildSections(notification, firing),
    links: [
      ...(incidentUrl ? [{ text: "Open the incident", url: incidentUrl }] : []),
      { text: "Charts", url: chartsUrl },
      ...(context.runbook_url ? [{ text: "Runbook", url: context.runbook_url }] : []),
    ],
    alerts: notification.alerts.map((alert) => ({
      labels: alert.labels,
      fingerprint: calculateFingerprint(rule.name, buildLabelsKey(alert.labels)),
      summary: formatAlertSummary(rule.name, alert.labels),
      state: alert.resolvedAt !== null ? "resolved" : alert.noDataSince !== null ? "no_data" : "firing",
      reason: alert.reason,
      incidentUrl: buildIncidentUrl(alert),
      firedAt: alert.firedAt ?? alert.activeAt,
      resolvedAt: alert.resolvedAt,
      values: getValuesByMetric(alert.readings),
      readings: describeReadings(alert.readings),
      url: baseUrl + buildAlertLink(alert.labels, getOnsetTime([alert]), at),
    })),
  };
}

export type ChannelMessage = ReturnType<typeof renderMessage>;
export type ChannelMessageAlert = ChannelMessage["alerts"][number];

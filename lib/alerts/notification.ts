import type { Rule } from "./rules/schema.ts";
import type { AlertLabels, ConditionResult, ResolutionReason } from "./types.ts";

export type NotificationRule = Pick<Rule, "name" | "severity" | "description" | "runbook_url" | "filter">;

/** The columns of an alert that a notification stores. */
export interface NotificationAlert {
  /** Absent from a test alert and from a repeated resolution, which are sent unconditionally. */
  id?: string;
  ruleId?: string;
  incidentId?: string | null;
  labels: AlertLabels;
  activeAt: number;
  firedAt: number | null;
  noDataSince: number | null;
  resolvedAt: number | null;
  reason: ResolutionReason | null;
  readings: ConditionResult[];
  reachMs: number;
}

/** The diagnosis of an incident, as display text. */
export interface NotificationContext {
  /** The pool that was diagnosed. */
  pool?: string;
  diagnosis?: string;
  advice?: string;
  top_tenants?: string;
  /** Throttle rate, queue age, retry amplification and final failure rate. */
  signals?: string;
  /** The path of the cause's section of the runbook. */
  runbook?: string;
}

/** The channel-independent content of a delivery, stored as JSON in the outbox. */
export interface Notification {
  /** The id of the thread, which is the incident's key at the receiver. */
  incident: string;
  at: number;
  rule: NotificationRule;
  group: AlertLabels;
  alerts: NotificationAlert[];
  /** Summaries of the other alerts of the incident, which send no message of their own. */
  related?: string[];
  /** The recipients that have not yet accepted it, after an attempt that the others accepted. */
  pendingRecipients?: string[];
  /** For a repeated resolution, when the repeats end. */
  repeatUntil?: number;
  /** Set on a resolution that a channel's old address did not accept, and on its copy for the new address. */
  forwarding?: "original" | "copy";
  /** Loaded before the first attempt and stored, so that every attempt has the same content. */
  context?: NotificationContext;
}

export const toNotificationRule = ({ name, severity, description, runbook_url, filter }: Rule): NotificationRule => ({
  name,
  severity,
  description,
  runbook_url,
  filter,
});

export function toNotificationAlert(alert: NotificationAlert): NotificationAlert {
  const { id, ruleId, incidentId, labels, activeAt, firedAt, noDataSince, resolvedAt, reason, readings, reachMs } =
    alert;
  return { id, ruleId, incidentId, labels, activeAt, firedAt, noDataSince, resolvedAt, reason, readings, reachMs };
}

/** Returns the earliest timestamp of the data that activated `alerts`. */
export const getOnsetTime = (alerts: Pick<NotificationAlert, "activeAt" | "reachMs">[]) =>
  alerts.reduce((earliest, { activeAt, reachMs }) => Math.min(earliest, activeAt - reachMs), Infinity);

import { randomUUID } from "node:crypto";
import type { AlertRow, ThreadRow } from "#db/schema/alerts.ts";
import { DAY } from "#lib/util/index.ts";
import type { ChannelDefinition } from "../channels/definition.ts";
import { formatAlertSummary } from "../describe.ts";
import { toMilliseconds } from "../durations.ts";
import { buildLabelsKey } from "../labels.ts";
import { type Notification, type NotificationAlert, toNotificationAlert, toNotificationRule } from "../notification.ts";
import type { Rule } from "../rules/schema.ts";
import type { DeliveryKind } from "../types.ts";

/** After this long without data, a resolution is sent even to a channel with `requiresConfirmedRecovery`. */
const MAX_UNCONFIRMED_MS = 7 * DAY;
const MAX_RELATED_ALERTS = 5;

/** A thread during one evaluation cycle. */
export interface ThreadDraft {
  row: ThreadRow;
  /** The alerts that the channel has been told of. */
  members: AlertRow[];
  followers: AlertRow[];
  /** The alerts that this cycle adds to `members`. */
  additions: AlertRow[];
  /** New alerts of its group are waiting for the group interval, so it must not resolve. */
  hasWaitingAlerts?: boolean;
}

export interface ThreadContext {
  definition: Omit<ChannelDefinition<never>, "send">;
  /** False if the channel is off or retired. */
  isChannelActive: boolean;
  groupIntervalMs: number;
  rules: ReadonlyMap<string, Rule>;
  /** The open alerts that are routed to the channel. */
  routedAlertIds: ReadonlySet<string>;
  /** The alerts whose silence ended since the previous cycle. */
  resumedAlertIds: ReadonlySet<string>;
  residualAlertIds: ReadonlySet<string>;
  /** The ordering keys that have a queued delivery. */
  backlog: ReadonlySet<string>;
  now: number;
}

/** An alert that closed without data, and for which no data has arrived since. */
export const isUnconfirmed = ({ reason, noDataSince }: AlertRow) => reason === "no_data" && noDataSince !== null;

function classifyThread({ members, followers }: ThreadDraft, context: ThreadContext) {
  const { routedAlertIds, residualAlertIds } = context;
  const open = members.filter(({ id }) => routedAlertIds.has(id));
  const activeFollowers = followers.filter(({ id }) => routedAlertIds.has(id) && !residualAlertIds.has(id));
  const isHeldByFollowers = open.length === 0 && activeFollowers.length > 0;
  const isAcknowledged = isHeldByFollowers
    ? [...members, ...activeFollowers].some(({ acknowledgedAt }) => acknowledgedAt !== null)
    : open.every(({ acknowledgedAt }) => acknowledgedAt !== null);
  return { open, activeFollowers, isHeldByFollowers, isAcknowledged };
}

type ThreadStatus = ReturnType<typeof classifyThread>;

function selectDeliveryKind(draft: ThreadDraft, status: ThreadStatus, context: ThreadContext): DeliveryKind | null {
  const { row, members, followers, additions } = draft;
  const { open, activeFollowers, isHeldByFollowers, isAcknowledged } = status;
  const { definition, groupIntervalMs, rules, resumedAlertIds, backlog, now } = context;
  const elapsedMs = now - row.toldAt;
  if (additions.length > 0) return members.length === 0 ? "firing" : "update";

  const active = isHeldByFollowers ? activeFollowers : open;
  if (active.length === 0) {
    if (draft.hasWaitingAlerts) return null;
    const isAwaitingData = (alert: AlertRow) =>
      isUnconfirmed(alert) && now - (alert.resolvedAt ?? now) < MAX_UNCONFIRMED_MS;
    const requiresData = definition.requiresConfirmedRecovery && context.isChannelActive;
    return requiresData && [...members, ...followers].some(isAwaitingData) ? null : "resolved";
  }
  if (definition.supportsAcknowledgement && isAcknowledged !== row.acknowledged) {
    // An acknowledgement cannot be withdrawn at the receiver, so the thread ends and the next cycle opens another.
    return isAcknowledged ? "acknowledged" : "resolved";
  }
  // Sent even if acknowledged, because the silence may have cancelled the only message.
  const hasResumed = active.some(({ id }) => resumedAlertIds.has(id));
  if (hasResumed || row.resendRequestedAt !== null) return "firing";
  if (!definition.immutableIncidents && !isHeldByFollowers && open.length < members.length)
    return elapsedMs >= groupIntervalMs ? "update" : null;

  if (backlog.has(row.thread)) return null;
  if (definition.resendIntervalMs !== undefined) {
    const isAudible = active.some(({ muted }) => muted !== "silenced");
    return isAudible && elapsedMs >= definition.resendIntervalMs ? "repeat" : null;
  }
  const isRepeatDue = ({ ruleId, muted, clearSince, acknowledgedAt }: AlertRow) =>
    muted === null &&
    clearSince === null &&
    acknowledgedAt === null &&
    elapsedMs >= toMilliseconds(rules.get(ruleId)?.repeat_interval);
  return !isAcknowledged && active.some(isRepeatDue) ? "repeat" : null;
}

/** Returns the alerts of a message as the receiver should see them. */
function listMessageAlerts(draft: ThreadDraft, status: ThreadStatus, kind: DeliveryKind, context: ThreadContext) {
  const { members, followers, additions } = draft;
  const isHeld = status.isHeldByFollowers && additions.length === 0 && kind !== "resolved";
  const firing = kind === "resolved" ? [] : isHeld ? members : [...additions, ...status.open];
  // A group that resolved and fired again between two notifications is reported as still firing.
  const firingKeys = new Set(firing.map(({ labels }) => buildLabelsKey(labels)));
  const isIncidentOngoing = followers.some(
    ({ id, resolvedAt }) => resolvedAt === null && !context.residualAlertIds.has(id),
  );
  const toClosedAlert = (alert: AlertRow): NotificationAlert =>
    alert.resolvedAt === null || (kind === "resolved" && isIncidentOngoing)
      ? { ...alert, resolvedAt: context.now, reason: "rerouted" }
      : alert;
  const closed = members.filter(({ labels }) => !firingKeys.has(buildLabelsKey(labels))).map(toClosedAlert);
  return { firing: firing.map((alert) => ({ ...alert, resolvedAt: null, reason: null })), closed };
}

/** Returns the message that `draft` needs in this cycle, if any, and its next state; `null` ends the thread. */
export function advanceThread(draft: ThreadDraft, context: ThreadContext) {
  const { row, members, followers, additions } = draft;
  const { rules, now } = context;
  const [firstAlert] = [...additions, ...members];
  if (!firstAlert) return { next: null };
  const status = classifyThread(draft, context);
  const kind = selectDeliveryKind(draft, status, context);
  const followerIds = followers
    .filter((alert) => alert.resolvedAt === null || isUnconfirmed(alert))
    .map(({ id }) => id);
  if (!kind) return { next: followerIds.join() === row.followerIds.join() ? row : { ...row, followerIds } };

  const { firing, closed } = listMessageAlerts(draft, status, kind, context);
  const currentRule = rules.get(firstAlert.ruleId);
  // Receivers identify an alert by its rule's name and severity, so a thread keeps those that it began with.
  const { name, severity } = row.rule;
  const rule = currentRule ? { ...toNotificationRule(currentRule), name, severity } : row.rule;
  const notification: Notification = {
    incident: row.id,
    at: now,
    rule,
    group: row.group,
    alerts: [...firing, ...closed].map(toNotificationAlert),
    related: status.activeFollowers
      .slice(0, MAX_RELATED_ALERTS)
      .map((alert) => formatAlertSummary(alert.rule, alert.labels)),
  };
  const alertIds = notification.alerts.flatMap(({ id }) => id ?? []);
  const delivery = { id: randomUUID(), thread: row.thread, rule: name, kind, alertIds, notice: notification };
  if (kind === "resolved") return { delivery, next: null };
  const retained = context.definition.immutableIncidents ? [...additions, ...members] : firing;
  const acknowledged = row.acknowledged || kind === "acknowledged";
  return {
    delivery,
    next: {
      ...row,
      rule,
      alertIds: retained.map(({ id }) => id),
      followerIds,
      acknowledged,
      toldAt: now,
      resendRequestedAt: null,
    },
  };
}

import { and, eq, inArray, isNotNull, isNull, sql } from "drizzle-orm";
import type { Database } from "#db/connect.ts";
import { alertDeliveries, alerts, type ChannelRow, type DeliveryRow } from "#db/schema/alerts.ts";
import { getChannelDefinition } from "../channels/registry.ts";
import { buildLabelsKey } from "../labels.ts";
import type { Notification, NotificationAlert } from "../notification.ts";
import { loadActiveSilences } from "../silences.ts";
import { isSilenced } from "./mute.ts";

/** Returns the ids of the alerts that the receiver may have been told of in the thread of a delivery. */
async function loadReceivedAlertIds({ orm }: Database, { id: deliveryId }: DeliveryRow): Promise<Set<string>> {
  // Read again, because a change of the channel's address since the claim renames the thread.
  const thread = orm
    .select({ thread: alertDeliveries.thread })
    .from(alertDeliveries)
    .where(eq(alertDeliveries.id, deliveryId));
  const rows = await orm
    .selectDistinct({ id: sql<string>`unnest(coalesce(received_alert_ids, alert_ids))` })
    .from(alertDeliveries)
    .where(eq(alertDeliveries.thread, thread));
  return new Set(rows.map(({ id }) => id));
}

/** Omits the alerts that are firing again, because repeating their resolution would resolve the new alerts too. */
async function omitRefiredAlerts({ orm }: Database, resolvedAlerts: NotificationAlert[]) {
  const ruleIds = [...new Set(resolvedAlerts.flatMap(({ ruleId }) => ruleId ?? []))];
  const openAlerts = await orm
    .select({ labels: alerts.labels })
    .from(alerts)
    .where(and(isNull(alerts.resolvedAt), isNotNull(alerts.firedAt), inArray(alerts.ruleId, ruleIds)));
  const openKeys = new Set(openAlerts.map(({ labels }) => buildLabelsKey(labels)));
  return resolvedAlerts.filter(({ labels }) => !openKeys.has(buildLabelsKey(labels)));
}

/**
 * Removes what has become wrong since `notification` was queued: firing alerts that are silenced or whose channel is
 * off, and resolutions of alerts that the receiver never got. Returns the reason to cancel if nothing remains.
 */
export async function selectAlertsToSend(
  db: Database,
  delivery: DeliveryRow,
  notification: Notification,
  channel: ChannelRow,
  now: number,
): Promise<NotificationAlert[] | string> {
  if (delivery.kind === "test" || delivery.kind === "heartbeat") return notification.alerts;
  const { immutableIncidents, resendIntervalMs } = getChannelDefinition(channel.settings.type);
  // With `immutableIncidents` an incident has a key of its own, so its resolution cannot close a later one.
  const mayCloseNewAlerts =
    notification.repeatUntil !== undefined || (notification.forwarding === "copy" && !immutableIncidents);
  if (mayCloseNewAlerts) {
    const resolvedAlerts = await omitRefiredAlerts(db, notification.alerts);
    return resolvedAlerts.length > 0 ? resolvedAlerts : "Not sent: the alert is firing again";
  }
  const isChannelActive = channel.settings.enabled && channel.retiredAt === null;
  const isFiring = ({ resolvedAt }: NotificationAlert) => resolvedAt === null && delivery.kind !== "acknowledged";
  const hasFiringAlerts = notification.alerts.some(isFiring);
  // A channel that is resent to keeps no log of its resends, and ignores a resolution of an unknown alert.
  const isResent = resendIntervalMs !== undefined;
  const [silences, receivedIds] = await Promise.all([
    hasFiringAlerts ? loadActiveSilences(db.orm, now) : [],
    isResent || notification.alerts.every(isFiring) ? new Set() : loadReceivedAlertIds(db, delivery),
  ]);
  const selected = notification.alerts.filter((alert) =>
    isFiring(alert)
      ? isChannelActive && !isSilenced(alert, silences)
      : isResent || !alert.id || receivedIds.has(alert.id),
  );
  // Only an update reports a partial recovery. Any other message without a firing alert would close the incident.
  const isRedundant = hasFiringAlerts && delivery.kind !== "update" && !selected.some(isFiring);
  if (selected.length > 0 && !isRedundant) return selected;
  if (!hasFiringAlerts) return "Not sent: the receiver never got the alert";
  return isChannelActive
    ? "Not sent: the alert is silenced"
    : "Not sent: the channel was turned off, changed or deleted";
}

import { randomUUID } from "node:crypto";
import { and, eq, sql } from "drizzle-orm";
import { alertChannels, alertDeliveries, type ChannelRow, type DeliveryRow } from "#db/schema/alerts.ts";
import type { NotificationAlert } from "../notification.ts";
import { IS_LIVE_CHANNEL, type Transaction } from "../storage.ts";

/**
 * Copies the queued resolutions of a thread that `retiredChannel` failed to accept to the channel's present address,
 * once each. The new address is often the same receiver with a new token. The originals are still retried.
 */
export async function forwardResolutions(
  tx: Transaction,
  retiredChannel: ChannelRow,
  { id: failedId }: DeliveryRow,
  now: number,
): Promise<void> {
  const { name, type } = retiredChannel.settings;
  const [channel] = await tx
    .select()
    .from(alertChannels)
    .where(and(IS_LIVE_CHANNEL, eq(alertChannels.name, name)));
  if (channel?.settings.type !== type || !channel.settings.enabled) return;
  const deliveries = await tx
    .select()
    .from(alertDeliveries)
    .where(sql`${alertDeliveries.thread} = (select thread from ${alertDeliveries} where id = ${failedId})`)
    .orderBy(alertDeliveries.position);
  const receivedAlertIds = deliveries.flatMap((delivery) => delivery.receivedAlertIds ?? delivery.alertIds);
  const isResolution = ({ id, resolvedAt }: NotificationAlert) =>
    resolvedAt !== null && id !== undefined && receivedAlertIds.includes(id);
  for (const { id, state, notice, rule, alertIds, priority } of deliveries) {
    const alerts = notice?.alerts.filter(isResolution) ?? [];
    if (state !== "queued" || !notice || notice.forwarding || alerts.length === 0) continue;
    const copyId = randomUUID();
    await tx.insert(alertDeliveries).values({
      id: copyId,
      channelId: channel.id,
      // A thread of its own, so that it cannot delay a new alert of the same group.
      thread: copyId,
      rule,
      kind: "resolved",
      alertIds,
      receivedAlertIds,
      priority,
      notice: { ...notice, alerts, forwarding: "copy" },
      createdAt: now,
      nextTryAt: now,
    });
    await tx
      .update(alertDeliveries)
      .set({ notice: { ...notice, forwarding: "original" } })
      .where(eq(alertDeliveries.id, id));
  }
}

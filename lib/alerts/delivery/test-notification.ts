import { randomUUID } from "node:crypto";
import type { Database } from "#db/connect.ts";
import { alertDeliveries } from "#db/schema/alerts.ts";
import { getChannelDefinition } from "../channels/registry.ts";
import { findChannel, retryFailedDeliveries } from "../channels/store.ts";
import type { Notification, NotificationAlert } from "../notification.ts";
import { DELIVERY_LEASE_MS } from "./outbox.ts";
import type { DeliveryWorker } from "./worker.ts";

const TEST_RULE: Notification["rule"] = {
  name: "Test from Loadline",
  severity: "page",
  description: "Someone is testing this channel. Nothing is wrong.",
  filter: {},
};

/** Sends a synthetic alert immediately, queues its resolution if it opens an incident, and retries failed deliveries. */
export async function sendTestNotification(
  db: Database,
  deliveryWorker: DeliveryWorker,
  reference: string,
  now: number,
) {
  const channel = await findChannel(db.orm, reference);
  const incident = randomUUID();
  const alert: NotificationAlert = {
    labels: {},
    activeAt: now,
    firedAt: now,
    noDataSince: null,
    resolvedAt: null,
    reason: null,
    reachMs: 0,
    readings: [{ metric: "throttle_rate", op: ">", value: 0.05, window: "5m", current: 0.12, met: true }],
  };
  const buildDeliveryRow = (alerts: NotificationAlert[]) => ({
    id: randomUUID(),
    channelId: channel.id,
    thread: incident,
    rule: TEST_RULE.name,
    alertIds: [],
    notice: { incident, at: now, rule: TEST_RULE, group: {}, alerts, context: {} },
    createdAt: now,
  });
  const [delivery] = await db.orm
    .insert(alertDeliveries)
    .values({ ...buildDeliveryRow([alert]), kind: "test", tries: 1, nextTryAt: now + DELIVERY_LEASE_MS })
    .returning();
  if (!delivery) throw new Error("The insert returned no row");
  const sendResult = await deliveryWorker.processDelivery(delivery, channel);
  const { ok, result } = sendResult;
  await retryFailedDeliveries(db.orm, channel.id, now);
  if ((sendResult.ok || sendResult.mayHaveArrived) && getChannelDefinition(channel.settings.type).tracksIncidents) {
    // The delay lets the receiver page before the incident resolves.
    const resolvedAt = now + 30_000;
    await db.orm.insert(alertDeliveries).values({
      ...buildDeliveryRow([{ ...alert, resolvedAt, reason: "recovered" }]),
      kind: "resolved",
      nextTryAt: resolvedAt,
    });
  }
  return { ok, result };
}

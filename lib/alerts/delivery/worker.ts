import { setTimeout as sleep } from "node:timers/promises";
import type { ChannelRow, DeliveryRow } from "#db/schema/alerts.ts";
import { type Logger, UserError } from "#lib/util/index.ts";
import { getChannelDefinition } from "../channels/registry.ts";
import { sendMessage } from "../channels/send.ts";
import type { SendResult } from "../channels/send-result.ts";
import { decryptChannel, type EncryptionContext } from "../channels/store.ts";
import { renderMessage } from "../message.ts";
import type { Notification, NotificationContext } from "../notification.ts";
import {
  cancelDelivery,
  claimDelivery,
  DELIVERY_LEASE_MS,
  hasDueDelivery,
  listChannelsWithDueDeliveries,
  recordDeliveryAttempt,
  updateLeasedDelivery,
} from "./outbox.ts";
import { selectAlertsToSend } from "./prepare.ts";

/** How long a channel's new address waits for the resolution at its old one, which may be the same receiver. */
const RETIRED_CHANNEL_WAIT_MS = 2000;

export interface DeliveryWorkerOptions extends EncryptionContext {
  log: Logger;
  baseUrl(): string;
  /** Must not reject, and must resolve within a short timeout. */
  loadContext(notification: Notification): Promise<NotificationContext>;
  clock?: () => number;
}

/** Drains the outbox with one task per channel, so a slow or failing channel does not delay the others. */
export function createDeliveryWorker({
  db,
  secret,
  log,
  baseUrl,
  loadContext,
  clock = Date.now,
}: DeliveryWorkerOptions) {
  const channelTasks = new Map<string, Promise<void>>();
  let closing = false;

  async function sendAttempt(
    delivery: DeliveryRow,
    notification: Notification,
    channel: ChannelRow,
  ): Promise<SendResult> {
    try {
      return await sendMessage(
        decryptChannel(channel, secret),
        renderMessage(delivery, notification, baseUrl()),
        clock(),
      );
    } catch (error) {
      if (error instanceof UserError) return { ok: false, result: error.message };
      throw error;
    }
  }

  async function sendOrCancel(claimed: DeliveryRow, channel: ChannelRow): Promise<SendResult> {
    const { notice } = claimed;
    const sentAlerts = notice && (await selectAlertsToSend(db, claimed, notice, channel, clock()));
    if (!notice || !Array.isArray(sentAlerts)) {
      const reason = typeof sentAlerts === "string" ? sentAlerts : "Delivery has no notification to send";
      await cancelDelivery(db, claimed, reason, clock());
      return { ok: false, result: reason };
    }
    const notification = { ...notice, context: notice.context ?? (await loadContext(notice)) };
    // Stored before the attempt, so that after a crash the alerts count as possibly received.
    const receivedAlertIds = [
      ...new Set([...(claimed.receivedAlertIds ?? []), ...sentAlerts.flatMap(({ id }) => id ?? [])]),
    ];
    await updateLeasedDelivery(db, claimed, { receivedAlertIds, ...(!notice.context && { notice: notification }) });

    const delivery = { ...claimed, notice: notification };
    const sendResult = await sendAttempt(delivery, { ...notification, alerts: sentAlerts }, channel);
    if (!sendResult.ok && sendResult.result !== channel.error)
      log.warn({ channel: channel.settings.name, result: sendResult.result }, "A delivery failed");
    await recordDeliveryAttempt(db, { delivery, channel, sentAlerts, sendResult }, clock());
    return sendResult;
  }

  /** Makes one attempt at a claimed `delivery`, renewing its lease until the attempt ends. */
  async function processDelivery(delivery: DeliveryRow, channel: ChannelRow): Promise<SendResult> {
    const renewLease = () =>
      updateLeasedDelivery(db, delivery, { nextTryAt: clock() + DELIVERY_LEASE_MS }).catch(() => undefined);
    const renewalTimer = setInterval(renewLease, DELIVERY_LEASE_MS / 3);
    try {
      return await sendOrCancel(delivery, channel);
    } finally {
      clearInterval(renewalTimer);
    }
  }

  async function drainChannel(channel: ChannelRow, precedingTasks: Promise<void>[]) {
    const { minIntervalMs } = getChannelDefinition(channel.settings.type);
    if (precedingTasks.length > 0)
      await Promise.race([Promise.all(precedingTasks), sleep(RETIRED_CHANNEL_WAIT_MS, undefined, { ref: false })]);
    while (!closing) {
      const claim = await claimDelivery(db, channel, clock());
      if (!claim) return;
      await processDelivery(claim.delivery, claim.channel);
      if (minIntervalMs && (await hasDueDelivery(db, channel.id, clock()))) await sleep(minIntervalMs);
    }
  }

  function startChannelTask(channel: ChannelRow, precedingTasks: Promise<void>[] = []): Promise<void> {
    return channelTasks.getOrInsertComputed(channel.id, () =>
      drainChannel(channel, precedingTasks)
        .catch((err) => log.error({ err }, "A delivery was interrupted and will be retried"))
        .finally(() => channelTasks.delete(channel.id)),
    );
  }

  const waitUntilIdle = async () => void (await Promise.all(channelTasks.values()));

  return {
    processDelivery,
    /** Resolves when the running channel tasks have finished. */
    waitUntilIdle,
    /** Starts a task for each channel with a due delivery, without awaiting the tasks. */
    async dispatchPending() {
      const channels = await listChannelsWithDueDeliveries(db, clock());
      const retiredChannels = channels.filter(({ retiredAt }) => retiredAt !== null);
      for (const channel of channels) {
        const oldAddresses = retiredChannels.filter(
          ({ settings, failingSince }) => settings.name === channel.name && failingSince === null,
        );
        void startChannelTask(
          channel,
          oldAddresses.map((oldAddress) => startChannelTask(oldAddress)),
        );
      }
    },
    close() {
      closing = true;
      return waitUntilIdle();
    },
  };
}

export type DeliveryWorker = ReturnType<typeof createDeliveryWorker>;

import { randomUUID } from "node:crypto";
import { and, eq, gt, isNull, lte, or, sql } from "drizzle-orm";
import type { Database } from "#db/connect.ts";
import {
  alertChannels,
  alertDeliveries,
  alertThreads,
  type ChannelRow,
  type DeliveryRow,
  type NewDelivery,
} from "#db/schema/alerts.ts";
import { DAY, formatIsoTime, HOUR, MINUTE, SECOND } from "#lib/util/index.ts";
import { getChannelDefinition } from "../channels/registry.ts";
import type { SendFailure, SendResult } from "../channels/send-result.ts";
import type { NotificationAlert } from "../notification.ts";
import type { Transaction } from "../storage.ts";
import { forwardResolutions } from "./forward.ts";

/** A worker renews its lease during an attempt. If it crashes, another can claim the delivery after this long. */
export const DELIVERY_LEASE_MS = 6 * SECOND;
const MAX_BACKOFF_MS = MINUTE;
const MAX_RETRY_AFTER_MS = HOUR;
/** A delivery expires at this age, unless its thread is still open. */
const MAX_DELIVERY_AGE_MS = DAY;
/** How long one failing recipient may delay the later messages of a thread for the other recipients. */
const MAX_PARTIAL_BLOCKING_MS = 10 * MINUTE;
const MAX_LOGGED_ATTEMPTS = 20;
/** After pages and tickets. */
const REPEATED_RESOLUTION_PRIORITY = 4;

/** Matches deliveries that are queued, due, and first in their thread. */
const isDue = (now: number) => sql`
  ${alertDeliveries.state} = 'queued' and ${alertDeliveries.nextTryAt} <= ${formatIsoTime(now)}
  and not exists (
    select from ${alertDeliveries} earlier
    where earlier.state = 'queued' and earlier.thread = ${alertDeliveries.thread}
      and earlier.position < ${alertDeliveries.position})`;

const isUnpaused = (now: number) => or(isNull(alertChannels.pausedUntil), lte(alertChannels.pausedUntil, now));

export const listChannelsWithDueDeliveries = ({ orm }: Database, now: number) =>
  orm
    .select()
    .from(alertChannels)
    .where(
      and(
        isUnpaused(now),
        sql`exists (select from ${alertDeliveries} where channel_id = ${alertChannels}.id and ${isDue(now)})`,
      ),
    );

/** Leases the next delivery of `channel`. A channel with `minIntervalMs` is paused in the same transaction. */
export function claimDelivery({ orm }: Database, { id: channelId, settings }: ChannelRow, now: number) {
  const { minIntervalMs } = getChannelDefinition(settings.type);
  const isChannel = eq(alertChannels.id, channelId);
  return orm.transaction(async (tx) => {
    const [channel] = await tx
      .select()
      .from(alertChannels)
      .where(and(isChannel, isUnpaused(now)))
      .for("no key update");
    if (!channel) return undefined;
    const next = tx
      .select({ id: alertDeliveries.id })
      .from(alertDeliveries)
      .where(and(eq(alertDeliveries.channelId, channelId), isDue(now)))
      .orderBy(alertDeliveries.priority, alertDeliveries.ruleRank, alertDeliveries.position)
      .limit(1)
      .for("update", { skipLocked: true });
    const [delivery] = await tx
      .update(alertDeliveries)
      .set({ tries: sql`${alertDeliveries.tries} + 1`, nextTryAt: now + DELIVERY_LEASE_MS })
      .where(eq(alertDeliveries.id, next))
      .returning();
    if (delivery && minIntervalMs)
      await tx
        .update(alertChannels)
        .set({ pausedUntil: now + minIntervalMs })
        .where(isChannel);
    return delivery && { delivery, channel };
  });
}

export const hasDueDelivery = async ({ orm }: Database, channelId: string, now: number) =>
  (await orm.$count(alertDeliveries, and(eq(alertDeliveries.channelId, channelId), isDue(now)))) > 0;

/** Matches the delivery only if no other worker has claimed it and its attempt has not been recorded. */
const isLeaseHeld = ({ id, tries, log }: DeliveryRow) =>
  and(
    eq(alertDeliveries.id, id),
    eq(alertDeliveries.tries, tries),
    sql`state = 'queued' and (log -> -1 ->> 'at') is not distinct from ${log.at(-1)?.at ?? null}`,
  );

export const updateLeasedDelivery = ({ orm }: Database, delivery: DeliveryRow, change: Partial<DeliveryRow>) =>
  orm.update(alertDeliveries).set(change).where(isLeaseHeld(delivery));

export const calculateDeliveryBackoff = (attemptCount: number) =>
  Math.min(SECOND * 2 ** (attemptCount - 1), MAX_BACKOFF_MS);

const appendToLog = ({ log, tries }: DeliveryRow, { ok, result }: SendResult, now: number) =>
  [...log, { attempt: tries, at: formatIsoTime(now), ok, result }].slice(-MAX_LOGGED_ATTEMPTS);

export const cancelDelivery = (db: Database, delivery: DeliveryRow, reason: string, now: number) =>
  updateLeasedDelivery(db, delivery, {
    state: "cancelled",
    notice: null,
    log: appendToLog(delivery, { ok: false, result: reason }, now),
  });

async function shouldRetry(
  tx: Transaction,
  delivery: DeliveryRow,
  failure: SendFailure,
  now: number,
): Promise<boolean> {
  const { kind, notice, thread, position, createdAt } = delivery;
  // A retried heartbeat would report a stale evaluation cycle as current.
  if (!notice || kind === "heartbeat" || kind === "test" || now > (notice.repeatUntil ?? now)) return false;
  if (failure.disable || failure.pendingRecipients?.length === 0) return false;
  if (notice.pendingRecipients && now - createdAt > MAX_PARTIAL_BLOCKING_MS) {
    const isLater = and(eq(alertDeliveries.thread, thread), gt(alertDeliveries.position, position));
    if ((await tx.$count(alertDeliveries, isLater)) > 0) return false;
  }
  return (
    now - createdAt < MAX_DELIVERY_AGE_MS || (await tx.$count(alertThreads, eq(alertThreads.id, notice.incident))) > 0
  );
}

/** Returns the next repeat of the resolutions in `sentAlerts`, for a channel with `repeatResolutionForMs`. */
function planResolutionRepeat(
  { notice, channelId, rule, kind }: DeliveryRow,
  { settings }: ChannelRow,
  sentAlerts: NotificationAlert[],
  now: number,
): NewDelivery | undefined {
  const { repeatResolutionForMs, resendIntervalMs = MINUTE } = getChannelDefinition(settings.type);
  const alerts = sentAlerts
    .filter(({ resolvedAt, ruleId }) => resolvedAt !== null && ruleId)
    .map(({ id, ...alert }) => alert);
  if (!notice || !repeatResolutionForMs || alerts.length === 0 || kind === "test") return undefined;
  const { repeatUntil = now + repeatResolutionForMs } = notice;
  if (now >= repeatUntil) return undefined;
  const id = randomUUID();
  return {
    id,
    channelId,
    // A thread of its own, so that it cannot delay a new alert of the same group.
    thread: id,
    rule,
    kind: "repeat",
    alertIds: [],
    priority: REPEATED_RESOLUTION_PRIORITY,
    notice: { ...notice, alerts, repeatUntil },
    createdAt: now,
    nextTryAt: Math.min(now + resendIntervalMs, repeatUntil),
  };
}

function updateChannelHealth(tx: Transaction, channel: ChannelRow, failure: SendFailure | undefined, now: number) {
  const { minIntervalMs = 0 } = getChannelDefinition(channel.settings.type);
  const pauseMs = Math.max(minIntervalMs, Math.min(failure?.retryAfterMs ?? 0, MAX_RETRY_AFTER_MS));
  return (
    tx
      .update(alertChannels)
      .set({
        lastTryAt: now,
        error: failure?.result ?? null,
        failingSince: failure ? (channel.failingSince ?? now) : null,
        pausedUntil: pauseMs > 0 ? now + pauseMs : null,
        ...(failure?.disable && { settings: sql`(settings::jsonb || '{"enabled": false}')::json` }),
      })
      // The result of an attempt says nothing about a channel that was edited while it was in flight.
      .where(and(eq(alertChannels.id, channel.id), eq(alertChannels.sealedSecrets, channel.sealedSecrets)))
  );
}

interface CompletedAttempt {
  /** As it was before the attempt. */
  delivery: DeliveryRow;
  channel: ChannelRow;
  sentAlerts: NotificationAlert[];
  sendResult: SendResult;
}

/** Records an attempt in the delivery log and the channel's health, and schedules any retry. */
export function recordDeliveryAttempt({ orm }: Database, attempt: CompletedAttempt, now: number) {
  const { delivery, channel, sentAlerts, sendResult } = attempt;
  const { kind, notice, tries, receivedAlertIds } = delivery;
  const log = appendToLog(delivery, sendResult, now);
  return orm.transaction(async (tx) => {
    await updateChannelHealth(tx, channel, sendResult.ok ? undefined : sendResult, now);
    const updateDelivery = (change: Partial<DeliveryRow>) =>
      tx
        .update(alertDeliveries)
        .set({ ...change, log })
        .where(isLeaseHeld(delivery));
    if (sendResult.ok) {
      // Successful periodic deliveries would flood the log; the channel's health records the latest.
      const isPeriodic =
        kind === "heartbeat" || (kind === "repeat" && getChannelDefinition(channel.settings.type).resendIntervalMs);
      if (isPeriodic) await tx.delete(alertDeliveries).where(isLeaseHeld(delivery));
      else await updateDelivery({ state: "delivered", notice: null });
      const repeat = planResolutionRepeat(delivery, channel, sentAlerts, now);
      if (repeat) await tx.insert(alertDeliveries).values(repeat);
      return;
    }
    const { mayHaveArrived, pendingRecipients } = sendResult;
    if (channel.retiredAt !== null && !pendingRecipients) await forwardResolutions(tx, channel, delivery, now);
    await updateDelivery({
      ...((await shouldRetry(tx, delivery, sendResult, now))
        ? { nextTryAt: now + calculateDeliveryBackoff(tries) }
        : { state: "failed" }),
      ...(notice && pendingRecipients?.length && { notice: { ...notice, pendingRecipients } }),
      ...(!mayHaveArrived && !pendingRecipients && { receivedAlertIds }),
    });
  });
}

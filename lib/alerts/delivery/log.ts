import { and, desc, eq, gte, lt, sql } from "drizzle-orm";
import type { Database } from "#db/connect.ts";
import { isUuid } from "#db/references.ts";
import { alertChannels, alertDeliveries, alertThreads } from "#db/schema/alerts.ts";
import { formatIsoTime } from "#lib/util/index.ts";
import { createConflictError, createNotFoundError, IS_AWAITING_RETRY } from "../storage.ts";
import type { Delivery } from "../types.ts";

interface DeliveryQuery {
  /** Selects the deliveries since `since` that report any of `ids`. */
  alerts?: { ids: string[]; since: number };
  channelId?: string;
  limit: number;
}

export async function listDeliveries(
  { orm }: Database,
  { alerts, channelId, limit }: DeliveryQuery,
): Promise<Delivery[]> {
  const { id, rule, kind, state, tries, log, createdAt, nextTryAt, alertIds, position } = alertDeliveries;
  const channel = sql<string>`${alertChannels.settings} ->> 'name'`;
  const rows = await orm
    .select({
      id,
      channel,
      rule,
      kind,
      alerts: sql<number>`cardinality(${alertIds})`,
      state,
      tries,
      log,
      createdAt,
      nextTryAt,
    })
    .from(alertDeliveries)
    .innerJoin(alertChannels, eq(alertChannels.id, alertDeliveries.channelId))
    .where(
      and(
        alerts && and(gte(createdAt, alerts.since), sql`${alertIds} && ${`{${alerts.ids}}`}::uuid[]`),
        channelId ? eq(alertDeliveries.channelId, channelId) : undefined,
      ),
    )
    .orderBy(desc(createdAt), desc(position))
    .limit(limit);
  return rows.map(({ createdAt, nextTryAt, ...row }) => ({
    ...row,
    created_at: formatIsoTime(createdAt),
    next_try_at: row.state === "queued" ? formatIsoTime(nextTryAt) : null,
  }));
}

/**
 * Retries a queued delivery at once, and queues a failed resolution again. For any other, the next evaluation cycle
 * sends the current state of its alerts, because the original message may be out of date.
 */
export async function resendDelivery({ orm }: Database, id: string, now: number): Promise<void> {
  const isDelivery = eq(alertDeliveries.id, id);
  const [delivery] = isUuid(id) ? await orm.select().from(alertDeliveries).where(isDelivery) : [];
  if (!delivery) throw createNotFoundError("delivery", id);
  const { state, kind, thread, notice, channelId } = delivery;
  const isThread = eq(alertThreads.thread, thread);
  if (state === "queued") {
    await orm.update(alertDeliveries).set({ nextTryAt: now }).where(and(isDelivery, IS_AWAITING_RETRY));
  } else if (kind === "resolved" && notice && (await orm.$count(alertThreads, isThread)) === 0) {
    await orm.update(alertDeliveries).set({ state: "queued", nextTryAt: now }).where(isDelivery);
  } else {
    const hasSameAlerts = sql`${alertThreads.alertIds}::jsonb ?| ${`{${delivery.alertIds}}`}::text[]`;
    const threads = await orm
      .update(alertThreads)
      .set({ resendRequestedAt: now })
      .where(and(eq(alertThreads.channelId, channelId), hasSameAlerts))
      .returning({ id: alertThreads.id });
    if (threads.length === 0)
      throw createConflictError(
        "The alerts of this delivery are no longer firing on its channel, so there is nothing to resend.",
      );
  }
  await orm.update(alertChannels).set({ pausedUntil: null }).where(eq(alertChannels.id, channelId));
}

/** Deletes deliveries from before `cutoff`, except in threads that have yet to send their resolution. */
export const pruneDeliveries = ({ orm }: Database, cutoff: number) =>
  orm
    .delete(alertDeliveries)
    .where(
      and(
        lt(alertDeliveries.createdAt, cutoff),
        sql`thread not in (select thread from ${alertThreads} union select thread from ${alertDeliveries} where state = 'queued')`,
      ),
    );

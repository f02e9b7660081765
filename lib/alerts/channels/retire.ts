import { randomUUID } from "node:crypto";
import { and, eq, isNotNull, type SQL, sql } from "drizzle-orm";
import type { Executor } from "#db/connect.ts";
import { alertChannels, alertDeliveries, alertEvaluator, alertThreads, type ChannelRow } from "#db/schema/alerts.ts";
import type { Transaction } from "../storage.ts";
import { type Channel, getChannelDefinition } from "./registry.ts";

/** Returns a string that changes when `channel` is pointed at another receiver, but not when a password is replaced. */
export function getReceiverId(channel: Channel): string {
  const { origin, pathname, search } = new URL(channel.url);
  return `${channel.type} ${getChannelDefinition(channel.type).getReceiverId?.(channel) ?? origin + pathname + search}`;
}

/** Makes a running evaluation cycle fail its commit, because its plan refers to the channel as it was. */
const invalidateRunningCycle = (tx: Transaction) =>
  tx.update(alertEvaluator).set({ round: sql`${alertEvaluator.round} + 1` });

/** Deletes the retired channels that have no open thread and no queued delivery, and with them their secrets. */
export const deleteDrainedChannels = (executor: Executor, condition?: SQL) =>
  executor
    .delete(alertChannels)
    .where(
      and(
        condition,
        isNotNull(alertChannels.retiredAt),
        sql`not exists (select from ${alertThreads} where channel_id = ${alertChannels.id})`,
        sql`not exists (select from ${alertDeliveries} where channel_id = ${alertChannels.id} and state = 'queued')`,
      ),
    );

/** Hides a deleted channel. The next evaluation cycle closes its threads. */
export async function retireChannel(tx: Transaction, { id }: ChannelRow, now: number) {
  await invalidateRunningCycle(tx);
  await tx.update(alertChannels).set({ name: id, retiredAt: now }).where(eq(alertChannels.id, id));
  await deleteDrainedChannels(tx, eq(alertChannels.id, id));
}

/** Keeps the retired copies of a renamed channel linked to it, which they are by the name in their settings. */
export const renameRetiredAddresses = (tx: Transaction, oldName: string, name: string) =>
  tx
    .update(alertChannels)
    .set({ settings: sql`jsonb_set(settings::jsonb, '{name}', to_jsonb(${name}::text))::json` })
    .where(and(isNotNull(alertChannels.retiredAt), sql`settings ->> 'name' = ${oldName}`));

/** Moves the threads and queued deliveries of `channel` to a retired copy, which keeps its present address. */
export async function retireAddress(tx: Transaction, channel: ChannelRow, now: number) {
  await invalidateRunningCycle(tx);
  // A worker locks the channel before its delivery, so the opposite order could deadlock.
  await tx
    .select({ id: alertChannels.id })
    .from(alertChannels)
    .where(eq(alertChannels.id, channel.id))
    .for("no key update");
  const id = randomUUID();
  await tx.insert(alertChannels).values({ ...channel, id, name: id, retiredAt: now });
  // The ordering keys change too, so that an unreachable old address cannot block the new one.
  await tx.execute(sql`
    update ${alertDeliveries}
    set thread = thread || ${id}, channel_id = case when state = 'queued' then ${id}::uuid else channel_id end
    where channel_id = ${channel.id} and thread in (
      select thread from ${alertThreads} where channel_id = ${channel.id}
      union select thread from ${alertDeliveries} where channel_id = ${channel.id} and state = 'queued')`);
  await tx
    .update(alertThreads)
    .set({ channelId: id, thread: sql`thread || ${id}` })
    .where(eq(alertThreads.channelId, channel.id));
  await deleteDrainedChannels(tx, eq(alertChannels.id, id));
}

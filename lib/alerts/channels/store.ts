import { and, count, eq, sql } from "drizzle-orm";
import type { Database, Executor } from "#db/connect.ts";
import { matchIdOrName } from "#db/references.ts";
import { alertChannels, alertDeliveries, type ChannelRow } from "#db/schema/alerts.ts";
import { formatIsoTime, UserError, validateInput } from "#lib/util/index.ts";
import { findReferencingRules, renameRuleReferences } from "../rules/store.ts";
import {
  createConflictError,
  createNotFoundError,
  editAlertConfiguration,
  IS_AWAITING_RETRY,
  IS_LIVE_CHANNEL,
  type Transaction,
} from "../storage.ts";
import { checkChannelAddress, getHostname } from "./addresses.ts";
import { decryptSecret, encryptSecret } from "./encryption.ts";
import { type Channel, getChannelDefinition } from "./registry.ts";
import { getReceiverId, renameRetiredAddresses, retireAddress, retireChannel } from "./retire.ts";
import { type ChannelSettings, channelSchema, type StoredChannel } from "./schema.ts";

export interface EncryptionContext {
  db: Database;
  /** The key material that encrypts channel secrets. */
  secret: string;
}

/** An `EncryptionContext` whose `db.orm` may be an open transaction. */
type StoreContext = { db: { orm: Executor }; secret: string };

/** `URL.origin` is null for SMTP. */
const formatTarget = (url: URL) => `${url.protocol}//${url.host}`;

export const decryptChannel = (row: ChannelRow, secret: string): Channel => ({
  ...row.settings,
  ...JSON.parse(decryptSecret(row.sealedSecrets, secret)),
});

/** Returns `null` if the secrets of `row` were encrypted with another key. */
export function tryDecryptChannel(row: ChannelRow, secret: string): Channel | null {
  try {
    return decryptChannel(row, secret);
  } catch (error) {
    if (error instanceof UserError) return null;
    throw error;
  }
}

function serializeChannel(row: ChannelRow, queued: number, secret: string): StoredChannel {
  const channel = tryDecryptChannel(row, secret);
  const values: Record<string, unknown> = channel ?? {};
  return {
    id: row.id,
    ...row.settings,
    target: row.target,
    stored_secrets: getChannelDefinition(row.settings.type).secretFields.filter(
      (field) => Object.keys(values[field] ?? {}).length > 0,
    ),
    health: {
      error: row.error,
      last_try_at: row.lastTryAt === null ? null : formatIsoTime(row.lastTryAt),
      queued,
      needs_secrets: channel === null,
    },
    created_at: formatIsoTime(row.createdAt),
    updated_at: formatIsoTime(row.updatedAt),
  };
}

/** Makes the deliveries of a channel that are waiting for a retry due at `now`. */
export async function retryFailedDeliveries(executor: Executor, channelId: string, now: number) {
  // A delivery with an attempt in flight is skipped: `next_try_at` is then its lease.
  await executor
    .update(alertDeliveries)
    .set({ nextTryAt: now })
    .where(and(eq(alertDeliveries.channelId, channelId), IS_AWAITING_RETRY));
}

export async function findChannel(executor: Executor, reference: string): Promise<ChannelRow> {
  const [row] = await executor
    .select()
    .from(alertChannels)
    .where(and(IS_LIVE_CHANNEL, matchIdOrName(alertChannels, reference)));
  if (!row) throw createNotFoundError("channel", reference);
  return row;
}

export async function listChannels(
  { db: { orm }, secret }: StoreContext,
  reference?: string,
): Promise<StoredChannel[]> {
  const rows = await orm
    .select({ row: alertChannels, queued: count(alertDeliveries.id) })
    .from(alertChannels)
    .leftJoin(alertDeliveries, sql`${alertDeliveries.channelId} = ${alertChannels.id} and state = 'queued'`)
    .where(and(IS_LIVE_CHANNEL, reference === undefined ? undefined : matchIdOrName(alertChannels, reference)))
    .groupBy(alertChannels.id)
    .orderBy(alertChannels.name);
  return rows.map(({ row, queued }) => serializeChannel(row, queued, secret));
}

export async function getChannel(context: StoreContext, reference: string): Promise<StoredChannel> {
  const [channel] = await listChannels(context, reference);
  if (!channel) throw createNotFoundError("channel", reference);
  return channel;
}

/** Returns the secrets that an update keeps. A new host drops those sent to the receiver, to prevent exfiltration. */
export function getRetainedSecrets(existing: ChannelRow, change: Record<string, unknown>, secret: string) {
  if (existing.settings.type !== change.type) return {};
  const url = typeof change.url === "string" ? URL.parse(change.url) : null;
  const hostChanged = url !== null && formatTarget(url) !== existing.target;
  const { secretFields, localSecretFields = [], formFields } = getChannelDefinition(existing.settings.type);
  const retainedFields = hostChanged ? localSecretFields : secretFields;
  try {
    const fields = Object.entries(decryptChannel(existing, secret));
    return Object.fromEntries(fields.filter(([field]) => retainedFields.includes(field)));
  } catch (error) {
    // Secrets encrypted with a lost key must be entered again.
    const hasRequiredSecret = formFields.some(
      ({ name, optional }) => name !== "url" && !optional && secretFields.includes(name) && change[name],
    );
    if (error instanceof UserError && (url || hasRequiredSecret)) return {};
    throw error;
  }
}

/** Creates a channel, or replaces the one at `reference`. A generated signing secret is returned only here. */
export async function saveChannel(
  { db, secret }: StoreContext,
  change: Record<string, unknown>,
  now: number,
  reference?: string,
) {
  const { name, made: generated } = await editAlertConfiguration(db, async (tx) => {
    const existing = reference === undefined ? undefined : await findChannel(tx, reference);
    const channel = validateInput(channelSchema, {
      ...(existing && getRetainedSecrets(existing, change, secret)),
      ...change,
    });
    const url = new URL(channel.url);
    checkChannelAddress(getHostname(url));
    if (existing?.name !== channel.name && (await tx.$count(alertChannels, eq(alertChannels.name, channel.name))) > 0)
      throw createConflictError(`There is already a channel named ${JSON.stringify(channel.name)}.`);

    const definition = getChannelDefinition(channel.type);
    const isSecret = ([field]: [string, unknown]) => definition.secretFields.includes(field);
    const generated = definition.generateSecrets?.(channel) ?? {};
    const fields = Object.entries({ ...channel, ...generated });
    const row = {
      name: channel.name,
      settings: Object.fromEntries(fields.filter((field) => !isSecret(field))) as ChannelSettings,
      sealedSecrets: encryptSecret(JSON.stringify(Object.fromEntries(fields.filter(isSecret))), secret),
      target: formatTarget(url),
      pausedUntil: null,
      updatedAt: now,
    };
    if (existing) {
      if (channel.type === "heartbeat") await assertUnreferenced(tx, existing.name);
      const previous = tryDecryptChannel(existing, secret);
      const isNewReceiver = previous !== null && getReceiverId(previous) !== getReceiverId(channel);
      if (isNewReceiver) await retireAddress(tx, existing, now);
      const isHealthObsolete = isNewReceiver || !previous || existing.settings.enabled !== channel.enabled;
      await tx
        .update(alertChannels)
        .set({ ...row, ...(isHealthObsolete && { error: null, failingSince: null, lastTryAt: null }) })
        .where(eq(alertChannels.id, existing.id));
      await retryFailedDeliveries(tx, existing.id, now);
      await renameRuleReferences(tx, "channels", existing.name, channel.name);
      if (existing.name !== channel.name) await renameRetiredAddresses(tx, existing.name, channel.name);
    } else await tx.insert(alertChannels).values({ ...row, createdAt: now });
    return { name: channel.name, made: generated };
  });
  return { ...(await getChannel({ db, secret }, name)), ...generated };
}

async function assertUnreferenced(tx: Transaction, name: string) {
  const ruleNames = (await findReferencingRules(tx, "channels", name)).map((rule) => JSON.stringify(rule.name));
  if (ruleNames.length > 0)
    throw createConflictError(
      `Rules still send to ${JSON.stringify(name)}: ${ruleNames.slice(0, 10).join(", ")}. Change them first.`,
    );
}

export const deleteChannel = (db: { orm: Executor }, reference: string, now: number) =>
  editAlertConfiguration(db, async (tx) => {
    const channel = await findChannel(tx, reference);
    await assertUnreferenced(tx, channel.name);
    await retireChannel(tx, channel, now);
  });

import { createHmac } from "node:crypto";
import { and, desc, eq, isNull } from "drizzle-orm";
import type { Database } from "#db/connect.ts";
import { apiKeys } from "#db/schema/access.ts";
import type { CustomLabels } from "#lib/model/index.ts";
import { UserError } from "#lib/util/index.ts";
import type { ApiKey, NewKey } from "./schemas.ts";
import { generateSecret, hashSecret } from "./secrets.ts";

function serializeKey(row: typeof apiKeys.$inferSelect): ApiKey {
  return {
    id: row.id,
    name: row.name,
    prefix: row.prefix,
    scopes: row.scopes,
    tenants: row.tenants,
    labels: row.labels,
    created_at: row.createdAt.toISOString(),
    last_used_at: row.lastUsedAt?.toISOString() ?? null,
    revoked_at: row.revokedAt?.toISOString() ?? null,
  };
}

const getStoredKeyFields = (key: string) => ({ hash: hashSecret(key), prefix: key.slice(0, 9) });

/** Returns the plaintext key, which cannot be retrieved later: only its hash is stored. */
export async function createKey(
  { orm }: Database,
  { name, scopes, tenants, labels }: NewKey,
): Promise<ApiKey & { key: string }> {
  const key = `ll_${generateSecret()}`;
  const [row] = await orm
    .insert(apiKeys)
    .values({ name, scopes, tenants, labels, ...getStoredKeyFields(key) })
    .returning();
  if (!row) throw new Error("The key was not stored");
  return { ...serializeKey(row), key };
}

/**
 * Returns the ingest key of the empty overview, and creates it unless it is live. It is derived from the instance
 * `secret`, so that every tab and admin gets the same one although only its hash is stored.
 */
export async function getOrCreateFirstRecordKey(
  { orm }: Database,
  secret: string,
): Promise<{ key: string; created?: ApiKey }> {
  for (let generation = 0; ; generation++) {
    const key = `ll_${createHmac("sha256", secret).update(`first record key ${generation}`).digest("base64url")}`;
    const existing = await findKey({ orm }, key);
    if (existing?.revoked_at) continue;
    if (existing) return { key };
    const [row] = await orm
      .insert(apiKeys)
      .values({ name: "First record", scopes: ["ingest"], ...getStoredKeyFields(key) })
      .onConflictDoNothing()
      .returning();
    return { key, created: row && serializeKey(row) };
  }
}

/** Looks up the plaintext `key`, whether or not it has been revoked. */
export async function findKey({ orm }: Pick<Database, "orm">, key: string): Promise<ApiKey | undefined> {
  const [row] = await orm
    .select()
    .from(apiKeys)
    .where(eq(apiKeys.hash, hashSecret(key)));
  return row && serializeKey(row);
}

export async function setKeyLabels({ orm }: Database, id: number, labels: CustomLabels): Promise<ApiKey> {
  const [row] = await orm.update(apiKeys).set({ labels }).where(eq(apiKeys.id, id)).returning();
  if (!row) throw new UserError(`There is no key with id ${id}.`, "not_found", 404);
  return serializeKey(row);
}

export async function listKeys({ orm }: Database): Promise<ApiKey[]> {
  return (await orm.select().from(apiKeys).orderBy(desc(apiKeys.id))).map(serializeKey);
}

/** Sets `revokedAt` and keeps the row, because stored records reference their sender by key id. */
export async function revokeKey({ orm }: Database, id: number, now: number): Promise<ApiKey> {
  const [revoked] = await orm
    .update(apiKeys)
    .set({ revokedAt: new Date(now) })
    .where(and(eq(apiKeys.id, id), isNull(apiKeys.revokedAt)))
    .returning();
  if (!revoked) throw new UserError(`There is no active key with id ${id}.`, "not_found", 404);
  return serializeKey(revoked);
}

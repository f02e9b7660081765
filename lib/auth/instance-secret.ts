import { sql } from "drizzle-orm";
import type { Database } from "#db/connect.ts";
import { LOCKS } from "#db/locks.ts";
import { instanceSecret } from "#db/schema/access.ts";
import { generateSecret } from "./secrets.ts";
import type { QueryExecutor } from "./users.ts";

type StoredSecret = Pick<typeof instanceSecret.$inferSelect, "value" | "sealed">;

export interface InstanceSecretOptions {
  /** The key that the secret is to be encrypted with. */
  key: string;
  /** Other keys that it may be encrypted with now. */
  previousKeys: string[];
  /** Replace the secret if no key decrypts it. */
  replaceIfLost: boolean;
  /** Re-encrypts whatever `oldSecret` encrypted. It is `undefined` if the old secret is lost. */
  reencrypt(tx: QueryExecutor, oldSecret: string | undefined, newSecret: string): Promise<void>;
}

/** Returns the plaintext of `stored`, or `undefined` if none of `keys` decrypts it. */
async function decryptInstanceSecret(stored: StoredSecret, keys: string[]): Promise<string | undefined> {
  if (!stored.sealed) return stored.value;
  const { symmetricDecrypt } = await import("better-auth/crypto");
  return Promise.any(keys.map((key) => symmetricDecrypt({ key, data: stored.value }))).catch(() => undefined);
}

/** Whether the database has a secret that none of `keys` decrypts. Works on every schema version, and on none. */
export async function isInstanceSecretLocked(db: Database, keys: string[]): Promise<boolean> {
  if ((await db.sql`select where to_regclass('instance_secret') is not null`).length === 0) return false;
  const [stored] = await db.sql<StoredSecret[]>`select value, sealed from instance_secret`;
  return stored !== undefined && (await decryptInstanceSecret(stored, keys)) === undefined;
}

/**
 * Returns the installation's random secret, which signs cookies and encrypts channel secrets, or `undefined` if no key
 * decrypts it. The database stores it encrypted with `options.key`. A secret that was stored in plaintext is replaced,
 * because earlier backups contain it.
 */
export function loadInstanceSecret({ orm }: Database, options: InstanceSecretOptions): Promise<string | undefined> {
  const { key, previousKeys, replaceIfLost, reencrypt } = options;
  return orm.transaction(async (tx) => {
    await tx.execute(sql`select pg_advisory_xact_lock(${LOCKS.instanceSecret})`);
    const [stored] = await tx.select().from(instanceSecret);
    const currentSecret = stored?.sealed && (await decryptInstanceSecret(stored, [key]));
    if (currentSecret) return currentSecret;

    const oldSecret = stored && (await decryptInstanceSecret(stored, previousKeys));
    if (stored && oldSecret === undefined && !replaceIfLost) return undefined;
    const secret = (stored?.sealed && oldSecret) || generateSecret();
    if (secret !== oldSecret) await reencrypt(tx, oldSecret, secret);
    const { symmetricEncrypt } = await import("better-auth/crypto");
    const row = { value: await symmetricEncrypt({ key, data: secret }), sealed: true };
    await tx.insert(instanceSecret).values(row).onConflictDoUpdate({ target: instanceSecret.id, set: row });
    return secret;
  });
}

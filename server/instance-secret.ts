import { existsSync, linkSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Database } from "#db/connect.ts";
import { reencryptChannels } from "#lib/alerts/index.ts";
import { generateSecret, isInstanceSecretLocked, loadInstanceSecret } from "#lib/auth/index.ts";
import { formatCommand, UserError } from "#lib/util/index.ts";
import type { Config } from "./config.ts";

export const getKeyFilePath = ({ dataDir }: Config) => join(dataDir, "secret.key");

export const readKeyFile = (path: string) => (existsSync(path) && readFileSync(path, "utf8").trim()) || undefined;

/** Writes `key` atomically, readable only by its owner. Without `overwrite`, the first of several processes wins. */
export function writeKeyFile(path: string, key: string, { overwrite = false } = {}): void {
  const partialPath = `${path}.${process.pid}.partial`;
  try {
    writeFileSync(partialPath, `${key}\n`, { mode: 0o600, flush: true });
    (overwrite ? renameSync : linkSync)(partialPath, path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  } finally {
    rmSync(partialPath, { force: true });
  }
}

const listPreviousKeys = (config: Config) =>
  [config.previousSecret, config.databaseUrl ? undefined : readKeyFile(getKeyFilePath(config))].filter(
    (key) => key !== undefined,
  );

/** Returns LOADLINE_SECRET, or else the private cluster's key, which is generated on first use. */
export function getSecretKey(config: Config): string {
  if (config.secret) return config.secret;
  if (config.databaseUrl) {
    throw new UserError(
      "With DATABASE_URL, set LOADLINE_SECRET. It encrypts the channels' secrets, so keep it apart from the database " +
        "and its backups. Every replica and command needs the same value. If there is none yet, here is a random one:" +
        `\n\n  LOADLINE_SECRET=${generateSecret()}`,
    );
  }
  const path = getKeyFilePath(config);
  if (!existsSync(path)) writeKeyFile(path, generateSecret());
  const key = readKeyFile(path);
  if (!key) throw new UserError(`${path} is empty. Restore its contents, or delete it.`);
  return key;
}

function createWrongKeyError(config: Config): UserError {
  const remedy = config.secret
    ? "LOADLINE_SECRET is not the key that this database's secrets are encrypted with. Set the right value, or put the old one in LOADLINE_PREVIOUS_SECRET to change it."
    : `This database's secrets are encrypted with another key. Set LOADLINE_SECRET to it${config.databaseUrl ? "" : `, or restore ${getKeyFilePath(config)}`}.`;
  return new UserError(
    `${remedy} If the key is lost, \`${formatCommand("reset-secret")}\` keeps everything but the channels' secrets.`,
  );
}

/** Throws unless `openInstanceSecret` will succeed. Does not change the database. */
export async function checkSecretKey(db: Database, config: Config): Promise<void> {
  const keys = [...(config.secret ? [config.secret] : []), ...listPreviousKeys(config)];
  if (await isInstanceSecretLocked(db, keys)) throw createWrongKeyError(config);
  getSecretKey(config);
}

/**
 * Returns the instance secret, after encrypting it with the configured key if it is not yet. With `replaceIfLost`, a
 * secret that no key decrypts is replaced, and `lostChannels` names the channels that need their secrets again.
 */
export async function openInstanceSecret(
  db: Database,
  config: Config,
  { backupKey, replaceIfLost = false }: { backupKey?: string; replaceIfLost?: boolean } = {},
): Promise<{ secret: string; lostChannels: string[] }> {
  const lostChannels: string[] = [];
  const secret = await loadInstanceSecret(db, {
    key: getSecretKey(config),
    previousKeys: [...listPreviousKeys(config), ...(backupKey ? [backupKey] : [])],
    replaceIfLost,
    async reencrypt(tx, oldSecret, newSecret) {
      lostChannels.push(...(await reencryptChannels(tx, oldSecret, newSecret)));
    },
  });
  if (secret === undefined) throw createWrongKeyError(config);
  return { secret, lostChannels };
}

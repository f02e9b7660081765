import { accessSync, existsSync, statSync } from "node:fs";
import { Command } from "commander";
import { backUpDatabase, restoreDatabase } from "#db/backup.ts";
import { getClusterPaths } from "#db/cluster/data-directory.ts";
import type { Database } from "#db/connect.ts";
import { COMMAND_LINE_ACTOR, isInstanceSecretLocked, recordAudit } from "#lib/auth/index.ts";
import { formatBytes, UserError } from "#lib/util/index.ts";
import { type Config, readConfig } from "#server/config.ts";
import {
  getKeyFilePath,
  getSecretKey,
  openInstanceSecret,
  readKeyFile,
  writeKeyFile,
} from "#server/instance-secret.ts";
import { migrateDatabase, openDatabase } from "#server/open-services.ts";
import { replaceControlCharacters } from "./terminal.ts";

const getBackupKeyPath = (file: string) => `${file}.key`;

/** Copies the private cluster's key beside the backup in `file`, if it is the key in use. Returns the copy's path. */
async function backUpKey(db: Database, config: Config, file: string): Promise<string | null> {
  const key = config.databaseUrl ? undefined : readKeyFile(getKeyFilePath(config));
  if (!key || (await isInstanceSecretLocked(db, [key]))) return null;
  writeKeyFile(getBackupKeyPath(file), key, { overwrite: true });
  return getBackupKeyPath(file);
}

function printLostChannels(names: string[]): void {
  if (names.length === 0) return;
  console.log("These channels cannot send until you edit them and enter their secrets again:");
  for (const name of names) console.log(`  ${replaceControlCharacters(name)}`);
}

export const backupCommand = new Command("backup")
  .description("write the whole database to a file, and a generated key to FILE.key; the server may keep running")
  .argument("<file>", "the file to write, in pg_dump's custom format")
  .option("--json", "print the file's name and size as JSON")
  .action(async (file: string, { json }: { json?: boolean }) => {
    const config = readConfig(process.env);
    if (!config.databaseUrl && !existsSync(getClusterPaths(config.dataDir).version)) {
      throw new UserError(`There is no data in ${config.dataDir}. Set LOADLINE_DATA_DIR or DATABASE_URL.`);
    }
    await using database = await openDatabase(config);
    await backUpDatabase(database.db, file);
    const keyFile = await backUpKey(database.db, config, file);
    const bytes = statSync(file).size;
    if (json) return console.log(JSON.stringify({ file, bytes, key_file: keyFile }));
    console.log(`Wrote ${formatBytes(bytes)} to ${file}.`);
    if (keyFile) console.log(`Wrote the key to its channels' secrets to ${keyFile}. Store the two files apart.`);
    else if (await isInstanceSecretLocked(database.db, []))
      console.log("Restoring its channels' secrets needs the same LOADLINE_SECRET.");
  });

export const restoreCommand = new Command("restore")
  .description("load a backup into a new data directory or an empty database, with FILE.key if that exists")
  .argument("<file>", "a file that `loadline backup` wrote")
  .action(async (file: string) => {
    accessSync(file);
    const config = readConfig(process.env);
    const backupKey = readKeyFile(getBackupKeyPath(file));
    await using database = await openDatabase(config, { exclusive: true });
    // Fails before the restore if LOADLINE_SECRET is required and missing.
    getSecretKey(config);
    await restoreDatabase(database.db, file);
    await migrateDatabase(database.db);
    const { lostChannels } = await openInstanceSecret(database.db, config, { backupKey, replaceIfLost: true });
    console.log(`Restored ${file}.`);
    if (lostChannels.length > 0)
      console.log(`Neither ${getBackupKeyPath(file)} nor LOADLINE_SECRET has this backup's key.`);
    printLostChannels(lostChannels);
  });

export const resetSecretCommand = new Command("reset-secret")
  .description("go on with a new key after losing the old one; the channels' secrets must be entered again")
  .action(async () => {
    const config = readConfig(process.env);
    await using database = await openDatabase(config, { exclusive: true });
    if (!(await isInstanceSecretLocked(database.db, [getSecretKey(config)])))
      return console.log("The configured key decrypts this database's secrets, so nothing was changed.");
    await migrateDatabase(database.db);
    const { lostChannels } = await openInstanceSecret(database.db, config, { replaceIfLost: true });
    const entry = {
      actor: COMMAND_LINE_ACTOR,
      action: "Replace a lost secret key",
      details: { channels: lostChannels },
    };
    await recordAudit(database, entry, Date.now());
    console.log("The database now uses the configured key. Restart every replica with it.");
    printLostChannels(lostChannels);
  });

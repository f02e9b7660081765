import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { type MigrationMeta, readMigrationFiles } from "drizzle-orm/migrator";
import type { Sql, TransactionSql } from "postgres";
import { distributeRecords, isDistributed, setSequentialShardMode } from "./citus.ts";
import { DatabaseSetupError } from "./errors.ts";
import { LOCKS } from "./locks.ts";
import { checkPrivileges } from "./privileges.ts";
import { installWriteFence } from "./write-fence.ts";

const MIN_POSTGRES_VERSION = 15;
/** Resolved from package.json, so that it also works from the bundle in dist/. */
const MIGRATIONS_DIRECTORY = fileURLToPath(new URL("db/migrations", import.meta.resolve("#package.json")));
/** SQLSTATEs for a deadlock and a lock timeout, which the transactions of running replicas can cause. */
const LOCK_CONFLICTS = ["40P01", "55P03"];
const INSUFFICIENT_PRIVILEGE = "42501";
const MAX_ATTEMPTS = 60;
const RETRY_DELAY_MS = 2000;

const listCreatedTables = (migrations: MigrationMeta[]) =>
  migrations
    .flatMap(({ sql }) => sql)
    .flatMap((statement) => /^\s*create table (?:if not exists )?"?(\w+)"? /im.exec(statement)?.[1] ?? []);

async function hasPendingSchemaCreation(sql: Sql, migrations: MigrationMeta[]): Promise<boolean> {
  const schemas = migrations
    .flatMap((migration) => migration.sql)
    .flatMap((statement) => /^\s*create schema (?:if not exists )?"?(\w+)/im.exec(statement)?.[1] ?? []);
  return (await sql`select from unnest(${schemas}::text[]) as name where to_regnamespace(name) is null`).length > 0;
}

async function migrateSchema(tx: TransactionSql, migrations: MigrationMeta[]): Promise<void> {
  await tx`select pg_advisory_xact_lock(${LOCKS.migration})`;
  await tx`create table if not exists loadline_migrations (
    position integer primary key, hash text not null, applied_at timestamptz not null default now())`;
  const applied = await tx<{ hash: string }[]>`select hash from loadline_migrations order by position`;
  if (applied.length > migrations.length) {
    throw new DatabaseSetupError(
      `The database has a newer schema (version ${applied.length}) than this Loadline knows (version ${migrations.length}). ` +
        "Run the newer Loadline, or restore a backup made before the upgrade.",
    );
  }
  const mismatch = applied.findIndex(({ hash }, position) => hash !== migrations[position]?.hash);
  if (mismatch >= 0)
    throw new DatabaseSetupError(
      `The database was made by another build of Loadline: its migration ${mismatch} differs.`,
    );

  if (applied.length < migrations.length) {
    // A statement that waits for a lock, such as a backup's, blocks the running replicas behind it.
    await tx`set local lock_timeout = '3s'`;
    await setSequentialShardMode(tx);
    await tx`select pg_advisory_xact_lock(${LOCKS.writer}), pg_advisory_xact_lock(${LOCKS.builder})`;
    for (const [position, { sql, hash }] of migrations.entries().drop(applied.length)) {
      // drizzle-kit qualifies some names with `public`, but the role's search path selects the schema.
      for (const statement of sql) await tx.unsafe(statement.replaceAll('"public".', ""));
      await tx`insert into loadline_migrations (position, hash) values (${position}, ${hash})`;
    }
    const unfencedTable = (await isDistributed(tx)) && "records";
    const tables = listCreatedTables(migrations).filter((table) => table !== unfencedTable);
    await installWriteFence(tx, tables, migrations.length);
  }
  await distributeRecords(tx);
}

/**
 * Applies the pending migrations in one transaction, while older replicas may be running.
 * An advisory lock serializes replicas that start together.
 */
export async function applyMigrations(sql: Sql, migrationsDirectory = MIGRATIONS_DIRECTORY): Promise<void> {
  const migrations = readMigrationFiles({ migrationsFolder: migrationsDirectory });
  await checkPrivileges(sql, await hasPendingSchemaCreation(sql, migrations));
  const major = Number.parseInt(String(sql.parameters.server_version), 10);
  if (major < MIN_POSTGRES_VERSION)
    throw new DatabaseSetupError(
      `Loadline needs PostgreSQL ${MIN_POSTGRES_VERSION} or newer, and this server is ${major}.`,
    );

  for (let attempt = 1; ; attempt++) {
    try {
      return await sql.begin("isolation level read committed", (tx) => migrateSchema(tx, migrations));
    } catch (error) {
      const { code = "", message } = error as NodeJS.ErrnoException;
      if (code === INSUFFICIENT_PRIVILEGE) {
        throw new DatabaseSetupError(
          `The migration was denied: ${message}. Connect as the role that owns Loadline's tables.`,
        );
      }
      if (!LOCK_CONFLICTS.includes(code)) throw error;
      if (attempt === MAX_ATTEMPTS) {
        throw new DatabaseSetupError(
          `The migration could not lock its tables in ${MAX_ATTEMPTS} attempts, and nothing was changed. ` +
            "Wait for any backup or long query to finish, and start again.",
        );
      }
      await sleep(RETRY_DELAY_MS);
    }
  }
}

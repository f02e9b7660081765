import type { TransactionSql } from "postgres";
import journal from "./migrations/meta/_journal.json" with { type: "json" };

/** The number of migrations in this release. */
export const SCHEMA_VERSION = journal.entries.length;

export const WRITE_FENCE_TRIGGER = "loadline_write_fence";

/** Poolers forward `application_name`, unlike any other startup parameter that could carry the version. */
export const getApplicationName = (schemaVersion: number) => `loadline schema ${schemaVersion}`;

/**
 * Makes the database reject every write to `tables` from a Loadline with another schema version, because a replica
 * that is still running after a migration would write what the new version misreads. Releases up to 0.2.0 connect as
 * `loadline`, and every release responds to SQLSTATE 25006 with 503. Other programs, such as psql, are not affected.
 */
export async function installWriteFence(tx: TransactionSql, tables: string[], schemaVersion: number): Promise<void> {
  await tx.unsafe(`
    create or replace function ${WRITE_FENCE_TRIGGER}() returns trigger language plpgsql as $$ begin
      raise read_only_sql_transaction using message = 'A newer Loadline has upgraded this database. Upgrade this replica.';
    end $$`);
  const existing = await tx<{ name: string }[]>`
    select to_regclass(name)::text as name from unnest(${tables}::text[]) as name where to_regclass(name) is not null`;
  // PgBouncer's `application_name_add_host` appends " - ADDRESS".
  const caller = "split_part(current_setting('application_name'), ' - ', 1)";
  for (const { name } of existing) {
    await tx.unsafe(`
      create or replace trigger ${WRITE_FENCE_TRIGGER} before insert or update or delete on ${name} for each statement
      when (${caller} <> '${getApplicationName(schemaVersion)}' and ${caller} ~ '^loadline( schema [0-9]+)?$')
      execute function ${WRITE_FENCE_TRIGGER}()`);
  }
}

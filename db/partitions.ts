import type { Sql, TransactionSql } from "postgres";
import { LOCKS } from "./locks.ts";

const MS_PER_DAY = 86_400_000;

const formatDay = (day: number) => new Date(day * MS_PER_DAY).toISOString().slice(0, 10);

/** `day` counts UTC days since the epoch. */
export const getPartitionName = (day: number) => `records_${formatDay(day).replaceAll("-", "")}`;

export async function listPartitionDays(sql: Sql | TransactionSql): Promise<number[]> {
  const rows = await sql<{ day: number }[]>`
    select right(inhrelid::regclass::text, 8)::date - date '1970-01-01' as day
    from pg_inherits where inhparent = 'records'::regclass order by 1`.execute();
  return rows.map(({ day }) => day);
}

/** Attaching takes a weaker lock than `create table ... partition of`, so a backup in progress does not stall ingest. */
export async function createPartition(sql: Sql, day: number): Promise<void> {
  const name = getPartitionName(day);
  await sql.begin(async (tx) => {
    await tx`select pg_advisory_xact_lock(${LOCKS.partitions})`;
    const [found] = await tx`select from pg_class where relname = ${name} and pg_table_is_visible(oid)`;
    if (found) return;
    await tx`create table ${tx(name)} (like records including all)`;
    await tx.unsafe(
      `alter table records attach partition ${name} for values from ('${formatDay(day)} UTC') to ('${formatDay(day + 1)} UTC')`,
    );
  });
}

/** Fails after a 500 ms `lock_timeout`, because waiting behind a long reader would block every writer. */
export async function dropPartition(sql: Sql, day: number): Promise<void> {
  await sql.begin((tx) => [
    tx`set local lock_timeout = '500ms'`,
    tx`drop table if exists ${tx(getPartitionName(day))}`,
  ]);
}

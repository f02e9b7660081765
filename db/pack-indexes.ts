import type { Sql } from "postgres";
import { createPool } from "./connect.ts";
import { getPartitionName, listPartitionDays } from "./partitions.ts";

/** Smaller partitions are not packed. On Citus the coordinator's partitions are empty, so none is. */
const MIN_PARTITION_BYTES = 1 << 20;
/** A day is packed again once an import has made it this much larger. */
const REPACK_GROWTH_FACTOR = 1.25;

/** Lists the finished days whose indexes need packing. A partition's comment holds its size when last packed. */
export async function listUnpackedDays(sql: Sql, isFinished: (day: number) => boolean): Promise<number[]> {
  const days = (await listPartitionDays(sql)).filter(isFinished);
  const rows = await sql<{ bytes: number | null; packed: string | null }[]>`
    select pg_relation_size(to_regclass(name))::float8 as bytes,
      substring(obj_description(to_regclass(name), 'pg_class') from '^Packed at (\\d+) bytes$') as packed
    from unnest(${days.map(getPartitionName)}::text[]) as name`;
  return days.filter(
    (_, index) =>
      (rows[index]?.bytes ?? 0) >
      Math.max(MIN_PARTITION_BYTES, Number(rows[index]?.packed ?? 0) * REPACK_GROWTH_FACTOR),
  );
}

/**
 * Rebuilds a day's indexes with fillfactor 100. Random keys leave pages a third empty, and a finished day gets few
 * inserts. The rebuild is concurrent, so it blocks neither reads nor writes.
 */
export async function packIndexes(url: string, day: number, signal?: AbortSignal): Promise<void> {
  const name = getPartitionName(day);
  // A rebuild can outlast the shared pool's `query_timeout`.
  const sql = createPool(url, { max: 1, connection: { max_parallel_maintenance_workers: 0 } });
  const runStatement = (statement: string) => sql.unsafe(statement).signal(signal);
  try {
    const indexes = await sql<{ name: string; valid: boolean }[]>`
      select indexrelid::regclass::text as name, indisvalid as valid from pg_index
      where indrelid = to_regclass(${name})
        and (not indisvalid or pg_get_indexdef(indexrelid) like '% USING btree %') order by indisvalid`;
    for (const index of indexes) {
      // An interrupted rebuild leaves an invalid index.
      if (!index.valid) await runStatement(`drop index concurrently if exists ${index.name}`);
      else {
        await runStatement(`alter index ${index.name} set (fillfactor = 100)`);
        await runStatement(`reindex index concurrently ${index.name}`);
      }
    }
    const [size] = await sql`select pg_relation_size(${name}::regclass) as bytes`;
    await runStatement(`comment on table ${name} is 'Packed at ${size?.bytes} bytes'`);
  } catch (error) {
    if (!signal?.aborted) throw error;
  } finally {
    await sql.end({ timeout: 1 });
  }
}

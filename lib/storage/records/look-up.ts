import type { Fragment } from "postgres";
import { formatIntegerArray } from "#db/arrays.ts";
import { listPartitionDays } from "#db/partitions.ts";
import type { NormalizedRecord } from "#lib/model/index.ts";
import type { StorageDependencies } from "../dependencies.ts";
import { hashId, SCOPE_COUNT } from "../encoding/keys.ts";
import { fetchRecordRows } from "./read.ts";
import { type AttemptRow, isAttempt } from "./row.ts";
import { getSourceRecords } from "./sources.ts";

/** For a task with more attempts, the newest are returned. */
const MAX_ROWS_PER_KEY = 1000;

const KEY_COLUMNS = ["key", "second_key", "request_key", "task_key"] as const;

async function findAttemptsByKey(
  storage: StorageDependencies,
  columns: readonly (typeof KEY_COLUMNS)[number][],
  id: string,
  condition: Fragment,
) {
  const { sql } = storage;
  const minKey = hashId(id, null);
  const hasKey = columns
    .map((column) => sql`${sql(column)} between ${minKey} and ${minKey + SCOPE_COUNT - 1}`)
    .reduce((any, matches) => sql`${any} or ${matches}`);
  const rows = await fetchRecordRows(
    storage.dictionary,
    sql`
      select * from (
        select * from records
        where (${hasKey}) and ${condition} offset 0
      ) found order by ts desc limit ${MAX_ROWS_PER_KEY}`,
  );
  return rows.filter(isAttempt);
}

/** Finds the merged attempts that have `id` on a source record other than the one that gave their `key`. */
async function findLinkedAttempts({ sql, dictionary }: StorageDependencies, id: string, condition: Fragment) {
  const minKey = hashId(id, null);
  const links = await sql<{ row_key: number }[]>`
    select distinct row_key::float8 from record_links
    where day = any(${formatIntegerArray(await listPartitionDays(sql))}::text::int4[])
      and key between ${minKey} and ${minKey + SCOPE_COUNT - 1} limit ${MAX_ROWS_PER_KEY}`;
  if (links.length === 0) return [];
  const keys = formatIntegerArray(links.map(({ row_key }) => row_key));
  const query = sql`select * from records where key = any(${keys}::text::int8[]) and ${condition} limit ${MAX_ROWS_PER_KEY}`;
  return (await fetchRecordRows(dictionary, query)).filter(isAttempt);
}

/** Finds the attempts with `id` as any of their ids, and the other attempts of their requests. */
export async function findAttemptsById(
  storage: StorageDependencies,
  id: string,
  condition: Fragment,
): Promise<AttemptRow[]> {
  const [rows, linkedCalls] = await Promise.all([
    findAttemptsByKey(storage, KEY_COLUMNS, id, condition),
    findLinkedAttempts(storage, id, condition),
  ]);
  const hasId = (record: NormalizedRecord) =>
    record.type === "attempt" && [record.provider_request_id, record.id, record.shared_key].includes(id);
  const matchingCalls = [...rows, ...linkedCalls].filter((row) =>
    getSourceRecords(row).some(({ record }) => hasId(record)),
  );
  const found = [...matchingCalls, ...rows.filter(({ record, task }) => record.request_id === id || task === id)];
  for (const { record } of matchingCalls.slice(0, 10)) {
    if (record.request_id === null) continue;
    const requestAttempts = await findAttemptsByKey(storage, ["request_key"], record.request_id, condition);
    found.push(
      ...requestAttempts.filter(
        (row) => row.record.request_id === record.request_id && row.record.labels.tenant === record.labels.tenant,
      ),
    );
  }
  return [...new Map(found.map((row) => [row.serial, row])).values()];
}

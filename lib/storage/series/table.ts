import { hash } from "node:crypto";
import type { Sql } from "postgres";
import { formatIntegerArray } from "#db/arrays.ts";
import { LOCKS } from "#db/locks.ts";
import { buildSeriesKey, type Series, type SeriesSpec } from "#lib/model/index.ts";

/** A series that is used on a second day is probably long-lived, so it is renewed this far ahead, to save updates. */
const RENEWAL_DAYS = 14;

interface SeriesEntry {
  digest: string;
  id: number;
  last_day: number;
}

/** Stored as a `uuid`, so this function can never change. */
export const computeSeriesDigest = (spec: SeriesSpec) => hash("sha256", buildSeriesKey(spec), "hex").slice(0, 32);

/** Reads the series with `ids` that have not expired. */
export async function selectSeries(
  sql: Sql,
  ids: readonly number[],
): Promise<(SeriesSpec & Pick<Series, "id" | "lastDay">)[]> {
  const rows = await sql`
    select id, last_day, kind, throttle_class, throttled_by, queue, "limit",
      provider, model, account, region, project, route, tenant, workload, service_tier
    from series where id = any((select ${formatIntegerArray(ids)}::text::int4[])::int4[])`.values();
  return rows.map((row) => {
    const [id, lastDay, kind, throttle_class, throttled_by, queue, limit] = row;
    const [provider, model, account, region, project, route, tenant, workload, service_tier] = row.slice(7);
    const labels = { provider, model, account, region, project, route, tenant, workload, service_tier };
    return { id, lastDay, kind, labels, throttle_class, throttled_by, queue, limit };
  });
}

export const selectSeriesByDigest = (sql: Sql, digests: readonly string[]) => sql<SeriesEntry[]>`
  select replace(digest::text, '-', '') as digest, id, last_day from series
  where digest = any((select ${`{${digests.join(",")}}`}::text::uuid[])::uuid[])`;

/** Inserts `seriesByDigest`, or extends them to `lastDay`. The lock makes ids visible in ascending order. */
export async function upsertSeries(
  sql: Sql,
  seriesByDigest: readonly (readonly [string, Series])[],
  lastDay: number,
): Promise<SeriesEntry[]> {
  const rows = seriesByDigest.map(([digest, { kind, labels, throttle_class, throttled_by, queue, limit, pool }]) => {
    return { digest, kind, ...labels, throttle_class, throttled_by, queue, limit, pool };
  });
  const columns = sql(Object.keys(rows[0] ?? {}));
  const [, entries] = await sql.batch([
    sql`select pg_advisory_xact_lock(${LOCKS.series})`,
    sql<SeriesEntry[]>`
      insert into series (id, last_day, ${columns})
      select nextval('series_ids'), ${lastDay}, ${columns}
      from json_populate_recordset(null::series, ${JSON.stringify(rows)}::text::json)
      on conflict (digest) do update set last_day = case
        when series.last_day < excluded.last_day then excluded.last_day + ${RENEWAL_DAYS} else series.last_day end
      returning replace(digest::text, '-', '') as digest, id, last_day`,
  ]);
  return entries;
}

const EXPIRY_BATCH_SIZE = 50_000;

/** Deletes the series that have no data on or after `firstRetainedDay`, in id ranges so that row locks are brief. */
export async function deleteExpiredSeries(sql: Sql, firstRetainedDay: number): Promise<void> {
  for (let afterId: number | null = 0; afterId !== null;) {
    const [batch]: { last_id: number | null }[] = await sql`
      with batch as (select id from series where id > ${afterId} order by id limit ${EXPIRY_BATCH_SIZE}),
      deleted as (
        delete from series where id > ${afterId} and id <= (select max(id) from batch) and last_day < ${firstRetainedDay}
      )
      select max(id) as last_id from batch`;
    afterId = batch?.last_id ?? null;
  }
}

import type { Sql } from "postgres";
import { DAY, formatIsoTime, HOUR, MINUTE } from "#lib/util/index.ts";
import type { MetricName } from "../metrics/catalogue.ts";
import { runQuery } from "../metrics/query.ts";
import type { Store } from "../store.ts";

/** The figures of `reporting.usage_hourly`. Each is a column of `usage_hours`, and adds up over rows. */
export const USAGE_METRICS = [
  "attempts",
  "throttled",
  "requests",
  "input_tokens",
  "output_tokens",
  "cache_read_tokens",
  "cache_write_tokens",
  "quota_tokens",
  "unpriced_attempts",
  "cost_usd",
] as const satisfies MetricName[];

export interface StaleUsageHour {
  /** The hour's first epoch minute. */
  bucket: number;
  /** Changes with each write to the hour. */
  part: number;
  /** The hour has not ended, so it will be written to again. */
  open: boolean;
}

/** Lists up to `limit` hours whose stored usage may be out of date, newest first. */
export const listStaleUsageHours = (sql: Sql, now: number, limit: number) => sql<StaleUsageHour[]>`
  select bucket, sum(part)::float8 as part, true as open from stale_buckets
  where grain = 60 and bucket > ${Math.floor((now - HOUR) / MINUTE)} group by bucket
  union all (select bucket, part::float8, false from stale_usage_hours order by bucket desc limit ${limit})`;

/** Stores one hour's usage as the query API gives it, but with pools unmerged, so that a later merge covers history. */
export async function storeUsageHour(store: Store, { bucket, part }: StaleUsageHour, now: number): Promise<void> {
  const { sql } = store;
  const snapshot = { ...(await store.settings.getSnapshot()), merges: new Map<string, string>() };
  const [from, to] = [formatIsoTime(bucket * MINUTE), formatIsoTime(bucket * MINUTE + HOUR)];
  const { rows } = await runQuery(
    { ...store, settings: { getSnapshot: async () => snapshot } },
    { metrics: [...USAGE_METRICS], from, to, group_by: ["pool", "tenant"], filter: {}, timezone: "UTC" },
    now,
  );
  const pools = [...Map.groupBy(rows, (row) => row.pool ?? "")].map(([pool, poolRows]) => {
    const columns = (["tenant", ...USAGE_METRICS] as const).map((name) => [name, poolRows.map((row) => row[name])]);
    return { hour: from, pool, ...Object.fromEntries(columns) };
  });
  await sql.begin((tx) => [
    tx`delete from usage_hours where hour = ${from}`,
    tx`insert into usage_hours select * from json_populate_recordset(null::usage_hours, ${JSON.stringify(pools)}::text::json)`,
    tx`delete from stale_usage_hours where bucket = ${bucket} and part = ${part}`,
  ]);
}

/** Whole UTC days expire, as those of the rollups do. */
export const deleteExpiredUsage = (sql: Sql, rollupDays: number, now: number) =>
  sql`delete from usage_hours where hour < ${new Date((Math.floor(now / DAY) - rollupDays) * DAY)}`;

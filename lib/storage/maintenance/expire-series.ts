import type { Sql } from "postgres";
import { formatIntegerArray } from "#db/arrays.ts";
import { listPartitionDays } from "#db/partitions.ts";
import { MINUTE } from "#lib/util/index.ts";
import { toEpochDay } from "../epoch.ts";
import { deleteExpiredLabels } from "../labels/values.ts";
import { TIERS } from "../rollups/tiers.ts";
import { deleteExpiredSeries } from "../series/table.ts";

/** Expiry scans the whole `series` table, so it runs only when the first retained day or the date has changed. */
const completedRuns = new WeakMap<Sql, string>();

/** Deletes the series and label values that no remaining data refers to. No write precedes `retentionCutoff`. */
export async function expireSeries(sql: Sql, retentionCutoff: number, now: number): Promise<void> {
  const [oldest] = await sql<{ bucket: number | null }[]>`
    select min((select min(bucket) from rollups where tier = id)) as bucket
    from unnest(${formatIntegerArray([...TIERS.keys()])}::text::int2[]) id`;
  const firstRetainedMinute = Math.min(retentionCutoff, oldest?.bucket ?? Infinity);
  const firstRetainedDay = Math.min(toEpochDay(firstRetainedMinute * MINUTE), ...(await listPartitionDays(sql)));
  const run = `${firstRetainedDay} ${toEpochDay(now)}`;
  if (completedRuns.get(sql) === run) return;
  if (firstRetainedDay > 0) await deleteExpiredSeries(sql, firstRetainedDay);
  await deleteExpiredLabels(sql, firstRetainedDay, toEpochDay(now));
  completedRuns.set(sql, run);
}

import type { Sql } from "postgres";
import { formatIntegerArray } from "#db/arrays.ts";
import { isDistributed } from "#db/citus.ts";
import { getPartitionName, listPartitionDays } from "#db/partitions.ts";
import { DAY, formatIsoTime, HOUR, MINUTE } from "#lib/util/index.ts";
import { toEpochDay } from "../epoch.ts";
import { TIERS } from "../rollups/tiers.ts";
import type { StorageReport } from "./schemas.ts";

const RATE_WINDOW_DAYS = 7;
const RAW_RETENTION_TIER_IDS = formatIntegerArray(
  [...TIERS.values()].filter((tier) => tier.rawRetention).map(({ id }) => id),
);

type StorageUsage = Pick<StorageReport, "used_bytes" | "other_bytes" | "days" | "bytes_per_day">;

async function readPartitionSizes(sql: Sql, distributed: boolean): Promise<Map<number, number>> {
  const days = await listPartitionDays(sql);
  const sizeFunction = sql(distributed ? "citus_total_relation_size" : "pg_total_relation_size");
  // A partition that retention has just dropped has no size.
  const rows = await sql<{ bytes: number | null }[]>`
    select ${sizeFunction}(to_regclass(name))::float8 as bytes from unnest(${days.map(getPartitionName)}::text[]) as name`;
  return new Map(days.map((day, index) => [day, rows[index]?.bytes ?? 0]));
}

/** Measures the disk usage of Loadline's tables by day, and its recent growth rate. */
export async function measureStorageUsage(sql: Sql, now: number): Promise<StorageUsage> {
  const today = toEpochDay(now);
  const since = today - RATE_WINDOW_DAYS;
  const [records, rollups, [totals]] = await Promise.all([
    isDistributed(sql).then((distributed) => readPartitionSizes(sql, distributed)),
    sql<{ day: number; raw: number; rollups: number }[]>`
      select bucket / ${DAY / MINUTE}::int4 as day,
        coalesce(sum(bytes) filter (where tier = any(${RAW_RETENTION_TIER_IDS}::text::int2[])), 0)::float8 as raw,
        coalesce(sum(bytes) filter (where tier <> all(${RAW_RETENTION_TIER_IDS}::text::int2[])), 0)::float8 as rollups
      from rollups group by 1`,
    sql<{ bytes: number }[]>`
      select sum(pg_total_relation_size(oid))::float8 as bytes from pg_class
      where relkind = 'r' and not relispartition and relnamespace = current_schema()::regnamespace`,
  ]);
  const rollupsByDay = new Map(rollups.map((row) => [row.day, row]));
  const first = Math.min(today, ...records.keys(), ...rollupsByDay.keys());
  const days = Array.from({ length: today - first + 1 }, (_, index) => ({
    day: formatIsoTime((first + index) * DAY).slice(0, 10),
    raw: (records.get(first + index) ?? 0) + (rollupsByDay.get(first + index)?.raw ?? 0),
    rollups: rollupsByDay.get(first + index)?.rollups ?? 0,
  }));

  const [oldest] = await sql<
    { ts: Date | null }[]
  >`select min(ts) as ts from records where ts >= ${new Date(since * DAY)}`;
  // The rate window starts at the oldest record, unless there are partitions older than `since`.
  const from = [...records.keys()].some((day) => day < since) ? since * DAY : (oldest?.ts?.getTime() ?? now);
  const recent = days.slice(-RATE_WINDOW_DAYS - 1);
  const calculateDailyBytes = (kind: "raw" | "rollups") =>
    Math.round((sumNumbers(recent.map((day) => day[kind])) * DAY) / (now - from));
  const used_bytes = (totals?.bytes ?? 0) + sumNumbers([...records.values()]);
  return {
    used_bytes,
    other_bytes: Math.max(0, used_bytes - sumNumbers(days.map((day) => day.raw + day.rollups))),
    days,
    bytes_per_day:
      now - from < HOUR ? null : { raw: calculateDailyBytes("raw"), rollups: calculateDailyBytes("rollups") },
  };
}

const sumNumbers = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);

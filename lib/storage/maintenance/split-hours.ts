import type { Sql, TransactionSql } from "postgres";
import { formatIntegerArray } from "#db/arrays.ts";
import { DAY, floorTo, HOUR, MINUTE } from "#lib/util/index.ts";
import type { StorageDependencies } from "../dependencies.ts";
import { toEpochMinute } from "../epoch.ts";
import { runBuilderTransaction } from "../rollups/build.ts";
import { combineBlocks, listBlocks } from "../rollups/combine.ts";
import { CUBES } from "../rollups/cubes.ts";
import { insertBlocks } from "../rollups/table.ts";
import { BASE_TIER, getCoarsestTier, type Tier } from "../rollups/tiers.ts";

/** Every time zone is a multiple of this many minutes from UTC. */
export const SPLIT_GRAIN = 15;

/** Stored under the base tier's id, which the planner reads for any part of an hour. */
const SPLIT_TIER: Tier = {
  ...BASE_TIER,
  grain: SPLIT_GRAIN,
  measures: getCoarsestTier(CUBES.all).measures,
};

/** The start of `date` in each of `timeZones`, in epoch milliseconds. */
const listDayStarts = (date: Temporal.PlainDate, timeZones: readonly string[]) =>
  timeZones.map((timeZone) => date.toZonedDateTime(timeZone).epochMilliseconds);

/**
 * Returns the hours in `[from, to)`, as epoch minutes, within which a day begins in `reportingZone` or a month begins
 * in any time zone.
 */
export function listBoundaryHours(from: number, to: number, reportingZone: string): number[] {
  // Intl accepts legacy ids such as IST that Temporal rejects.
  const { timeZone } = new Intl.DateTimeFormat("en", { timeZone: reportingZone }).resolvedOptions();
  const hours = new Set<number>();
  for (let time = from * MINUTE - DAY; time <= to * MINUTE + DAY; time += DAY) {
    const date = Temporal.Instant.fromEpochMilliseconds(time).toZonedDateTimeISO("UTC").toPlainDate();
    const timeZones = date.day === 1 ? Intl.supportedValuesOf("timeZone") : [];
    for (const start of listDayStarts(date, timeZone.startsWith("SystemV/") ? timeZones : [timeZone, ...timeZones]))
      if (start % HOUR !== 0) hours.add(toEpochMinute(floorTo(start, HOUR)));
  }
  return [...hours].filter((hour) => hour >= from && hour < to);
}

/** Registers the boundary hours of the minutes `[from, to)`, which are about to pass the retention cutoff. */
export async function registerSplitHours(
  tx: TransactionSql,
  from: number,
  to: number,
  reportingZone: string,
): Promise<void> {
  const hours = formatIntegerArray(listBoundaryHours(from, to, reportingZone));
  await tx`insert into split_hours (bucket) select unnest(${hours}::text::int4[]) on conflict do nothing`;
}

/** Combines the base blocks of each registered hour before `retentionCutoff` into quarter hours. */
export async function compactSplitHours(
  { sql, dictionary }: StorageDependencies,
  retentionCutoff: number,
): Promise<void> {
  const pending = await sql<
    { bucket: number }[]
  >`select bucket from split_hours where not compacted and bucket < ${retentionCutoff}`;
  for (const { bucket } of pending) {
    await runBuilderTransaction(sql, async (tx) => {
      // Retention may have been raised since `retentionCutoff` was read.
      if ((await tx`select from horizons where minute > ${bucket}`).length === 0) return;
      const listed = await listBlocks(tx, BASE_TIER, [bucket], 60);
      const blocks = await Array.fromAsync(combineBlocks(tx, dictionary, listed, [{ tier: SPLIT_TIER }]));
      await tx`delete from rollups where tier = ${BASE_TIER.id} and bucket >= ${bucket} and bucket < ${bucket + 60}`;
      await insertBlocks(tx, blocks, ({ shard = 0 }) => shard);
      await tx`update split_hours set compacted = true where bucket = ${bucket}`;
    });
  }
}

/** Returns the split hours, as epoch minutes. */
export const listSplitHours = async (sql: Sql) =>
  new Set((await sql<{ bucket: number }[]>`select bucket from split_hours`).map(({ bucket }) => bucket));

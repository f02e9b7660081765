import { formatIntegerArray } from "#db/arrays.ts";
import { dropPartition, listPartitionDays } from "#db/partitions.ts";
import { DAY } from "#lib/util/index.ts";
import type { StorageDependencies } from "../dependencies.ts";
import { toEpochDay, toEpochMinute } from "../epoch.ts";
import { runBuilderTransaction } from "../rollups/build.ts";
import { BASE_TIER, TIERS } from "../rollups/tiers.ts";
import { expireSeries } from "./expire-series.ts";
import { computeRetentionCutoff, lowerRetentionCutoff } from "./lower-cutoff.ts";
import { compactSplitHours, registerSplitHours } from "./split-hours.ts";

const DAY_MINUTES = toEpochMinute(DAY);

const listTierIds = (rawRetention: boolean) =>
  formatIntegerArray([...TIERS.values()].filter((tier) => tier.rawRetention === rawRetention).map(({ id }) => id));

/**
 * Deletes data before the retention cutoff that an earlier run published, then advances the cutoff. Every replica has
 * therefore stopped reading and writing a day before it is deleted.
 */
export async function applyRetention(
  storage: StorageDependencies,
  days: { rawDays: number; rollupDays: number },
  now: number,
): Promise<void> {
  const { sql } = storage;
  await lowerRetentionCutoff(storage, days.rawDays, now);
  const [published] = await sql<{ minute: number; settled: boolean }[]>`
    select minute, not exists (select from stale_buckets where bucket < minute) as settled
    from horizons order by minute desc limit 1`;
  if (published?.settled) await deleteExpiredData(storage, published.minute);

  const retentionCutoff = computeRetentionCutoff(days.rawDays, now);
  const oldest = Math.min(published?.minute ?? 0, toEpochDay(now - days.rollupDays * DAY) * DAY_MINUTES);
  await publishCutoff(storage, published?.minute ?? 0, retentionCutoff);
  await runBuilderTransaction(sql, (tx) =>
    Promise.all([
      tx`delete from rollups where tier = any(${listTierIds(false)}::text::int2[]) and bucket < ${oldest}`,
      tx`delete from split_hours where bucket < ${oldest}`,
      tx`delete from rollups where tier = ${BASE_TIER.id} and bucket < ${published?.settled ? oldest : 0}`,
      tx`delete from arrivals where slot < ${now - DAY}`,
      tx`delete from overflows where last_seen < ${new Date(now - 7 * DAY)}`,
    ]),
  );
  await expireSeries(sql, published?.minute ?? 0, now);
}

/** Advances the retention cutoff from `previousCutoff`, unless no data lies between the two. */
async function publishCutoff({ sql, settings }: StorageDependencies, previousCutoff: number, retentionCutoff: number) {
  const [expiring] = await sql<{ bucket: number }[]>`
    select bucket from rollups
    where tier = ${BASE_TIER.id} and bucket >= ${previousCutoff} and bucket < ${retentionCutoff} order by bucket limit 1`;
  if (!expiring) return;
  const { timezone } = await settings.getSnapshot();
  await runBuilderTransaction(sql, async (tx) => {
    // The month before the first data is included, so that a range may start at its beginning.
    await registerSplitHours(
      tx,
      Math.max(previousCutoff, expiring.bucket - 31 * DAY_MINUTES),
      retentionCutoff,
      timezone,
    );
    await tx`insert into horizons values (${retentionCutoff}) on conflict do nothing`;
  });
}

async function deleteExpiredData(storage: StorageDependencies, retentionCutoff: number): Promise<void> {
  const { sql } = storage;
  await compactSplitHours(storage, retentionCutoff);
  // Retains one extra day of records, to detect requests and tasks that began before `retentionCutoff`.
  const firstRetainedDay = retentionCutoff / DAY_MINUTES - 1;
  // A day is a few thousand rows of rollups, however much traffic it had, so only the records need partitions.
  let expiredDays: number[] = [];
  await runBuilderTransaction(sql, async (tx) => {
    // Retention may have been raised since `retentionCutoff` was read.
    if ((await tx`select from horizons where minute >= ${retentionCutoff}`).length === 0) return;
    await Promise.all([
      tx`delete from rollups where tier = any(${listTierIds(true)}::text::int2[]) and bucket < ${retentionCutoff}
        and (tier <> ${BASE_TIER.id} or bucket - bucket % 60 <> all(array(select bucket from split_hours)))`,
      tx`delete from task_days where day < ${firstRetainedDay}`,
      tx`delete from record_links where day < ${firstRetainedDay}`,
    ]);
    expiredDays = (await listPartitionDays(tx)).filter((day) => day < firstRetainedDay);
  });
  for (const day of expiredDays) await dropPartition(sql, day);
}

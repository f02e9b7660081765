import { listPartitionDays } from "#db/partitions.ts";
import { DAY, HOUR } from "#lib/util/index.ts";
import type { StorageDependencies } from "../dependencies.ts";
import { toEpochDay, toEpochMinute } from "../epoch.ts";
import { runBuilderTransaction } from "../rollups/build.ts";
import { CUBES } from "../rollups/cubes.ts";
import { BASE_TIER, getCoarsestTier } from "../rollups/tiers.ts";

const DAY_MINUTES = toEpochMinute(DAY);

/** Returns the cutoff for `rawDays`. The hour of grace covers a record that another replica found just within retention. */
export const computeRetentionCutoff = (rawDays: number, now: number) =>
  toEpochDay(now - rawDays * DAY - HOUR) * DAY_MINUTES;

/**
 * Moves the retention cutoff back after `rawDays` was raised, as far as the last day whose raw records were deleted.
 * That day cannot take records again: a resent one could not be told from a new one, and would be counted twice.
 */
export async function lowerRetentionCutoff(
  { sql, cutoffs }: StorageDependencies,
  rawDays: number,
  now: number,
): Promise<void> {
  const requestedCutoff = computeRetentionCutoff(rawDays, now);
  await runBuilderTransaction(sql, async (tx) => {
    const [published] = await tx<{ firstComplete: number; lastDeleted: number | null }[]>`
      select first_complete as "firstComplete",
        (select max(bucket) from rollups where tier = ${getCoarsestTier(CUBES.pool).id} and bucket < first_complete) as "lastDeleted"
      from horizons, least(minute, (select min(bucket) / 1440 * 1440 from rollups where tier = ${BASE_TIER.id}
        and bucket >= (select coalesce(max(bucket) / 1440 * 1440 + 1440, 0) from split_hours where compacted))) as first_complete
      where minute > ${requestedCutoff} order by minute desc limit 1`;
    if (!published) return;
    // A partition outlives its base blocks by a day, and may also outlive the coarse rollups.
    const deletedDayEnds = [
      ...(await listPartitionDays(tx)).map((day) => day * DAY_MINUTES),
      published.lastDeleted ?? 0,
    ]
      .filter((start) => start < published.firstComplete)
      .map((start) => start + DAY_MINUTES);
    const cutoff = Math.max(requestedCutoff, ...deletedDayEnds);
    await tx`insert into horizons values (${cutoff}) on conflict do nothing`;
    await tx`delete from horizons where minute > ${cutoff}`;
    await tx`delete from split_hours where bucket >= ${cutoff}`;
  });
  await cutoffs.refresh();
}

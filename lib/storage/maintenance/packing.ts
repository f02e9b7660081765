import type { Database } from "#db/connect.ts";
import { listUnpackedDays, packIndexes } from "#db/pack-indexes.ts";
import { DAY, HOUR, MINUTE } from "#lib/util/index.ts";
import { toEpochDay } from "../epoch.ts";

/** Most late records arrive within this time after the end of their day. */
const GRACE_PERIOD_MS = 2 * HOUR;

export const listDaysToPack = ({ sql }: Pick<Database, "sql">, now: number) =>
  listUnpackedDays(sql, (day) => day < toEpochDay(now - GRACE_PERIOD_MS));

/** Packs the indexes of finished days, unless history is being loaded, which would undo that and be slowed by it. */
export async function packFinishedDays(db: Database, now: number, signal?: AbortSignal): Promise<void> {
  for (const day of await listDaysToPack(db, now)) {
    const backfillBuckets = await db.sql`
      select from stale_buckets where grain = ${DAY / MINUTE} and bucket < ${((toEpochDay(now) - 1) * DAY) / MINUTE}`;
    if (backfillBuckets.length > 0 || signal?.aborted) return;
    await packIndexes(db.url, day, signal);
  }
}

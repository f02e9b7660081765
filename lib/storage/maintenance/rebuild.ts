import type { Sql } from "postgres";
import { formatIntegerArray } from "#db/arrays.ts";
import { withSnapshot } from "#db/citus.ts";
import { listPartitionDays } from "#db/partitions.ts";
import { DAY, MINUTE } from "#lib/util/index.ts";
import type { StorageDependencies } from "../dependencies.ts";
import { toEpochMinute } from "../epoch.ts";
import { allocatePart, markMinutesStale } from "../rollups/append.ts";
import type { RollupBlock } from "../rollups/block.ts";
import { buildRollups, runBuilderTransaction } from "../rollups/build.ts";
import { buildBlockCondition, listBlocks } from "../rollups/combine.ts";
import { insertBlocks } from "../rollups/table.ts";
import { BASE_TIER, TIERS } from "../rollups/tiers.ts";
import { fillSeriesPools } from "../series/pool-names.ts";
import { type MinuteRange, reaggregateRange } from "./reaggregate.ts";

const DAY_MINUTES = toEpochMinute(DAY);
/** About a second of work, during which the rollup builder waits. */
const ROWS_PER_RANGE = 10_000;
/** In `stale_buckets`: the marks of the builder lock's holder. */
const REBUILD_WRITER = -1;

/** Finds the latest range before the minute `end` that has raw records within retention, or `null` if none is left. */
async function findPreviousRange({ sql, cutoffs }: StorageDependencies, end: number): Promise<MinuteRange | null> {
  const dayStart = (await listPartitionDays(sql))
    .map((day) => day * DAY_MINUTES)
    .findLast((start) => start < end && start >= cutoffs.retentionCutoff);
  if (dayStart === undefined) return null;
  const to = Math.min(end, dayStart + DAY_MINUTES);
  const [boundary] = await sql<{ ts: Date }[]>`
    select ts from records where ts >= ${new Date(dayStart * MINUTE)} and ts < ${new Date(to * MINUTE)}
    order by ts desc offset ${ROWS_PER_RANGE} limit 1`;
  return { from: boundary ? toEpochMinute(boundary.ts.getTime()) : dayStart, to };
}

/** Lists the buckets in `range` that have a block in any tier. */
async function listStoredBuckets(sql: Sql, { from, to }: MinuteRange): Promise<number[]> {
  const rows = await sql<{ bucket: number }[]>`
    select distinct bucket from rollups
    where tier = any(${formatIntegerArray([...TIERS.keys()])}::text::int2[]) and bucket >= ${from} and bucket < ${to}`;
  return rows.map(({ bucket }) => bucket);
}

/**
 * Replaces the base blocks of `range` that one snapshot holds with what the same snapshot's records give. Writers go on
 * meanwhile: their signed blocks are not in the snapshot, so they remain and still add up. Returns the record count.
 */
async function rebuildRange(storage: StorageDependencies, range: MinuteRange): Promise<number> {
  const { sql, dictionary } = storage;
  let recordCount = 0;
  // The builder lock keeps the snapshot's blocks from being merged with later ones.
  await runBuilderTransaction(sql, async (tx) => {
    await tx`set local idle_in_transaction_session_timeout = '10min'`;
    let replaced: Awaited<ReturnType<typeof listBlocks>> = [];
    let blocks: RollupBlock[] = [];
    await withSnapshot(sql, async (snapshot) => {
      await snapshot`select set_config('jit', 'off', true), set_config('enable_seqscan', 'off', true)`;
      replaced = await listBlocks(snapshot, BASE_TIER, [range.from], range.to - range.from);
      ({ blocks, recordCount } = await reaggregateRange(snapshot, dictionary, range));
    });
    const staleMinutes = [...(await listStoredBuckets(sql, range)), ...blocks.map(({ bucket }) => bucket)];
    const part = await allocatePart(tx);
    await tx`delete from rollups where ${buildBlockCondition(tx, BASE_TIER, replaced)}`;
    await insertBlocks(tx, blocks, () => part);
    await markMinutesStale(tx, staleMinutes, part, REBUILD_WRITER);
  });
  return recordCount;
}

/** Records that the rollups from `minute` on have every measure. With `null`, all that raw records can give do. */
async function advanceBackfill({ sql, cutoffs }: StorageDependencies, minute: number | null): Promise<void> {
  if (minute === null) await fillSeriesPools(sql);
  const measuredFrom = minute ?? cutoffs.retentionCutoff;
  await sql`update backfill set measured_from = least(measured_from, ${measuredFrom})`;
  if (minute === null && (await listStoredBuckets(sql, { from: 0, to: measuredFrom })).length === 0) {
    await sql`delete from backfill`;
  }
  await cutoffs.refresh();
}

/** Recomputes every rollup within raw retention from the raw records, and returns their count. */
export async function rebuildRollups(storage: StorageDependencies): Promise<number> {
  let recordCount = 0;
  for (
    let range = await findPreviousRange(storage, Infinity);
    range;
    range = await findPreviousRange(storage, range.from)
  ) {
    recordCount += await rebuildRange(storage, range);
  }
  await advanceBackfill(storage, null);
  await buildRollups(storage, Infinity);
  return recordCount;
}

/** Recomputes the newest range whose rollups lack the measures that an upgrade added. Returns whether there was one. */
export async function backfillNextRange(storage: StorageDependencies): Promise<boolean> {
  const { measuredFrom, retentionCutoff } = storage.cutoffs;
  if (measuredFrom <= retentionCutoff) return false;
  const range = await findPreviousRange(storage, measuredFrom);
  if (range) await rebuildRange(storage, range);
  await advanceBackfill(storage, range?.from ?? null);
  return range !== null;
}

import type { Sql, TransactionSql } from "postgres";
import { formatIntegerArray } from "#db/arrays.ts";
import { LOCKS } from "#db/locks.ts";
import { floorTo, MINUTE, SECOND, splitIntoBatches } from "#lib/util/index.ts";
import type { StorageDependencies } from "../dependencies.ts";
import type { SeriesDictionary } from "../series/dictionary.ts";
import type { RollupBlock } from "./block.ts";
import { BYTES_PER_BATCH, buildBlockCondition, buildBlocks, combineBlocks, listBlocks } from "./combine.ts";
import { insertBlocks, measureBlockBytes } from "./table.ts";
import { BASE_TIER, DERIVED_TIERS, GRAINS } from "./tiers.ts";

/**
 * A derived block is built once its bucket has ended and had no writes for this long, and rebuilt after a late record.
 * Until then queries read the source tiers, so these delays affect only query speed, not results.
 */
const DEBOUNCE_MS: Record<number, number> = { 1: SECOND, 15: 2 * SECOND, 60: 3 * SECOND, 1440: 10 * SECOND };
export const BUCKETS_PER_BATCH: Record<number, number> = { 1: 120, 15: 8, 60: 2, 1440: 1 };
/** Small base blocks are merged while their minute is still busy. Merging large ones would cost more than it saves. */
const SMALL_BYTES = 64 << 10;
const MIN_MERGE_BLOCKS = 8;
const BYTES_PER_INSERT = 4 << 20;

interface StaleBucket {
  grain: number;
  bucket: number;
  /** The latest write of each write partition. */
  parts: number[];
  touched_at: number;
}

/** Builds the stale buckets that are due at `now`. `Infinity` builds all of them, including those still being written. */
export async function buildRollups(storage: StorageDependencies, now: number, signal?: AbortSignal): Promise<void> {
  const stale = await storage.sql<StaleBucket[]>`
    select grain, bucket, array_agg(part::float8) as parts, max(touched_at) as touched_at from stale_buckets
    group by grain, bucket order by grain, bucket`;
  let unbuilt: StaleBucket[] = [];
  for (const grain of GRAINS) {
    const blockedBuckets = new Set(unbuilt.map(({ bucket }) => floorTo(bucket, grain)));
    const marks = stale.filter((mark) => mark.grain === grain);
    const isDue = ({ bucket, touched_at }: StaleBucket) =>
      (bucket + grain) * MINUTE <= now && touched_at + DEBOUNCE_MS[grain]! <= now && !blockedBuckets.has(bucket);
    unbuilt = marks.filter((mark) => !isDue(mark));
    if (grain === 1 && unbuilt.length > 0) {
      const minutes = unbuilt.map(({ bucket }) => bucket);
      await runBuilderTransaction(storage.sql, (tx) =>
        mergeSmallBlocks(tx, storage.dictionary, minutes, MIN_MERGE_BLOCKS),
      );
    }
    for (const due of splitIntoBatches(marks.filter(isDue), BUCKETS_PER_BATCH[grain]!)) {
      if (signal?.aborted) return;
      await runBuilderTransaction(storage.sql, (tx) => buildBuckets(tx, storage, grain, due));
    }
  }
}

/** Runs `callback` under the builder lock. The commit is asynchronous: if a crash loses it, its buckets just stay stale. */
export function runBuilderTransaction(sql: Sql, callback: (tx: TransactionSql) => Promise<unknown>): Promise<unknown> {
  return sql.begin(async (tx) => {
    await tx`
      select pg_advisory_xact_lock(${LOCKS.builder}), set_config('synchronous_commit', 'off', true),
        set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)`;
    await callback(tx);
  });
}

/** Drops the buckets that were written to after `listed` was read: their blocks would be stale as soon as they were built. */
async function filterUnchanged(tx: TransactionSql, grain: number, listed: StaleBucket[]): Promise<StaleBucket[]> {
  const marks = await tx<{ bucket: number; part: number }[]>`
    select bucket, part::float8 from stale_buckets
    where grain = ${grain} and bucket = any(${formatIntegerArray(listed.map(({ bucket }) => bucket))}::text::int4[])`;
  const current = new Set(marks.map(({ bucket, part }) => `${bucket} ${part}`));
  return listed.filter(({ bucket, parts }) => parts.every((part) => current.has(`${bucket} ${part}`)));
}

async function buildBuckets(
  tx: TransactionSql,
  storage: StorageDependencies,
  grain: number,
  listed: StaleBucket[],
): Promise<void> {
  const due = await filterUnchanged(tx, grain, listed);
  if (due.length === 0) return;
  const buckets = due.map(({ bucket }) => bucket);
  if (grain === 1) await mergeSmallBlocks(tx, storage.dictionary, buckets, 2);
  const tiers = DERIVED_TIERS.filter((tier) => tier.grain === grain);
  await tx`
    delete from rollups where tier = any(${formatIntegerArray(tiers.map(({ id }) => id))}::text::int2[])
      and bucket = any(${formatIntegerArray(buckets)}::text::int4[])`;
  const pending: RollupBlock[] = [];
  const insertPending = () => insertBlocks(tx, pending.splice(0), ({ shard = 0 }) => shard);
  let pendingBytes = 0;
  for (const targets of Map.groupBy(tiers, ({ source }) => source).values()) {
    for await (const block of buildBlocks(tx, storage.dictionary, targets, buckets)) {
      pending.push(block);
      pendingBytes += measureBlockBytes(block);
      if (pendingBytes < BYTES_PER_INSERT) continue;
      pendingBytes = 0;
      await insertPending();
    }
  }
  await insertPending();
  // A mark that has changed, or that a writer holds, stays: its bucket is stale again. This table's statistics are
  // always out of date, so the query leaves the planner no join to get wrong.
  const marks = due.flatMap(({ bucket, parts }) => parts.map((part) => ({ bucket, part })));
  await tx`
    delete from stale_buckets where ctid = any(array(
      select mark.ctid
      from unnest(${formatIntegerArray(marks.map(({ bucket }) => bucket))}::text::int4[],
        ${formatIntegerArray(marks.map(({ part }) => part))}::text::int8[]) as built (bucket, part), lateral (
          select ctid from stale_buckets where grain = ${grain} and bucket = built.bucket and part = built.part
          for update skip locked
        ) mark))`;
}

async function mergeSmallBlocks(
  tx: TransactionSql,
  dictionary: SeriesDictionary,
  minutes: number[],
  minBlockCount: number,
): Promise<void> {
  const small = (await listBlocks(tx, BASE_TIER, minutes, 1)).filter(({ bytes }) => bytes < SMALL_BYTES);
  const mergeableGroups = [...Map.groupBy(small, ({ bucket }) => bucket).values()].filter(
    (parts) => parts.length >= minBlockCount,
  );
  const merges = mergeableGroups.flatMap((parts) => [
    ...splitIntoBatches(parts, BYTES_PER_BATCH, ({ bytes }) => bytes),
  ]);
  for (const batch of splitIntoBatches(merges, BYTES_PER_BATCH, (parts) =>
    parts.reduce((sum, { bytes }) => sum + bytes, 0),
  )) {
    const listed = batch.flat();
    const blocks = await Array.fromAsync(combineBlocks(tx, dictionary, listed, [{ tier: BASE_TIER }]));
    const lastParts = new Map(listed.map(({ bucket, part }) => [bucket, part]));
    await tx`delete from rollups where ${buildBlockCondition(tx, BASE_TIER, listed)}`;
    await insertBlocks(tx, blocks, ({ bucket }) => lastParts.get(bucket)!);
  }
}

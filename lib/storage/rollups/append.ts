import type { TransactionSql } from "postgres";
import { formatIntegerArray } from "#db/arrays.ts";
import type { StorageDependencies } from "../dependencies.ts";
import type { RollupBlock } from "./block.ts";
import { insertBlocks } from "./table.ts";
import { GRAINS } from "./tiers.ts";

/** Returns the number of a new write. */
export const allocatePart = async (tx: TransactionSql) =>
  (await tx<{ part: number }[]>`select nextval('parts')::float8 as part`.execute())[0]?.part ?? 0;

/** Appends a write's signed differences to the base tier, and marks what was built on those minutes as stale. */
export async function appendToBaseTier(
  tx: TransactionSql,
  { cutoffs }: Pick<StorageDependencies, "cutoffs">,
  newBlocks: readonly RollupBlock[],
  part: number,
  writer: number,
): Promise<void> {
  // A task that began before the retention cutoff can still change, but buckets before the cutoff are immutable.
  const blocks = newBlocks.filter((block) => block.bucket >= cutoffs.retentionCutoff);
  if (blocks.length === 0) return;
  await Promise.all([
    markMinutesStale(
      tx,
      blocks.map((block) => block.bucket),
      part,
      writer,
    ),
    insertBlocks(tx, blocks, () => part),
  ]);
}

/** Marks the buckets of every grain that contain `minutes`. The caller must be the only user of `writer`. */
export const markMinutesStale = (tx: TransactionSql, minutes: number[], part: number, writer: number) =>
  tx`
    insert into stale_buckets
    select distinct grain, minute - minute % grain, ${part}::int8, ${Date.now()}::float8, ${writer}::int2
    from unnest(${formatIntegerArray(minutes)}::text::int4[]) minute,
      unnest(${formatIntegerArray(GRAINS)}::text::int4[]) grain
    on conflict (grain, bucket, writer) do update set part = excluded.part, touched_at = excluded.touched_at`.execute();

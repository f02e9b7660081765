import { setImmediate as nextTurn } from "node:timers/promises";
import type { TransactionSql } from "postgres";
import { formatIntegerArray } from "#db/arrays.ts";
import { MEASURES, type Measure } from "#lib/model/index.ts";
import { floorTo, splitIntoBatches, sumBy } from "#lib/util/index.ts";
import { ColumnAllocator } from "../encoding/typed-arrays.ts";
import type { SeriesDictionary } from "../series/dictionary.ts";
import type { RollupBlock } from "./block.ts";
import { type DecodedBlock, decodeBlock } from "./decoded-block.ts";
import { isCustomColumn } from "./label-sets.ts";
import { type BuildTarget, TierBuilder } from "./tier-builder.ts";
import { getLabelPartRange, type Tier } from "./tiers.ts";

export const BYTES_PER_BATCH = 1 << 20;
/** Each target holds its cells in memory, so more targets than this read their source again. */
const TARGETS_PER_PASS = 8;

export interface BlockMetadata {
  tier: number;
  bucket: number;
  part: number;
  bytes: number;
  retracts: boolean;
}

/** Lists the blocks of `tier` in `[start, start + minutes)` for each of `starts`, in order of time. */
export function listBlocks(
  tx: TransactionSql,
  tier: Tier,
  starts: number[],
  minutes: number,
): Promise<BlockMetadata[]> {
  return tx<BlockMetadata[]>`
    select block.* from unnest(${formatIntegerArray(starts)}::text::int4[]) start, lateral (
      select tier, bucket, part::float8, bytes, retracts from rollups
      where tier = ${tier.id} and bucket >= start and bucket < start + ${minutes} offset 0
    ) block order by bucket, part`;
}

export const buildBlockCondition = (tx: TransactionSql, tier: Pick<Tier, "id">, listed: BlockMetadata[]) => {
  const buckets = formatIntegerArray(listed.map(({ bucket }) => bucket));
  return tx`tier = ${tier.id} and bucket = any(${buckets}::text::int4[]) and (bucket, part) in (
    select * from unnest(${buckets}::text::int4[], ${formatIntegerArray(listed.map(({ part }) => part))}::text::int8[]))`;
};

/** Reads and decodes `measures` of the `listed` blocks, which must be in order of time, in batches of `BYTES_PER_BATCH`. */
export async function* streamBlocks(
  tx: TransactionSql,
  listed: BlockMetadata[],
  measures: readonly Measure[],
): AsyncGenerator<DecodedBlock[]> {
  for (const batch of splitIntoBatches(listed, BYTES_PER_BATCH, ({ bytes }) => bytes)) {
    const blocks: (RollupBlock & { part: number })[] = [];
    for (const [id, tierBlocks] of Map.groupBy(batch, ({ tier }) => tier)) {
      blocks.push(
        ...(await tx<typeof blocks>`
          select part::float8, ${tx(["tier", "bucket", "retracts", "series", "labels", ...measures])} from rollups
          where ${buildBlockCondition(tx, { id }, tierBlocks)}`),
      );
    }
    const allocator = new ColumnAllocator();
    yield blocks
      .sort((a, b) => a.bucket - b.bucket || a.part - b.part)
      .map((block) => decodeBlock(block, measures, allocator));
  }
}

/** Adds up the `listed` blocks, which must be in order of time, into the blocks of `targets`. */
export async function* combineBlocks(
  tx: TransactionSql,
  dictionary: SeriesDictionary,
  listed: BlockMetadata[],
  targets: BuildTarget[],
): AsyncGenerator<RollupBlock> {
  const retractingBuckets = new Set(listed.filter(({ retracts }) => retracts).map(({ bucket }) => bucket));
  for (const passTargets of splitIntoBatches(targets, TARGETS_PER_PASS)) {
    const builders = passTargets.map((target) => new TierBuilder(dictionary, target, retractingBuckets));
    const measures = MEASURES.filter((measure) => passTargets.some(({ tier }) => tier.measures.includes(measure)));
    for await (const blocks of streamBlocks(tx, listed, measures)) {
      for (const builder of builders) {
        yield* await builder.addBlocks(blocks);
        await nextTurn();
      }
    }
    for (const builder of builders) yield* await builder.flush();
  }
}

/** Lists the custom labels of the `listed` blocks of `source`, each with the buckets of `grain` in which it occurs. */
async function listLabels(tx: TransactionSql, source: Tier, listed: BlockMetadata[], grain: number) {
  const rows = await tx<{ name: string; buckets: number[] }[]>`
    select name, array_agg(distinct bucket - bucket % ${grain}) as buckets from rollups, jsonb_object_keys(labels) name
    where ${buildBlockCondition(tx, source, listed)} group by name`;
  return rows.flatMap(({ name, buckets }) => (isCustomColumn(name) ? { label: name, buckets: new Set(buckets) } : []));
}

/** Finds the buckets of `tier` whose `listed` source blocks reach its `minSourceBytes`. */
function findLargeBuckets({ grain, minSourceBytes = 0 }: Tier, listed: BlockMetadata[]): Set<number> {
  const blocksByBucket = Map.groupBy(listed, ({ bucket }) => floorTo(bucket, grain));
  return new Set(
    blocksByBucket
      .keys()
      .filter((bucket) => sumBy(blocksByBucket.get(bucket)!, ({ bytes }) => bytes) >= minSourceBytes),
  );
}

/**
 * Builds the blocks of `tiers`, which have one source and one grain, in `buckets`. A label's block has all of its
 * bucket's traffic, including that without the label.
 */
export async function* buildBlocks(
  tx: TransactionSql,
  dictionary: SeriesDictionary,
  tiers: Tier[],
  buckets: number[],
): AsyncGenerator<RollupBlock> {
  const [{ source, grain }] = tiers as [Tier & { source: Tier }];
  const listed = await listBlocks(tx, source, buckets, grain);
  if (listed.length === 0) return;
  const labels = tiers.some(({ cube }) => cube.perLabel) ? await listLabels(tx, source, listed, grain) : [];
  const targets = tiers.flatMap((tier): BuildTarget[] =>
    tier.cube.perLabel
      ? labels.map((label) => ({ tier, ...label }))
      : [{ tier, buckets: findLargeBuckets(tier, listed) }],
  );
  if (!source.unlabelledTier) return yield* combineBlocks(tx, dictionary, listed, targets);

  const unlabelled = await listBlocks(tx, source.unlabelledTier, buckets, grain);
  for (const target of targets) {
    const [firstPart, lastPart] = getLabelPartRange(target.label!);
    const labelled = listed.filter(({ part }) => part >= firstPart && part <= lastPart);
    const covered = new Set(labelled.map(({ bucket }) => bucket));
    const others = unlabelled.filter(
      ({ bucket }) => !covered.has(bucket) && target.buckets!.has(floorTo(bucket, grain)),
    );
    const sources = [...labelled, ...others].sort((a, b) => a.bucket - b.bucket);
    yield* combineBlocks(tx, dictionary, sources, [target]);
  }
}

import type { Sql } from "postgres";
import { splitIntoBatches, sumBy } from "#lib/util/index.ts";
import { ColumnAllocator } from "../encoding/typed-arrays.ts";
import { type DecodedBlock, decodeBlock } from "../rollups/decoded-block.ts";
import { isCustomColumn } from "../rollups/label-sets.ts";
import { BASE_TIER, LABELLED_HOURS_TIER, TIERS } from "../rollups/tiers.ts";
import { BlockCache } from "./block-cache.ts";
import type { BucketReducer } from "./bucket-reducer.ts";
import { appendTierRange, hasSubstitute, type ScanPlanner, type TierRange } from "./plan.ts";
import {
  type BlockSelection,
  type BlockVersion,
  listBlockVersions,
  selectBlocks,
  type VersionedBlock,
} from "./select-blocks.ts";

/** These two bound memory use, regardless of the range's length. The bytes are those of all columns. */
const BUCKETS_PER_LISTING = 5000;
const BYTES_PER_READ = 6 << 20;
/** About how many columns make up a block's size. */
const COLUMNS_PER_BLOCK = 32;
/** Reading a block costs about as much as reading this many more bytes of it. */
const BLOCK_OVERHEAD_BYTES = 400;
/** A scan by custom labels that reads more than this many hours caches their reductions, and not their blocks. */
const MAX_UNREDUCED_HOURS = 48;

const isEdgeRange = ({ tier, from, to }: TierRange) => tier.isOptional && tier.grain === 1 && to - from < 15;

const compareBuckets = (a: { bucket: number }, b: { bucket: number }) => a.bucket - b.bucket;

function* splitRange({ tier, from, to }: TierRange): Generator<TierRange> {
  const length = BUCKETS_PER_LISTING * tier.grain;
  for (let start = from; start < to; start += length) yield { tier, from: start, to: Math.min(to, start + length) };
}

const countLabelledHours = (versions: readonly BlockVersion[]) =>
  new Set(versions.filter(({ tier }) => tier === LABELLED_HOURS_TIER.id).map(({ bucket }) => bucket)).size;

/** Splits `versions`, which are in order of time, into batches of whole buckets. */
function splitIntoReads(versions: BlockVersion[]): BlockVersion[][] {
  const reads: BlockVersion[][] = [];
  let byteCount = Infinity;
  let previousBucket = -1;
  for (const version of versions) {
    if (byteCount > BYTES_PER_READ && version.bucket !== previousBucket) {
      reads.push([]);
      byteCount = 0;
    }
    reads[reads.length - 1]!.push(version);
    byteCount += version.bytes;
    previousBucket = version.bucket;
  }
  return reads;
}

/** Reads the blocks of one scan. It lists their versions, and fetches only the buckets that are not cached. */
export class BlockReader {
  private readonly sql: Sql;
  private readonly planner: ScanPlanner;
  private readonly selection: BlockSelection;
  private readonly cache: BlockCache;
  private readonly createReducer: () => BucketReducer;
  private reducer: BucketReducer | undefined;

  constructor(sql: Sql, planner: ScanPlanner, selection: BlockSelection, createReducer: () => BucketReducer) {
    this.createReducer = createReducer;
    this.sql = sql;
    this.planner = planner;
    this.selection = selection;
    this.cache = new BlockCache(sql, selection);
  }

  /**
   * Yields the blocks of `ranges` in order of time, in batches of whole buckets. `checkByteCount` receives an estimate
   * of the bytes to read before they are read, and may throw.
   */
  async *readBlocks(ranges: readonly TierRange[], checkByteCount: (byteCount: number) => void) {
    const { measures, columns } = this.selection;
    const selectedShare = Math.min(1, (1 + measures.length + columns.length) / COLUMNS_PER_BLOCK);
    const shortRanges = ranges.flatMap((range) => [...splitRange(range)]);
    let byteCount = 0;
    for (const listing of splitIntoBatches(
      shortRanges,
      BUCKETS_PER_LISTING,
      ({ tier, from, to }) => (to - from) / tier.grain,
    )) {
      const versions = await this.listVersions(listing);
      byteCount += sumBy(versions, ({ bytes }) => bytes * selectedShare + BLOCK_OVERHEAD_BYTES);
      checkByteCount(byteCount);
      if (columns.some(isCustomColumn) && countLabelledHours(versions) > MAX_UNREDUCED_HOURS)
        this.reducer ??= this.createReducer();
      const reads = splitIntoReads(versions);
      for (let index = 0, next = reads[0] && this.loadBlocks(reads[0]); next;) {
        const blocks = await next;
        // PostgreSQL reads the next batch while this one is aggregated. A rejection is thrown where it is awaited.
        next = reads[++index] && this.loadBlocks(reads[index]!);
        next?.catch(() => {});
        yield blocks;
      }
    }
  }

  /** Lists the blocks of `ranges`, and the substitutes of its missing buckets, in order of time. */
  private async listVersions(ranges: readonly TierRange[]): Promise<BlockVersion[]> {
    // The few minutes at a range's ends are listed in the base tier too, which saves a round trip if they need it.
    const edgeRanges = ranges.filter(isEdgeRange);
    const baseRanges = edgeRanges.map((range) => ({ ...range, tier: BASE_TIER }));
    let versions = await listBlockVersions(this.sql, ranges.concat(baseRanges), this.selection);
    if (edgeRanges.length > 0) {
      const derivedMinutes = new Set(
        versions.filter(({ tier }) => tier === edgeRanges[0]!.tier.id).map(({ bucket }) => bucket),
      );
      versions = versions.filter(({ tier, bucket }) => tier !== BASE_TIER.id || !derivedMinutes.has(bucket));
    }
    const otherRanges = ranges.filter((range) => hasSubstitute(range) && !isEdgeRange(range));
    const substitutes = otherRanges.length > 0 ? await this.listSubstitutes(otherRanges, versions) : [];
    return versions.concat(substitutes).sort(compareBuckets);
  }

  private async listSubstitutes(ranges: readonly TierRange[], found: readonly { bucket: number }[]) {
    const substitutes = this.planner.coverMissingBuckets(ranges, new Set(found.map(({ bucket }) => bucket)));
    return substitutes.length === 0 ? [] : this.listVersions(substitutes);
  }

  /** A bucket is taken whole from the cache or from one statement, because its blocks may be merged in between. */
  private async loadBlocks(versions: readonly BlockVersion[]): Promise<DecodedBlock[]> {
    const blocks: DecodedBlock[] = [];
    const uncached: TierRange[] = [];
    for (let from = 0, to = 0; from < versions.length; from = to) {
      const { tier: tierId, bucket } = versions[from]!;
      const keys: string[] = [];
      for (; versions[to]?.bucket === bucket; to++) keys.push(versions[to]!.key);
      const cached = this.getReducer(tierId)?.findReduction(keys) ?? this.cache.findBlocks(keys);
      const tier = TIERS.get(tierId)!;
      if (cached) blocks.push(...cached);
      else appendTierRange(uncached, tier, bucket, bucket + tier.grain);
    }
    if (uncached.length === 0) return blocks;
    const rows = await selectBlocks(this.sql, uncached, this.selection);
    const rowsByBucket = Map.groupBy(rows, ({ block }) => block.bucket);
    for (const bucketRows of rowsByBucket.values()) blocks.push(...(await this.decodeBucket(bucketRows)));
    // A block that has a substitute may have been deleted since it was listed.
    const substitutes = await this.listSubstitutes(
      uncached,
      rows.map(({ block }) => block),
    );
    return blocks.concat(await this.loadBlocks(substitutes)).sort(compareBuckets);
  }

  private decodeBucket(rows: readonly VersionedBlock[]): DecodedBlock[] | Promise<DecodedBlock[]> {
    const reducer = this.getReducer(rows[0]!.block.tier);
    if (!reducer) return rows.map(({ key, block }) => this.cache.addBlock(key, block));
    const allocator = new ColumnAllocator();
    return reducer.reduceBlocks(
      rows.map(({ key }) => key),
      rows.map(({ block }) => decodeBlock(block, this.selection.measures, allocator)),
    );
  }

  private getReducer(tierId: number): BucketReducer | undefined {
    return tierId === LABELLED_HOURS_TIER.id ? this.reducer : undefined;
  }
}

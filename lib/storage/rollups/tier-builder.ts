import { buildSeriesKey, type Series, type SeriesSpec } from "#lib/model/index.ts";
import { floorTo, MINUTE } from "#lib/util/index.ts";
import { toEpochDay } from "../epoch.ts";
import type { SeriesDictionary } from "../series/dictionary.ts";
import { encodeBlock, type KeyedCells, type RollupBlock } from "./block.ts";
import { CUBES } from "./cubes.ts";
import type { DecodedBlock } from "./decoded-block.ts";
import { RollupGrid } from "./grid.ts";
import { EMPTY_LABEL_SET } from "./label-sets.ts";
import { PairIndex } from "./pair-index.ts";
import { addPeaks } from "./peaks.ts";
import { getProjection } from "./projection.ts";
import { BASE_TIER, getFinestTier, getLabelPart, getShardIndex, getShardPart, type Tier } from "./tiers.ts";

/** Bounds the builder's memory. A bucket with more cells is stored as several blocks per shard. */
export const MAX_ACCUMULATED_CELLS = 40_000;
/** An optional projection is not stored if it keeps more than this share of at least this many source cells. */
const INEFFECTIVE_PROJECTION = { cellShare: 0.8, sourceCells: 2000 };

export interface BuildTarget {
  tier: Tier;
  /** For a tier of a `perLabel` cube, the custom label. */
  label?: string;
  /** If set, only these buckets are built. */
  buckets?: ReadonlySet<number>;
}

/** The cells of a tier that are held in memory at once. */
class TierCells {
  readonly grid: RollupGrid;
  /** Stored series, or the specs of projected ones. */
  private readonly series: (Series | SeriesSpec)[] = [];
  private readonly indexesByKey = new Map<string | number, number>();
  /** Pairs of an index into `series` and a label set. A pair's index is its group. */
  private readonly groups = new PairIndex();
  private readonly dictionary: SeriesDictionary;
  private readonly tier: Tier;

  constructor(dictionary: SeriesDictionary, { tier, label }: BuildTarget, retractingBuckets: ReadonlySet<number>) {
    this.dictionary = dictionary;
    this.tier = tier;
    const { cube, source } = tier;
    const isProjected = source?.cube === CUBES.all && cube !== CUBES.all;
    const project = isProjected ? cube.projection.project : undefined;
    const addSeries = (series: Series) => {
      const spec = project?.(series) ?? series;
      return this.indexesByKey.getOrInsertComputed(
        project ? buildSeriesKey(spec) : series.id,
        () => this.series.push(spec) - 1,
      );
    };
    // A projected series recurs with each of its label sets.
    const indexesBySource = new Map<Series, number>();
    this.grid = new RollupGrid(dictionary, {
      projection: isProjected ? getProjection(dictionary, cube.projection) : null,
      kinds: tier === BASE_TIER ? null : cube.projection.kinds,
      measures: tier.measures,
      selectsColumn: (name) => name === label || tier.keepsColumn(name),
      getStepStart: (bucket) => floorTo(bucket, tier.grain),
      // A retraction must be added to the same cell as the value that it cancels.
      keepsEveryValue: (bucket) => tier === BASE_TIER || retractingBuckets.has(bucket),
      getGroupIndex: (series, labelSet) => {
        const index =
          project && labelSet !== EMPTY_LABEL_SET
            ? indexesBySource.getOrInsertComputed(series, addSeries)
            : addSeries(series);
        return this.groups.getOrAdd(index, labelSet);
      },
      visitSelection:
        source === getFinestTier(CUBES.load)
          ? (selection) =>
              addPeaks(selection, this.grid.cells, (cell) => this.series[this.getSeriesIndex(cell)] as Series)
          : undefined,
    });
  }

  /** Saves the series of the buckets that `keepsBucket` accepts, and encodes one block for each of their shards. */
  async toBlocks(
    keepsBucket: (bucket: number, cellCount: number) => boolean,
  ): Promise<(RollupBlock & { shard: number })[]> {
    const { tier, grid, dictionary } = this;
    const buckets = [...Map.groupBy(grid.starts.keys(), (cell) => grid.starts[cell]!)].filter(([bucket, cells]) =>
      keepsBucket(bucket, cells.length),
    );
    const stored = new Array<Series>(this.series.length);
    const shards = new Int32Array(this.series.length);
    for (const [, cells] of buckets) {
      for (const cell of cells) {
        const index = this.getSeriesIndex(cell);
        if (stored[index]) continue;
        const series = this.series[index]!;
        stored[index] = "id" in series ? series : dictionary.intern(series);
        if (tier.shards > 1) shards[index] = getShardIndex(tier, series.labels.tenant);
      }
    }
    await dictionary.save(stored.filter(Boolean), toEpochDay((grid.starts.at(-1) ?? 0) * MINUTE));
    const keyedCells: KeyedCells = {
      cells: grid.cells,
      labelSets: grid.labelSets,
      getSeriesId: (cell) => stored[this.getSeriesIndex(cell)]!.id,
      getLabelSet: (cell) => this.groups.seconds[grid.groups[cell]!]!,
    };
    return buckets.flatMap(([bucket, cells]) =>
      Array.from(
        tier.shards > 1 ? Map.groupBy(cells, (cell) => shards[this.getSeriesIndex(cell)]!) : [[0, cells] as const],
        ([shard, shardCells]) => Object.assign(encodeBlock(tier, bucket, keyedCells, shardCells), { shard }),
      ),
    );
  }

  private getSeriesIndex(cell: number): number {
    return this.groups.firsts[this.grid.groups[cell]!]!;
  }
}

/** Adds up blocks, in order of time, into the blocks of one target. */
export class TierBuilder {
  private pending: TierCells;
  private previousBucket = -1;
  /** By bucket and shard, how many blocks have been built. */
  private readonly blockCounts = new Map<string, number>();
  /** By bucket, how many source cells have been added. */
  private readonly sourceCellCounts = new Map<number, number>();
  /** Whether each bucket is stored. The first of its blocks to be completed decides for all. */
  private readonly keptBuckets = new Map<number, boolean>();
  private readonly createCells: () => TierCells;
  private readonly target: BuildTarget;
  private readonly retractingBuckets: ReadonlySet<number>;

  constructor(dictionary: SeriesDictionary, target: BuildTarget, retractingBuckets: ReadonlySet<number>) {
    this.createCells = () => new TierCells(dictionary, target, retractingBuckets);
    this.pending = this.createCells();
    this.target = target;
    this.retractingBuckets = retractingBuckets;
  }

  /** Adds `blocks`, and returns the blocks that had to be completed to bound the memory. */
  async addBlocks(blocks: readonly DecodedBlock[]): Promise<RollupBlock[]> {
    const { tier, buckets } = this.target;
    const built: RollupBlock[] = [];
    for (const block of blocks) {
      const bucket = floorTo(block.bucket, tier.grain);
      if (buckets && !buckets.has(bucket)) continue;
      if (this.needsFlush(block.bucket)) built.push(...(await this.flush()));
      if (this.keptBuckets.get(bucket) === false) continue;
      await this.pending.grid.addBlocks([block]);
      this.sourceCellCounts.set(bucket, (this.sourceCellCounts.get(bucket) ?? 0) + block.seriesIds.length);
      this.previousBucket = block.bucket;
    }
    return built;
  }

  /** Completes the pending blocks. Each has its `part` in `shard`. */
  async flush(): Promise<RollupBlock[]> {
    const blocks = await this.pending.toBlocks((bucket, cellCount) =>
      this.keptBuckets.getOrInsertComputed(bucket, () => this.isWorthStoring(bucket, cellCount)),
    );
    this.pending = this.createCells();
    const { label } = this.target;
    for (const block of blocks) {
      const key = `${block.bucket} ${block.shard}`;
      const index = this.blockCounts.get(key) ?? 0;
      this.blockCounts.set(key, index + 1);
      block.shard = label ? getLabelPart(label, index) : getShardPart(block.shard, index);
    }
    return blocks;
  }

  private isWorthStoring(bucket: number, cellCount: number): boolean {
    const { isOptional, cube } = this.target.tier;
    const sourceCellCount = this.sourceCellCounts.get(bucket) ?? 0;
    if (!isOptional || cube === CUBES.all || sourceCellCount < INEFFECTIVE_PROJECTION.sourceCells) return true;
    return cellCount <= INEFFECTIVE_PROJECTION.cellShare * sourceCellCount;
  }

  /** A bucket is split by its own size alone, so that `verify` computes the same blocks from any batch of buckets. */
  private needsFlush(sourceBucket: number): boolean {
    const { tier } = this.target;
    const { grid } = this.pending;
    const bucketCellCount = grid.countStepCells(floorTo(sourceBucket, tier.grain));
    if (bucketCellCount === 0) return grid.cells.count > MAX_ACCUMULATED_CELLS;
    const maySeparateRetraction = sourceBucket === this.previousBucket && this.retractingBuckets.has(sourceBucket);
    const isSplittable = tier !== BASE_TIER && tier.cube !== CUBES.load && !maySeparateRetraction;
    return isSplittable && bucketCellCount > MAX_ACCUMULATED_CELLS;
  }
}

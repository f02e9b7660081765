import { hash } from "node:crypto";
import { LRUCache } from "lru-cache";
import { ColumnAllocator } from "../encoding/typed-arrays.ts";
import { encodeBlock } from "../rollups/block.ts";
import { type DecodedBlock, decodeBlock } from "../rollups/decoded-block.ts";
import { type GridLayout, RollupGrid } from "../rollups/grid.ts";
import { TIERS } from "../rollups/tiers.ts";
import type { SeriesDictionary } from "../series/dictionary.ts";
import { estimateOverheadBytes } from "./block-cache.ts";

const MAX_CACHED_BYTES = 16 << 20;
const ENTRY_OVERHEAD_BYTES = 200;

const cachesByDictionary = new WeakMap<SeriesDictionary, LRUCache<string, DecodedBlock[]>>();

/**
 * Reduces the blocks of a bucket to one that has only a scan's own cells, and caches it by their versions. The hours
 * with every label have nearly one cell for each task, so the decoded blocks of a long range would not fit in memory.
 */
export class BucketReducer {
  private readonly cache: LRUCache<string, DecodedBlock[]>;
  private readonly allocator = new ColumnAllocator();
  private readonly dictionary: SeriesDictionary;
  private readonly layout: GridLayout;
  private readonly signature: string;

  /** `shape` must identify the columns and the filter of `layout`. */
  constructor(dictionary: SeriesDictionary, layout: GridLayout, shape: unknown) {
    this.cache = cachesByDictionary.getOrInsertComputed(dictionary, () => new LRUCache({ maxSize: MAX_CACHED_BYTES }));
    this.dictionary = dictionary;
    this.layout = layout;
    // A reduced cell has the id of any series with its projection, which only that instance is certain to resolve.
    this.signature = hash("sha256", JSON.stringify([layout.projection?.instanceId, layout.measures, shape]));
  }

  /** Returns the reduction of the blocks with `versionKeys`, if it is cached: one block, or none if no cell is left. */
  findReduction(versionKeys: readonly string[]): DecodedBlock[] | undefined {
    return this.cache.get(this.buildKey(versionKeys));
  }

  /** `blocks` are those of one bucket, of a tier without retractions. */
  async reduceBlocks(versionKeys: readonly string[], blocks: readonly DecodedBlock[]): Promise<DecodedBlock[]> {
    const [{ tier, bucket }] = blocks as [DecodedBlock];
    const [seriesIds, labelSets]: [number[], number[]] = [[], []];
    const grid = new RollupGrid(this.dictionary, {
      ...this.layout,
      getStepStart: () => bucket,
      getGroupIndex({ id }, labelSet) {
        seriesIds.push(id);
        return labelSets.push(labelSet) - 1;
      },
    });
    await grid.addBlocks(blocks);
    const { cells, groups } = grid;
    const reduction: DecodedBlock[] = [];
    let size = ENTRY_OVERHEAD_BYTES - this.allocator.allocatedBytes;
    if (cells.count > 0) {
      const keyedCells = {
        cells,
        labelSets: grid.labelSets,
        getSeriesId: (cell: number) => seriesIds[groups[cell]!]!,
        getLabelSet: (cell: number) => labelSets[groups[cell]!]!,
      };
      const packed = encodeBlock(TIERS.get(tier)!, bucket, keyedCells, [...groups.keys()]);
      reduction.push(decodeBlock(packed, this.layout.measures, this.allocator));
      size += estimateOverheadBytes(reduction[0]!);
    }
    this.cache.set(this.buildKey(versionKeys), reduction, { size: size + this.allocator.allocatedBytes });
    return reduction;
  }

  private buildKey(versionKeys: readonly string[]): string {
    return hash("sha256", this.signature + versionKeys.join(""), "base64");
  }
}

import { LRUCache } from "lru-cache";
import type { Sql } from "postgres";
import { ColumnAllocator } from "../encoding/typed-arrays.ts";
import type { RollupBlock } from "../rollups/block.ts";
import { DecodedBlock, decodeBlock } from "../rollups/decoded-block.ts";
import type { BlockSelection } from "./select-blocks.ts";

const MAX_CACHED_BYTES = 32 << 20;
/** The size of the objects that hold a block, a column and a label value. */
const OVERHEAD_BYTES = { block: 800, column: 150, labelValue: 50 };

interface CacheEntry {
  block: DecodedBlock;
  arrayBytes: number;
  hasEveryLabel: boolean;
  totalBytes: number;
}

/** The memory that a block takes besides the contents of its arrays. */
export function estimateOverheadBytes({ measures, labels }: DecodedBlock): number {
  let bytes = OVERHEAD_BYTES.block;
  for (const column of measures.values()) if (column) bytes += OVERHEAD_BYTES.column * ("starts" in column ? 3 : 1);
  for (const label of labels.values())
    if (label) bytes += OVERHEAD_BYTES.column + label.values.length * OVERHEAD_BYTES.labelValue;
  return bytes;
}

const createCache = () => ({
  entries: new LRUCache<string, CacheEntry>({
    maxSize: MAX_CACHED_BYTES,
    sizeCalculation: ({ totalBytes }) => totalBytes,
  }),
  allocator: new ColumnAllocator(),
});

const cachesByConnection = new WeakMap<Sql, ReturnType<typeof createCache>>();

/**
 * One scan's access to the decoded columns of recently read blocks. The key of a block is the version of its row, so
 * an entry is never out of date.
 */
export class BlockCache {
  private readonly cache: ReturnType<typeof createCache>;
  private readonly selection: BlockSelection;
  private readonly uncachedAllocator = new ColumnAllocator();
  /** The size of the entries that this scan has used. */
  private usedBytes = 0;

  constructor(sql: Sql, selection: BlockSelection) {
    this.cache = cachesByConnection.getOrInsertComputed(sql, createCache);
    this.selection = selection;
  }

  /** Returns the blocks with `keys`, if all of their selected columns are cached. */
  findBlocks(keys: readonly string[]): DecodedBlock[] | undefined {
    const blocks = keys.map((key) => this.findBlock(key));
    return blocks.every((block) => block !== undefined) ? blocks : undefined;
  }

  private findBlock(key: string): DecodedBlock | undefined {
    const { measures, columns, everyColumn } = this.selection;
    const entry = this.cache.entries.get(key);
    if (!entry || (everyColumn && !entry.hasEveryLabel)) return undefined;
    const { block } = entry;
    for (const measure of measures) if (!block.measures.has(measure)) return undefined;
    if (!entry.hasEveryLabel) for (const name of columns) if (!block.labels.has(name)) return undefined;
    this.usedBytes += entry.totalBytes;
    return block;
  }

  /** Decodes the selected columns of `packed`, and caches them under `key`. */
  addBlock(key: string, packed: RollupBlock): DecodedBlock {
    const { measures, everyColumn = false } = this.selection;
    // A scan that is larger than the cache would otherwise evict each block before its next use.
    if (this.usedBytes > MAX_CACHED_BYTES * 0.9) return decodeBlock(packed, measures, this.uncachedAllocator);
    const { entries, allocator } = this.cache;
    const previous = entries.get(key);
    const previouslyAllocated = allocator.allocatedBytes;
    const block = (previous?.block ?? new DecodedBlock(packed, allocator)).addColumns(packed, measures, allocator);
    const arrayBytes = (previous?.arrayBytes ?? 0) + allocator.allocatedBytes - previouslyAllocated;
    const totalBytes = arrayBytes + estimateOverheadBytes(block);
    entries.set(key, { block, arrayBytes, totalBytes, hasEveryLabel: previous?.hasEveryLabel || everyColumn });
    this.usedBytes += totalBytes;
    return block;
  }
}

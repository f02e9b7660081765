import { WRITE_SHARD_COUNT } from "#db/locks.ts";
import type { NormalizedRecord } from "#lib/model/index.ts";
import { hashScope, type RecordRow } from "#lib/storage/index.ts";
import { listRowKeys } from "./identity/keys.ts";

export const WRITE_PARTITION_COUNTS = [1, 2, 4, 8, WRITE_SHARD_COUNT];

/**
 * The tenants that one transaction may write. It locks their shards rather than its own index, so replicas with
 * different partition counts still exclude each other.
 */
export class WritePartition {
  /** Also its lowest shard. */
  readonly index: number;
  readonly count: number;
  readonly shards: readonly number[];

  constructor(index: number, count: number) {
    this.index = index;
    this.count = count;
    this.shards = Array.from({ length: WRITE_SHARD_COUNT / count }, (_, position) => index + position * count);
  }

  containsRecord(record: NormalizedRecord): boolean {
    return getPartitionIndex(record, this.count) === this.index;
  }
}

export const ALL_TENANTS = new WritePartition(0, 1);

/** Uses the hash that scopes request and task keys, so that two tenants whose keys can collide share a shard. */
const getPartitionIndex = ({ labels }: NormalizedRecord, count: number) => hashScope(labels.tenant) % count;

/** A record without a time or an id cannot be recognised when it is sent again. */
const isIdempotent = (row: RecordRow) =>
  listRowKeys(row).some((keys) => (keys.id ?? keys.providerRequest ?? keys.attempt ?? keys.position) !== null);

/**
 * Groups `rows` by the index of their partition. Returns `null` if they span partitions and must commit atomically,
 * because a sender that retries after a partial commit would have some of them counted twice.
 */
export function groupByPartition(rows: RecordRow[], count: number): Map<number, RecordRow[]> | null {
  if (count === 1) return null;
  const groups = Map.groupBy(rows, ({ record }) => getPartitionIndex(record, count));
  return groups.size === 1 || rows.every(isIdempotent) ? groups : null;
}

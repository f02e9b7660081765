import type { Sql } from "postgres";
import { getSourceRecords, type RecordRow, SCOPE_COUNT } from "#lib/storage/index.ts";
import { floorTo } from "#lib/util/index.ts";
import { ALL_TENANTS, type WritePartition } from "../partitions.ts";
import { listRowKeys } from "./keys.ts";

/** The write involves a tenant outside its partition, so it must run again with every shard locked. */
export class CrossPartitionError extends Error {}

/**
 * Detects the calls that are reported under tenants of two partitions at once. A write publishes its cross-tenant keys,
 * reads those of the other partitions, and only then looks up stored rows. Of two concurrent writes with one key, the
 * later therefore finds either the other's claim or its committed row.
 */
export class KeyClaims {
  private readonly keys = new Set<number>();
  private readonly sql: Sql;
  private readonly partition: WritePartition;

  /** `sql` must be outside the write's transaction, so that a claim is visible before the commit. */
  constructor(sql: Sql, partition: WritePartition) {
    this.sql = sql;
    this.partition = partition;
  }

  /** Adds the keys of `rows` to the claim. `part` orders claims, so that a terminated write cannot replace a later one's. */
  async claimKeys(rows: Iterable<RecordRow>, part: number): Promise<void> {
    const { keys, partition } = this;
    if (partition === ALL_TENANTS) return;
    const previousSize = keys.size;
    for (const row of rows) {
      for (const { providerRequest, shared, span, parentSpan } of listRowKeys(row))
        for (const key of [providerRequest, shared, span, parentSpan && floorTo(parentSpan, SCOPE_COUNT)])
          if (key !== null) keys.add(key);
    }
    if (keys.size === previousSize) return;

    using connection = await this.sql.reserve();
    const [, otherClaims] = await Promise.all([
      connection`
        insert into write_partitions (shard, part, keys)
        values (${partition.index}, ${part}, ${Buffer.from(Float64Array.from(keys).buffer)})
        on conflict (shard) do update set part = excluded.part, keys = excluded.keys
        where write_partitions.part <= excluded.part`.execute(),
      connection<{ keys: Buffer }[]>`
        select keys from write_partitions where shard % ${partition.count} <> ${partition.index} and keys is not null`.execute(),
    ]);
    for (const claim of otherClaims)
      for (let offset = 0; offset < claim.keys.length; offset += Float64Array.BYTES_PER_ELEMENT)
        if (keys.has(claim.keys.readDoubleLE(offset))) throw new CrossPartitionError();
  }

  /** Throws unless every source record of the stored `rows` belongs to the partition. */
  checkOwnership(rows: readonly RecordRow[]): void {
    const { partition } = this;
    if (partition === ALL_TENANTS) return;
    for (const row of rows)
      if (!getSourceRecords(row).every(({ record }) => partition.containsRecord(record)))
        throw new CrossPartitionError();
  }
}

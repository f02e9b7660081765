import type { Sql, TransactionSql } from "postgres";
import { LOCKS } from "./locks.ts";
import { WRITE_FENCE_TRIGGER } from "./write-fence.ts";

async function hasCitus(sql: Sql | TransactionSql): Promise<boolean> {
  return (await sql`select from pg_extension where extname = 'citus'`).length > 0;
}

export async function isDistributed(sql: Sql | TransactionSql): Promise<boolean> {
  if (!(await hasCitus(sql))) return false;
  return (
    (await sql`select from pg_dist_partition where logicalrelid = to_regclass('records') and partmethod = 'h'`).length >
    0
  );
}

/** Lets `tx` mix schema changes with statements on several shards. Without Citus it has no effect. */
export const setSequentialShardMode = (tx: TransactionSql) =>
  tx`set local citus.multi_shard_modify_mode = 'sequential'`;

/**
 * Spreads the raw records over a Citus cluster's workers. Rollups stay on the coordinator: Citus gives no snapshot
 * across nodes, so a query could find a bucket marked as built before its block is visible.
 */
export async function distributeRecords(tx: TransactionSql): Promise<void> {
  if (!(await hasCitus(tx)) || (await isDistributed(tx))) return;
  await setSequentialShardMode(tx);
  // Citus does not distribute a table that has triggers. The fence on the rollups still stops an older writer.
  await tx`drop trigger if exists ${tx(WRITE_FENCE_TRIGGER)} on records`;
  // A lookup by request or task asks every shard, so each worker gets only one.
  await tx`
    select create_distributed_table('records', 'key', shard_count => (
      select greatest(count(*), 1)::int from pg_dist_node where isactive and shouldhaveshards and noderole = 'primary'))`;
  // Rows from before Citus have been copied to the workers.
  await tx`select truncate_local_data_after_distributing_table('records')`;
}

/** Runs `callback` while holding the writer lock; nodes are consistent with each other only while no replica writes. */
export async function withWritersPaused<T>(sql: Sql, callback: () => Promise<T>): Promise<T> {
  const { result } = await sql.begin(async (tx) => {
    await tx`select pg_advisory_xact_lock(${LOCKS.writer}), set_config('idle_in_transaction_session_timeout', '0', true)`;
    return { result: await callback() };
  });
  return result;
}

/** Runs `callback` in a read-only transaction whose snapshot is consistent across all nodes. */
export async function withSnapshot(sql: Sql, callback: (tx: TransactionSql) => Promise<void>): Promise<void> {
  const distributed = await isDistributed(sql);
  await sql.begin("isolation level repeatable read read only", async (tx) => {
    if (distributed) {
      // Each worker connection has its own snapshot, so open exactly one per worker while writers are paused.
      await tx`set local citus.max_adaptive_executor_pool_size = 1`;
      await withWritersPaused(sql, () => tx`select count(*) from records where ts = '-infinity'`);
    }
    await callback(tx);
  });
}

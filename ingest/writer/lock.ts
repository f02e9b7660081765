import type { Sql, TransactionSql } from "postgres";
import { formatIntegerArray } from "#db/arrays.ts";
import { LOCKS, WRITE_SHARD_COUNT } from "#db/locks.ts";
import { isDatabaseOutage } from "#db/outage.ts";
import { type Logger, UnavailableError } from "#lib/util/index.ts";
import type { WritePartition } from "./partitions.ts";

/** Most transactions end before the first poll, and so never run one. */
const POLL_INTERVAL_MS = 500;
/** With one poll to observe the stall and one to end it, a frozen replica delays the others by about 4 s. */
const STALL_TIMEOUT_MS = 3000;

/** A stalled transaction lost its session before `COMMIT` was sent, so it can be run again. */
export class StalledTransactionError extends UnavailableError {}

/**
 * Lists the sessions that block a write while waiting for their own client, and terminates those whose `progress` is
 * in `stalled`. PostgreSQL's timeouts cannot do this: none interrupts a `COPY` that is waiting for data. A migration
 * or a backup holds `LOCKS.writer` without a shard, and is never listed.
 */
const pollBlockingSessions = (sql: Sql, stalled: string[]) => sql<{ progress: string; terminated: boolean }[]>`
  with locks as (
    select pid, objid::int8 as id, granted, objid::int8 - ${LOCKS.firstShard} as shard,
      objid::int8 - ${LOCKS.firstShard} between 0 and ${WRITE_SHARD_COUNT - 1} as is_shard
    from pg_locks
    where locktype = 'advisory' and classid = 0
      and database = (select oid from pg_database where datname = current_database())
  ), holders as (
    select pid, bool_or(id = ${LOCKS.writer}) as is_writer, min(shard) filter (where is_shard) as shard from locks
    where granted and (is_shard or id in (${LOCKS.writer}, ${LOCKS.series}, ${LOCKS.partitions}, ${LOCKS.builder}))
    group by pid
  ), blockers as materialized (
    select pid, concat_ws(' ', pid, extract(epoch from state_change), heartbeat) as progress
    from holders join pg_stat_activity using (pid) left join write_partitions using (shard)
    where wait_event_type = 'Client' and (shard is not null or not is_writer) and pid in (
      select unnest(pg_blocking_pids(pid)) from locks where is_shard or id in (${LOCKS.series}, ${LOCKS.partitions}))
  )
  select progress,
    case when progress = any(${stalled}::text[]) then pg_terminate_backend(pid) else false end as terminated
  from blockers`;

const sendHeartbeat = (sql: Sql, { index }: WritePartition) => sql`
  insert into write_partitions (shard, heartbeat) values (${index}, 1)
  on conflict (shard) do update set heartbeat = write_partitions.heartbeat + 1`;

/** Runs beside one write transaction: sends its heartbeats, and terminates the frozen sessions that block it. */
class LockWatchdog implements Disposable {
  /** Set once the transaction holds its locks. */
  lockedPartition: WritePartition | null = null;
  private isPolling = false;
  /** By the `progress` of each blocking session, when it was first observed. */
  private firstSeen = new Map<string, number>();
  private readonly timer = setInterval(() => this.runPoll(), POLL_INTERVAL_MS);
  private readonly sql: Sql;
  private readonly log: Logger;

  constructor(sql: Sql, log: Logger) {
    this.sql = sql;
    this.log = log;
  }

  [Symbol.dispose](): void {
    clearInterval(this.timer);
  }

  private async runPoll(): Promise<void> {
    if (this.isPolling) return;
    this.isPolling = true;
    try {
      if (this.lockedPartition) await sendHeartbeat(this.sql, this.lockedPartition);
      const now = performance.now();
      const stalled = [...this.firstSeen].filter(([, time]) => now - time >= STALL_TIMEOUT_MS).map(([key]) => key);
      const blockers = await pollBlockingSessions(this.sql, stalled);
      if (blockers.some(({ terminated }) => terminated))
        this.log.warn(`Terminated a database session that blocked writes and was stalled for ${STALL_TIMEOUT_MS} ms`);
      this.firstSeen = new Map(blockers.map(({ progress }) => [progress, this.firstSeen.get(progress) ?? now]));
    } catch (error) {
      if (!isDatabaseOutage(error)) this.log.warn({ err: error }, "The check for stalled writers failed");
    } finally {
      this.isPolling = false;
    }
  }
}

/**
 * Runs `callback` in a transaction that locks the shards of `partition`, with the result of `prefetch`, whose queries are
 * pipelined behind the request for the locks. They are taken in ascending order, which prevents deadlocks.
 */
export async function runWithWriterLock<Prefetched>(
  { sql, writerSql, log }: { sql: Sql; writerSql: Sql; log: Logger },
  partition: WritePartition,
  prefetch: (tx: TransactionSql) => Promise<Prefetched>,
  callback: (tx: TransactionSql, prefetched: Prefetched) => Promise<void>,
): Promise<void> {
  using watchdog = new LockWatchdog(sql, log);
  let startedAt = Infinity;
  let isCommitting = false;
  try {
    await writerSql.begin(async (tx) => {
      startedAt = performance.now();
      // Cached plans may date from when a partition was empty, so every scan type but the index scan is disabled.
      // Citus cannot plan without the parameters' values.
      const [, prefetched] = await Promise.all([
        tx`select pg_advisory_xact_lock_shared(${LOCKS.writer}),
          (select count(pg_advisory_xact_lock(${LOCKS.firstShard} + shard))
            from unnest(${formatIntegerArray(partition.shards)}::text::int8[]) as shard),
          case when to_regclass('pg_dist_partition') is null then set_config('plan_cache_mode', 'force_generic_plan', true) end,
          set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
          set_config('jit', 'off', true)`.execute(),
        prefetch(tx),
      ]);
      watchdog.lockedPartition = partition;
      await callback(tx, prefetched);
      isCommitting = true;
    });
  } catch (error) {
    const elapsedMs = Math.round(performance.now() - startedAt);
    if (isCommitting || elapsedMs < STALL_TIMEOUT_MS || !isDatabaseOutage(error)) throw error;
    throw Object.assign(new StalledTransactionError(`The write lost its database session after ${elapsedMs} ms.`), {
      cause: error,
    });
  }
}

import { drizzle, type PostgresJsDatabase } from "drizzle-orm/postgres-js";
import postgres, { type Options, type Sql, type TransactionSql } from "postgres";
import { WRITE_SHARD_COUNT } from "./locks.ts";
import { isPooledUrl } from "./pooler.ts";
import { getApplicationName, SCHEMA_VERSION } from "./write-fence.ts";

export interface Database {
  /** Open further pools with this URL, which records whether it leads through a pooler. */
  url: string;
  /** For hot paths and hand-written SQL. */
  sql: Sql;
  /** For the transactions that write records: one connection for each write partition in use. */
  writerSql: Sql;
  orm: PostgresJsDatabase;
  close(): Promise<void>;
}

/** The timeout of a query, a COPY or one fetch from a cursor. */
export const QUERY_TIMEOUT_SECONDS = 60;
/** The timeout of a statement whose duration grows with the data, such as a migration or an index rebuild. */
const MAINTENANCE_TIMEOUT_SECONDS = 3600;

/** A replica that freezes or is partitioned during a write holds its locks until PostgreSQL ends its session. */
const ABANDONED_SESSION_TIMEOUTS = {
  idle_in_transaction_session_timeout: 30_000,
  tcp_keepalives_idle: 10,
  tcp_keepalives_interval: 2,
};

/**
 * A pooler may move a connection to another session after each transaction, so nothing is prepared or pipelined.
 * In session mode every open connection occupies one of the pooler's server connections, so idle ones close early.
 */
const POOLER_OPTIONS = { prepare: false, max_pipeline: 1, idle_timeout: 2, max_lifetime: 60 };

/** Poolers reject unknown startup parameters, so each transaction of `sql` sets the timeouts itself. */
function setTimeoutsPerTransaction(sql: Sql): Sql {
  type Callback = (tx: TransactionSql) => unknown;
  const { begin } = sql;
  const statements = Object.entries(ABANDONED_SESSION_TIMEOUTS).map(([name, value]) => `set local ${name} = ${value}`);
  return Object.assign(sql, {
    begin: (...args: [Callback] | [string, Callback]) =>
      begin(args.length === 2 ? args[0] : "", async (tx) => {
        await tx.unsafe(statements.join("; "));
        const result = (args.length === 2 ? args[1] : args[0])(tx);
        return Array.isArray(result) ? Promise.all(result) : result;
      }),
  });
}

/** Creates a pool that fails fast during an outage and reconnects within a second. A pooler gets no `options.connection`. */
export function createPool(url: string, options: Options<Record<string, never>> = {}): Sql {
  const isPooled = isPooledUrl(url);
  const sql = postgres(url, {
    connect_timeout: 5,
    queue_timeout: 15,
    // Detects an unresponsive server, which TCP takes many minutes to do.
    query_timeout: MAINTENANCE_TIMEOUT_SECONDS,
    idle_timeout: 300,
    keep_alive: 10,
    backoff: (attempts) => Math.min(0.05 * attempts, 0.5),
    onnotice: () => {},
    ...options,
    ...(isPooled && POOLER_OPTIONS),
    connection: {
      application_name: getApplicationName(SCHEMA_VERSION),
      ...(!isPooled && { ...ABANDONED_SESSION_TIMEOUTS, ...options.connection }),
    },
  });
  return isPooled ? setTimeoutsPerTransaction(sql) : sql;
}

/**
 * Drizzle turns off its pool's date and JSON conversions, so it has a pool of its own.
 * That also keeps logins and key checks from waiting behind ingest.
 */
export function connectDatabase(url: string): Database {
  const isPooled = isPooledUrl(url);
  const sql = createPool(url, { max: isPooled ? 6 : 10, query_timeout: QUERY_TIMEOUT_SECONDS });
  const ormPool = createPool(url, { max: isPooled ? 3 : 5, query_timeout: 15 });
  // Beside the partitions, one write and one revision may lock every shard.
  const writerSql = createPool(url, { max: WRITE_SHARD_COUNT + 2, query_timeout: QUERY_TIMEOUT_SECONDS });
  return {
    url,
    sql,
    writerSql,
    orm: drizzle(ormPool),
    async close() {
      await Promise.all([sql, writerSql, ormPool].map((pool) => pool.end({ timeout: 5 })));
    },
  };
}

/** The database or an open transaction. A `transaction()` within a transaction is a savepoint. */
export type Executor = Database["orm"] | Parameters<Parameters<Database["orm"]["transaction"]>[0]>[0];

import type { Sql } from "postgres";
import type { Database } from "#db/connect.ts";
import { isPooledUrl } from "#db/pooler.ts";

const SESSION_STATE_QUERY = `
  select 'setting ' || name as state from pg_settings where source = 'session'
    and name <> all(array['application_name', 'client_encoding', 'DateStyle', 'TimeZone', 'standard_conforming_strings'])
    and name not like 'transaction\\_%'
  union all select 'advisory lock ' || objid from pg_locks where locktype = 'advisory' and pid = pg_backend_pid()
  union all select 'temporary table ' || relname from pg_class where relnamespace = pg_my_temp_schema()
  union all select 'listener ' || pg_listening_channels()
  union all select 'cursor ' || name from pg_cursors where is_holdable
  union all select 'prepared statement ' || statement from pg_prepared_statements where from_sql or $1`;

/**
 * Lists the state that outlives a transaction in `sessionCount` sessions of `sql`, which a pooler in transaction mode
 * would pass to another client. The sessions are held together, so that they are distinct.
 */
export async function findSessionState(sql: Sql, url: string, sessionCount: number): Promise<string[]> {
  const sessions = await Promise.all(Array.from({ length: sessionCount }, () => sql.reserve()));
  try {
    for (const session of sessions) await session`begin`;
    const rows = await Promise.all(sessions.map((session) => session.unsafe(SESSION_STATE_QUERY, [isPooledUrl(url)])));
    return rows.flat().map(({ state }) => state);
  } finally {
    for (const session of sessions) await session`rollback`.finally(session.release);
  }
}

/** Checks the idle connections of the pools of `db`. A database that a test has made unreachable has none. */
export async function findLeakedSessionState({ sql, writerSql, orm, url }: Database): Promise<string[]> {
  const pools = [sql, writerSql, (orm as unknown as { $client: Sql }).$client];
  return (await Promise.all(pools.map((pool) => findSessionState(pool, url, pool.stats.idle)))).flat();
}

import { hash } from "node:crypto";
import type { Sql } from "postgres";
import { LOCKS } from "#db/locks.ts";
import { LABELS, THROTTLE_CLASSES, THROTTLERS } from "#lib/model/index.ts";
import { buildIdExpression, TYPE_FLAGS } from "#lib/storage/index.ts";
import type { Logger } from "#lib/util/index.ts";
import { USAGE_METRICS } from "./usage.ts";

const INSUFFICIENT_PRIVILEGE = "42501";

/** Returns the SQL for the name that a column stores as an index into `names`. */
const decodeName = (column: string, names: readonly string[]) =>
  `(array[${names.map((name) => `'${name}'`)}])[records.${column} + 1] as ${column}`;

const PLAIN_COLUMNS = `attempt final status error input_tokens output_tokens
  cache_read_tokens cache_write_tokens estimated_tokens max_tokens quota_tokens cost_usd latency_ms ttft_ms
  queue_delay_ms limiter_wait_ms retry_delay_ms retry_after_ms cache_hit`.split(/\s+/);

const ID_COLUMNS = ["id", "provider_request_id", "request_id"] as const;

const VIEW_DEFINITIONS = {
  attempts: `
    select records.ts, records.received_at, s.pool, ${LABELS.map((label) => `coalesce(records.overflowed ->> '${label}', s.${label}) as ${label}`)},
      coalesce(records.labels, '{}') as labels, coalesce(records.owner_task_id, ${buildIdExpression("task_id")}) as task_id,
      coalesce(records.attempts, 1) as attempts, ${decodeName("throttle_class", THROTTLE_CLASSES)},
      ${decodeName("throttled_by", THROTTLERS)}, ${ID_COLUMNS.map((name) => `${buildIdExpression(name)} as ${name}`)},
      ${PLAIN_COLUMNS.map((name) => `records.${name}`)}
    from records join series s on s.id = records.series
    where records.flags & ${TYPE_FLAGS.queue | TYPE_FLAGS.task} = 0`,
  usage_hourly: `
    with recursive merges as (
      select value ->> 'pool' as pool, value ->> 'into' as target from settings where kind = 'merges'
    ), chains as (
      select * from merges union select chains.pool, merges.target from chains join merges on merges.pool = chains.target
    ), targets as (
      select * from chains where target not in (select pool from merges)
    ), hours as (
      select usage_hours.*, coalesce(target, pool) as merged_pool from usage_hours left join targets using (pool)
    )
    select hour, merged_pool as pool, split_part(merged_pool, '/', 1) as provider, usage.tenant,
      ${USAGE_METRICS.map((name) => `sum(usage.${name})::${name === "cost_usd" ? "float8" : "int8"} as ${name}`)}
    from hours, unnest(tenant, ${USAGE_METRICS}) as usage (tenant, ${USAGE_METRICS})
    group by hour, merged_pool, usage.tenant`,
};

/**
 * Creates or updates the views of the schema `reporting`. They are not in a migration, because a role that may not
 * create a schema must still be able to run Loadline.
 */
export async function createReportingViews(sql: Sql, log: Logger): Promise<void> {
  try {
    await sql.begin(async (tx) => {
      await tx`select pg_advisory_xact_lock(${LOCKS.reporting})`;
      const [schema] = await tx`select from pg_namespace where nspname = 'reporting'`;
      if (!schema) await tx`create schema reporting`;
      for (const [name, definition] of Object.entries(VIEW_DEFINITIONS)) {
        // Replacing a view waits for its readers, so an unchanged one is left alone.
        const comment = `Managed by Loadline: ${hash("sha1", definition)}`;
        const [current] =
          await tx`select where obj_description(to_regclass(${`reporting.${name}`}), 'pg_class') = ${comment}`;
        if (current) continue;
        await tx.unsafe(`create or replace view reporting.${name} as ${definition}`);
        await tx.unsafe(`comment on view reporting.${name} is '${comment}'`);
      }
    });
  } catch (err) {
    if ((err as { code?: string }).code !== INSUFFICIENT_PRIVILEGE) throw err;
    log.warn(
      `The reporting views were not created. To have them, run this as the database's owner and restart: CREATE SCHEMA reporting AUTHORIZATION "${sql.options.user}";`,
    );
  }
}

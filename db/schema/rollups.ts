import { sql } from "drizzle-orm";
import {
  bigint,
  boolean,
  doublePrecision,
  index,
  integer,
  jsonb,
  pgSequence,
  pgTable,
  primaryKey,
  smallint,
  text,
  uniqueIndex,
  uuid,
} from "drizzle-orm/pg-core";
import { bytea } from "../bytea.ts";

/** Numbers each write. The writes of one shard commit in this order. */
export const parts = pgSequence("parts");

/** Ids are never reused, because replicas cache series by id. */
export const seriesIds = pgSequence("series_ids", { maxValue: 2_147_483_647 });

/** Each set of built-in labels, once. */
export const series = pgTable(
  "series",
  {
    id: integer().primaryKey(),
    kind: text().notNull(),
    // One column for each of `LABELS` in lib/model.
    provider: text(),
    model: text(),
    account: text(),
    region: text(),
    project: text(),
    route: text(),
    tenant: text(),
    workload: text(),
    service_tier: text(),
    throttle_class: text(),
    throttled_by: text(),
    queue: text(),
    limit: doublePrecision(),
    /** Before merges; `null` for a series that an earlier version stored. */
    pool: text(),
    /** A hash of the columns that identify it. */
    digest: uuid(),
    /** No record or rollup after this UTC day refers to it, so it is deleted with that day's data. */
    last_day: integer(),
  },
  (table) => [
    uniqueIndex("series_digest").on(table.digest),
    index("series_load").on(table.id).where(sql`kind = 'load'`),
  ],
);

/** Packed blocks of measures; lib/storage/rollups/block.ts has the format. */
export const rollups = pgTable(
  "rollups",
  {
    tier: smallint().notNull(),
    bucket: integer().notNull(),
    /** The write that a base block came from; in the other tiers, its shard. */
    part: bigint({ mode: "number" }).notNull(),
    bytes: integer().notNull(),
    retracts: boolean().notNull(),
    series: bytea().notNull(),
    labels: jsonb(),
    // One column for each of `MEASURES` in lib/model.
    attempts: bytea(),
    throttled: bytea(),
    errors: bytea(),
    input_tokens: bytea(),
    output_tokens: bytea(),
    cache_read_tokens: bytea(),
    cache_write_tokens: bytea(),
    quota_tokens: bytea(),
    demand_tokens: bytea(),
    first_tries: bytea(),
    estimate_reserved: bytea(),
    estimate_used: bytea(),
    latency_us: bytea(),
    limiter_wait_us: bytea(),
    retry_delay_us: bytea(),
    cost: bytea(),
    priced: bytea(),
    unpriced: bytea(),
    samples: bytea(),
    hiding_retries: bytea(),
    unlinked_failures: bytea(),
    requests: bytea(),
    retries: bytea(),
    requests_succeeded: bytea(),
    requests_succeeded_late: bytea(),
    requests_failed: bytea(),
    requests_open: bytea(),
    fallbacks: bytea(),
    fallbacks_succeeded: bytea(),
    early_retries: bytea(),
    futile_retries: bytea(),
    tasks: bytea(),
    tasks_accepted: bytea(),
    task_cost: bytea(),
    task_priced: bytea(),
    refused_requests: bytea(),
    refused_tokens: bytea(),
    governed_attempts: bytea(),
    impact_failures: bytea(),
    exempt_failures: bytea(),
    inconclusive_failures: bytea(),
    requests_delayed: bytea(),
    batch_successes: bytea(),
    slow_calls: bytea(),
    retryable_failures: bytea(),
    retryable_refusals: bytea(),
    retryable_long_waits: bytea(),
    unlinked_retries: bytea(),
    charged_requests: bytea(),
    charged_tokens: bytea(),
    charged_input: bytea(),
    charged_output: bytea(),
    charged_us: bytea(),
    governed_requests: bytea(),
    governed_tokens: bytea(),
    governed_input: bytea(),
    governed_output: bytea(),
    governed_us: bytea(),
    tokens_bins: bytea(),
    latency_bins: bytea(),
    queue_delay_bins: bytea(),
    e2e_bins: bytea(),
    ttft_bins: bytea(),
    e2e_ceiling_ms: bytea(),
    ttft_ceiling_ms: bytea(),
    pace_bins: bytea(),
    slow_call_paces: bytea(),
    open_due: bytea(),
    retryable_due: bytea(),
    unlinked_retry_sent: bytea(),
    inconclusive_sent: bytea(),
    tokens_max: bytea(),
    queue_age_us: bytea(),
    queue_depth: bytea(),
    latest_ts: bytea(),
    remaining: bytea(),
    requests_by_second: bytea(),
    tokens_by_second: bytea(),
    input_by_second: bytea(),
    output_by_second: bytea(),
    us_by_second: bytea(),
    peak_requests: bytea(),
    peak_tokens: bytea(),
    peak_input: bytea(),
    peak_output: bytea(),
    peak_us: bytea(),
  },
  (table) => [primaryKey({ columns: [table.tier, table.bucket, table.part] })],
);

/** Buckets whose base has changed since their derived blocks were built. */
export const staleBuckets = pgTable(
  "stale_buckets",
  {
    grain: smallint().notNull(),
    bucket: integer().notNull(),
    /** The latest write that touched it, and when, in epoch milliseconds. */
    part: bigint({ mode: "number" }).notNull(),
    touched_at: doublePrecision().notNull(),
    /** Each write partition has marks of its own, so that it waits for no other's row locks. */
    writer: smallint().notNull().default(0),
  },
  (table) => [primaryKey({ columns: [table.grain, table.bucket, table.writer] })],
);

/** Retention cutoffs: the minutes before which raw records and raw-retention tiers are, or are about to be, deleted. */
export const horizons = pgTable("horizons", { minute: integer().primaryKey() });

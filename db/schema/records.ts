import { sql } from "drizzle-orm";
import {
  bigint,
  boolean,
  doublePrecision,
  index,
  integer,
  jsonb,
  pgTable,
  primaryKey,
  smallint,
  text,
  timestamp,
} from "drizzle-orm/pg-core";
import { bytea } from "../bytea.ts";

const createBigintColumn = () => bigint({ mode: "number" });
const createTimestampColumn = () => timestamp({ withTimezone: true });

/**
 * Attempts, queue samples and task records, one row a call. A migration partitions it by UTC day. Columns run from wide
 * to narrow so that none is padded; lib/storage/records/columns.ts says what they hold.
 */
export const records = pgTable(
  "records",
  {
    ts: createTimestampColumn().notNull(),
    received_at: createTimestampColumn().notNull(),
    serial: createBigintColumn().notNull(),
    key: createBigintColumn().notNull(),
    request_key: createBigintColumn(),
    task_key: createBigintColumn(),
    queue_delay_ms: doublePrecision(),
    limiter_wait_ms: doublePrecision(),
    retry_delay_ms: doublePrecision(),
    latency_ms: doublePrecision(),
    ttft_ms: doublePrecision(),
    retry_after_ms: doublePrecision(),
    cost_usd: doublePrecision(),
    quota_tokens: doublePrecision(),
    quota_input: doublePrecision(),
    quota_output: doublePrecision(),
    demand_tokens: doublePrecision(),
    depth: doublePrecision(),
    oldest_age_ms: doublePrecision(),
    series: integer().notNull(),
    sender: integer().notNull(),
    estimated_tokens: integer(),
    max_tokens: integer(),
    input_tokens: integer(),
    output_tokens: integer(),
    cache_read_tokens: integer(),
    cache_write_tokens: integer(),
    attempt: integer(),
    attempts: smallint(),
    quota_requests: smallint(),
    status: smallint(),
    throttle_class: smallint(),
    throttled_by: smallint(),
    flags: smallint().notNull(),
    final: boolean(),
    partial: boolean(),
    cache_hit: boolean(),
    accepted: boolean(),
    id: text(),
    fingerprint: text(),
    provider_request_id: text(),
    shared_key: text(),
    request_id: text(),
    task_id: text(),
    owner_task_id: text(),
    error: text(),
    readings: bytea(),
    original: jsonb(),
    second_key: createBigintColumn(),
    content_key: text(),
    sent_provider: text(),
    span: text(),
    imports: jsonb().$type<readonly number[]>(),
    labels: jsonb().$type<Readonly<Record<string, string>>>(),
    overflowed: jsonb().$type<Readonly<Partial<Record<string, string>>>>(),
    max_wait_ms: doublePrecision(),
    sdk_retry_count: smallint(),
    refused: smallint(),
    pricing: jsonb(),
    packed_id: bytea(),
    packed_provider_request_id: bytea(),
    packed_request_id: bytea(),
    packed_task_id: bytea(),
  },
  (table) => [
    index("records_ts").on(table.ts),
    index("records_overflowed").using("gin", table.overflowed.op("jsonb_path_ops")).where(sql`overflowed is not null`),
    index("records_key").on(table.key),
    index("records_second_key").on(table.second_key).where(sql`second_key is not null`),
    index("records_request").on(table.request_key).where(sql`request_key is not null`),
    index("records_task").on(table.task_key, table.ts).where(sql`task_key is not null`),
  ],
);

/** Cached daily summaries of the tasks under one key, stored once they have too many records to reread on each write. */
export const taskDays = pgTable(
  "task_days",
  { day: integer().notNull(), task_key: createBigintColumn().notNull(), summaries: jsonb().notNull() },
  (table) => [primaryKey({ columns: [table.task_key, table.day] })],
);

/** How late the records were that a sender delivered for a pool during one short slot of time. */
export const arrivals = pgTable(
  "arrivals",
  {
    slot: doublePrecision().notNull(),
    pool: text().notNull(),
    sender: integer().notNull(),
    late_ms: doublePrecision().notNull(),
    attempts: integer().notNull().default(0),
    /** The least time from the end of a call to its arrival; negative if the sender's clock is ahead. */
    offset_ms: doublePrecision(),
    /** When the slot's newest batch arrived. */
    latest_at: doublePrecision(),
  },
  (table) => [primaryKey({ columns: [table.slot, table.pool, table.sender] })],
);

/** Senders that exceeded a label's cardinality limit. */
export const overflows = pgTable(
  "overflows",
  {
    sender: integer().notNull(),
    label: text().notNull(),
    records: createBigintColumn().notNull(),
    last_seen: createTimestampColumn().notNull(),
  },
  (table) => [primaryKey({ columns: [table.sender, table.label] })],
);

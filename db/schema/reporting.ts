import { bigint, doublePrecision, integer, pgTable, primaryKey, text, timestamp } from "drizzle-orm/pg-core";

const createCountsColumn = () => bigint({ mode: "number" }).array().notNull();

/** The rows of `reporting.usage_hourly`, as parallel arrays with one element a tenant. Pools are unmerged. */
export const usageHours = pgTable(
  "usage_hours",
  {
    hour: timestamp({ withTimezone: true }).notNull(),
    pool: text().notNull(),
    tenant: text().array().notNull(),
    attempts: createCountsColumn(),
    throttled: createCountsColumn(),
    requests: createCountsColumn(),
    input_tokens: createCountsColumn(),
    output_tokens: createCountsColumn(),
    cache_read_tokens: createCountsColumn(),
    cache_write_tokens: createCountsColumn(),
    quota_tokens: createCountsColumn(),
    unpriced_attempts: createCountsColumn(),
    cost_usd: doublePrecision().array().notNull(),
  },
  (table) => [primaryKey({ columns: [table.hour, table.pool] })],
);

/** Hours, by first epoch minute, whose rollups changed after `usage_hours` was written. A trigger adds them. */
export const staleUsageHours = pgTable("stale_usage_hours", {
  bucket: integer().primaryKey(),
  /** The latest write to the hour. */
  part: bigint({ mode: "number" }).notNull(),
});

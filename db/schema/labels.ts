import { bigint, boolean, integer, jsonb, pgTable, primaryKey, text, timestamp } from "drizzle-orm/pg-core";

// Days in this file count UTC days since the epoch.

/** The values that are within their cardinality limit. The dimension `labels` holds the names of custom labels. */
export const labelValues = pgTable(
  "label_values",
  { dimension: text().notNull(), value: text().notNull(), last_day: integer().notNull() },
  (table) => [primaryKey({ columns: [table.dimension, table.value] })],
);

/** How many new values each sender has requested on a day, which may exceed its limit. */
export const labelBudgets = pgTable(
  "label_budgets",
  {
    day: integer().notNull(),
    sender: integer().notNull(),
    dimension: text().notNull(),
    requested: bigint({ mode: "number" }).notNull(),
  },
  (table) => [primaryKey({ columns: [table.day, table.sender, table.dimension] })],
);

/** The days that have records whose value of a dimension is counted under `(other)`. */
export const overflowDays = pgTable(
  "overflow_days",
  { dimension: text().notNull(), day: integer().notNull() },
  (table) => [primaryKey({ columns: [table.dimension, table.day] })],
);

export const tenants = pgTable("tenants", {
  tenant: text().primaryKey(),
  attributes: jsonb().$type<Readonly<Record<string, string>>>().notNull(),
  updated_at: timestamp({ withTimezone: true }).notNull(),
});

/** One row, incremented with each change to `tenants`, so that a cache is validated by one small query. */
export const tenantsVersion = pgTable("tenants_version", {
  id: boolean().primaryKey().default(true),
  version: integer().notNull(),
});

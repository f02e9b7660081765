import {
  boolean,
  doublePrecision,
  integer,
  json,
  pgTable,
  primaryKey,
  text,
  timestamp,
  uuid,
} from "drizzle-orm/pg-core";
import type { ColumnType } from "./column-types.ts";

export const overrides = pgTable("overrides", {
  id: uuid().primaryKey().defaultRandom(),
  filter: json().$type<ColumnType<"overrideFilter">>().notNull(),
  paused: boolean().notNull(),
  rpm: doublePrecision(),
  tpm: doublePrecision(),
  max_share: doublePrecision(),
  reason: text().notNull(),
  created_by: text().notNull(),
  created_at: timestamp({ withTimezone: true }).notNull(),
  expires_at: timestamp({ withTimezone: true }).notNull(),
});

// The next two tables are unlogged: governors restore their content within one renewal interval.

export const quotaLeases = pgTable(
  "quota_leases",
  {
    key_id: integer().notNull(),
    governor_id: text().notNull(),
    expires_at: timestamp({ withTimezone: true }).notNull(),
    lease: json().notNull(),
  },
  (table) => [primaryKey({ columns: [table.key_id, table.governor_id] })],
);

/** One row, with the allocator's state that belongs to no single lease. */
export const quotaState = pgTable("quota_state", {
  singleton: boolean().primaryKey().default(true),
  state: json().notNull(),
});

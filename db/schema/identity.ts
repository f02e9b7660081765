import { bigint, integer, pgTable, primaryKey } from "drizzle-orm/pg-core";

const createBigintColumn = () => bigint({ mode: "number" }).notNull();

/**
 * Maps each key of a source record that its row has no indexed column for to that row's `key`. Entries are not deleted
 * with their row, because a match is confirmed against the row. `ts` is the source record's, in epoch milliseconds.
 */
export const recordLinks = pgTable(
  "record_links",
  { key: createBigintColumn(), ts: createBigintColumn(), row_key: createBigintColumn(), day: integer().notNull() },
  (table) => [primaryKey({ columns: [table.day, table.key, table.ts, table.row_key] })],
);

/** The latest `ts` of a record stored before 0.3.0, whose `key` has other scopes. Empty if there was none. */
export const legacyKeys = pgTable("legacy_keys", { until: createBigintColumn().primaryKey() });

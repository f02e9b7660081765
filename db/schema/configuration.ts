import { pgTable, primaryKey, text } from "drizzle-orm/pg-core";

/** The entries that `loadline apply` last read from a file. */
export const managedEntries = pgTable(
  "managed_entries",
  { section: text().notNull(), key: text().notNull(), name: text().notNull(), file: text().notNull() },
  (table) => [primaryKey({ columns: [table.section, table.key] })],
);

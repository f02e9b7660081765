import { index, jsonb, pgTable, text, timestamp } from "drizzle-orm/pg-core";

type Limits = Record<string, number | null>;

/** Each edit of a pool's configured limits. `previous` is null for the first, and `current` for a removal. */
export const limitChanges = pgTable(
  "limit_changes",
  {
    pool: text().notNull(),
    changedAt: timestamp("changed_at", { withTimezone: true }).notNull(),
    previous: jsonb().$type<Limits>(),
    current: jsonb().$type<Limits>(),
  },
  (table) => [index("limit_changes_changed_at").on(table.changedAt)],
);

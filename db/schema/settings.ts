import { jsonb, pgTable, primaryKey, text, timestamp } from "drizzle-orm/pg-core";

/** What users have told Loadline about their providers. lib/settings/schemas.ts gives each kind's shape and key. */
export const settings = pgTable(
  "settings",
  {
    kind: text().notNull(),
    key: text().notNull(),
    value: jsonb().$type<object>().notNull(),
    updatedAt: timestamp("updated_at", { withTimezone: true }).notNull(),
  },
  (table) => [primaryKey({ columns: [table.kind, table.key] })],
);

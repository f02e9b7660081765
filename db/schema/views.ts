import { integer, pgTable, text, timestamp } from "drizzle-orm/pg-core";

export const savedViews = pgTable("saved_views", {
  id: integer().primaryKey().generatedAlwaysAsIdentity(),
  name: text().notNull().unique(),
  /** The query string of the Explore page. */
  search: text().notNull(),
  savedBy: text("saved_by").notNull(),
  savedAt: timestamp("saved_at", { withTimezone: true }).notNull(),
});

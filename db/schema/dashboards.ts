import { json, pgTable, text, timestamp, uuid } from "drizzle-orm/pg-core";
import type { ColumnType } from "./column-types.ts";

export const dashboards = pgTable("dashboards", {
  id: uuid().primaryKey().defaultRandom(),
  name: text().notNull().unique(),
  spec: json().$type<ColumnType<"dashboard">>().notNull(),
});

export const displayLinks = pgTable("display_links", {
  id: uuid().primaryKey().defaultRandom(),
  dashboardId: uuid("dashboard_id")
    .notNull()
    .references(() => dashboards.id, { onDelete: "cascade" }),
  name: text().notNull(),
  tokenHash: text("token_hash").notNull().unique(),
  createdBy: text("created_by").notNull(),
  createdAt: timestamp("created_at", { withTimezone: true }).notNull(),
});

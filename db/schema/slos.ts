import { json, pgTable, text, uuid } from "drizzle-orm/pg-core";
import type { ColumnType } from "./column-types.ts";

export const slos = pgTable("slos", {
  id: uuid().primaryKey().defaultRandom(),
  name: text().notNull().unique(),
  spec: json().$type<ColumnType<"slo">>().notNull(),
});

import { boolean, integer, pgTable } from "drizzle-orm/pg-core";

/** The hours past raw retention whose base blocks are retained by the quarter hour. `bucket` is the first epoch minute. */
export const splitHours = pgTable("split_hours", {
  bucket: integer().primaryKey(),
  /** Its minutes have been combined into quarter hours. */
  compacted: boolean().notNull().default(false),
});

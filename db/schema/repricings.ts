import { bigint, integer, jsonb, pgTable } from "drizzle-orm/pg-core";

/** Pending passes over the stored records that a changed price covers. Times are epoch milliseconds. */
export const repricings = pgTable("repricings", {
  id: integer().primaryKey().generatedAlwaysAsIdentity(),
  price: jsonb().$type<object>().notNull(),
  dueAt: bigint("due_at", { mode: "number" }).notNull(),
  /** Only records that arrived from this time on need the pass; 0 for all. */
  receivedFrom: bigint("received_from", { mode: "number" }).notNull(),
});

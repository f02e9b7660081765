import { boolean, pgTable, timestamp, uuid } from "drizzle-orm/pg-core";

/** The replica that runs singleton jobs, until `expires_at` on the database's clock. */
export const leaderLease = pgTable("leader_lease", {
  /** Always true, so that there is one row. */
  id: boolean().primaryKey().default(true),
  holder: uuid().notNull(),
  expiresAt: timestamp("expires_at", { withTimezone: true }).notNull(),
});

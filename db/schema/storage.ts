import { boolean, integer, pgTable } from "drizzle-orm/pg-core";

/** How long data is kept. There is no row until that has been set. */
export const retention = pgTable("retention", {
  /** Always true, so that there is one row. */
  id: boolean().primaryKey().default(true),
  raw_days: integer().notNull(),
  rollup_days: integer().notNull(),
});

/** Rollups before the epoch minute `measured_from` lack the measures that an upgrade added. No row means none do. */
export const backfill = pgTable("backfill", {
  /** Always true, so that there is one row. */
  id: boolean().primaryKey().default(true),
  measured_from: integer().notNull(),
});

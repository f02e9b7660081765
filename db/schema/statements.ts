import { date, doublePrecision, pgTable, text, uuid } from "drizzle-orm/pg-core";

/** Provisioned capacity: a pool's fixed hourly cost between two dates of the reporting time zone, both included. */
export const commitments = pgTable("commitments", {
  id: uuid().primaryKey().defaultRandom(),
  name: text().notNull().unique(),
  pool: text().notNull(),
  hourly_usd: doublePrecision().notNull(),
  capacity_tpm: doublePrecision().notNull(),
  starts_on: date().notNull(),
  ends_on: date(),
});

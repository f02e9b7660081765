import { bigint, boolean, index, integer, jsonb, pgTable, primaryKey, text } from "drizzle-orm/pg-core";
import type { ColumnType } from "./column-types.ts";

const createBigintColumn = (name: string) => bigint(name, { mode: "number" }).notNull();
const sourceColumns = {
  senderId: integer("sender_id").notNull(),
  format: text().$type<ColumnType<"formatName">>().notNull(),
};

// Times in this file are epoch milliseconds, as in records.

/** What each key sent in each format, by hour of arrival. */
export const sourceHours = pgTable(
  "source_hours",
  {
    ...sourceColumns,
    hour: createBigintColumn("hour"),
    lastSeen: createBigintColumn("last_seen"),
    accepted: createBigintColumn("accepted"),
    duplicates: createBigintColumn("duplicates"),
    rejected: createBigintColumn("rejected"),
    skipped: createBigintColumn("skipped"),
    /** What any of its attempts had: the bits of lib/sources/field-coverage.ts. */
    traits: integer().notNull(),
    ignoredFields: text("ignored_fields").array().notNull().default([]),
  },
  (table) => [primaryKey({ columns: [table.senderId, table.format, table.hour] })],
);

/** The latest rejection of each kind. */
export const sourceRejections = pgTable(
  "source_rejections",
  { ...sourceColumns, kind: text().notNull(), field: text(), message: text().notNull(), at: createBigintColumn("at") },
  (table) => [primaryKey({ columns: [table.senderId, table.format, table.kind] })],
);

/** Each import of a file. Rows from before 0.3.0 have no `id`, and only keep a repeated import at the same times. */
export const imports = pgTable("imports", {
  /** The file's digest, then that of the sender's scope and the options. */
  identity: text().primaryKey(),
  shiftMs: createBigintColumn("shift_ms"),
  timezone: text(),
  at: createBigintColumn("at"),
  id: bigint({ mode: "number" }).unique(),
  name: text(),
  senderId: integer("sender_id").notNull().default(0),
  state: text().$type<"importing" | "done" | "removing">().notNull().default("importing"),
  /** The scope of a tenant-scoped sender, sorted. */
  tenants: jsonb().$type<string[]>(),
  format: text().notNull().default(""),
  options: jsonb().$type<Record<string, unknown>>().notNull().default({}),
  /** The first records, before any shift, by which a corrected or longer version of the file is recognized. */
  anchors: jsonb().$type<{ ts: number; digest: string }[]>(),
  accepted: createBigintColumn("accepted").default(0),
  duplicates: createBigintColumn("duplicates").default(0),
  rejected: createBigintColumn("rejected").default(0),
  from: createBigintColumn("from_ts").default(0),
  to: createBigintColumn("to_ts").default(0),
});

/** Recent records from `loadline proxy` and from a gateway in front of it, retained to pair the two. */
export const relayedCalls = pgTable(
  "relayed_calls",
  {
    via: text().notNull(),
    id: text().notNull(),
    fromProxy: boolean("from_proxy").notNull(),
    ts: createBigintColumn("ts"),
    arrivedAt: createBigintColumn("arrived_at"),
    requestId: text("request_id"),
    report: jsonb().notNull(),
    pairing: jsonb(),
  },
  (table) => [
    primaryKey({ columns: [table.via, table.id] }),
    index().on(table.via, table.ts),
    index().on(table.via, table.requestId),
  ],
);

import { index, json, pgTable, text, uuid } from "drizzle-orm/pg-core";
import { epochTimestamp } from "./alerts.ts";
import type { ColumnType } from "./column-types.ts";

/** Alerts that overlap in time and concern one pool, account or tenant. */
export const incidents = pgTable(
  "incidents",
  {
    id: uuid().primaryKey(),
    title: text().notNull(),
    severity: text().$type<ColumnType<"alertSeverity">>().notNull(),
    /** The earliest `active_at` of its alerts. */
    openedAt: epochTimestamp("opened_at").notNull(),
    resolvedAt: epochTimestamp("resolved_at"),
    pools: json().$type<string[]>().notNull(),
    /** The `pool` label of its first alert that has one. An alert for another pool opens another incident. */
    primaryPool: text("primary_pool"),
    /** Every alert that has been in it. One that outlasts it moves to a new incident, and stays listed here. */
    alertIds: json("alert_ids").$type<string[]>().notNull(),
    /** A cache of the figures that are read from the rollups. */
    measurement: json().$type<ColumnType<"incidentMeasurement">>(),
    measuredAt: epochTimestamp("measured_at"),
  },
  (table) => [index("incidents_resolved_at").on(table.resolvedAt)],
);

/** What people did about an incident: notes and acknowledgements. */
export const incidentEvents = pgTable(
  "incident_events",
  {
    id: uuid().primaryKey().defaultRandom(),
    incidentId: uuid("incident_id")
      .notNull()
      .references(() => incidents.id, { onDelete: "cascade" }),
    ts: epochTimestamp().notNull(),
    kind: text().$type<"note" | "acknowledgement">().notNull(),
    text: text().notNull(),
    author: text().notNull(),
  },
  (table) => [index("incident_events_incident_id").on(table.incidentId)],
);

export type IncidentRow = typeof incidents.$inferSelect;
/** The columns that an evaluation cycle reads and writes. */
export type IncidentState = Omit<IncidentRow, "measurement" | "measuredAt">;

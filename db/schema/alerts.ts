import { sql } from "drizzle-orm";
import { bigint, boolean, customType, index, integer, json, pgTable, text, uuid } from "drizzle-orm/pg-core";
import type { ColumnType } from "./column-types.ts";

/** A timestamp that the code sees as epoch milliseconds. */
export const epochTimestamp = customType<{ data: number; driverData: string }>({
  dataType: () => "timestamp with time zone",
  toDriver: (time) => new Date(time).toISOString(),
  fromDriver: (text) => Date.parse(text),
});

// Documents are `json`, not `jsonb`: nothing searches inside them, and their key order shows in the API and in YAML.

export const alertRules = pgTable("alert_rules", {
  id: uuid().primaryKey().defaultRandom(),
  name: text().notNull().unique(),
  spec: json().$type<ColumnType<"alertRule">>().notNull(),
  error: text(),
  createdAt: epochTimestamp("created_at").notNull(),
  updatedAt: epochTimestamp("updated_at").notNull(),
});

export const alertChannels = pgTable("alert_channels", {
  id: uuid().primaryKey().defaultRandom(),
  name: text().notNull().unique(),
  settings: json().$type<ColumnType<"channelSettings">>().notNull(),
  sealedSecrets: text("sealed_secrets").notNull(),
  target: text().notNull(),
  /** Set by a receiver's `Retry-After`, and by pacing. */
  pausedUntil: epochTimestamp("paused_until"),
  lastTryAt: epochTimestamp("last_try_at"),
  /** The time of the first of the current consecutive failures. */
  failingSince: epochTimestamp("failing_since"),
  /** Set on a deleted channel, or a copy of one before its address changed. It only sends outstanding resolutions. */
  retiredAt: epochTimestamp("retired_at"),
  error: text(),
  createdAt: epochTimestamp("created_at").notNull(),
  updatedAt: epochTimestamp("updated_at").notNull(),
});

/** Open alerts and their history. They outlive their rule, so they carry its name. */
export const alerts = pgTable(
  "alerts",
  {
    id: uuid().primaryKey(),
    ruleId: uuid("rule_id").notNull(),
    rule: text().notNull(),
    severity: text().$type<ColumnType<"alertSeverity">>().notNull(),
    labels: json().$type<ColumnType<"alertLabels">>().notNull(),
    activeAt: epochTimestamp("active_at").notNull(),
    firedAt: epochTimestamp("fired_at"),
    clearSince: epochTimestamp("clear_since"),
    noDataSince: epochTimestamp("no_data_since"),
    resolvedAt: epochTimestamp("resolved_at"),
    reason: text().$type<ColumnType<"closeReason">>(),
    muted: text().$type<ColumnType<"muteReason">>(),
    readings: json().$type<ColumnType<"conditionResults">>().notNull(),
    readAt: epochTimestamp("read_at").notNull(),
    firedReadings: json("fired_readings").$type<ColumnType<"conditionResults">>(),
    /** Lookback before `active_at` of the data that raised the alert: the rule's window plus ingest lag. */
    reachMs: bigint("reach_ms", { mode: "number" }).notNull(),
    /** The pool that did most of its throttling, where that decides whether it is inhibited. */
    pool: text(),
    /** The pools that it concerns; `null` until it has fired and been attributed. */
    pools: json().$type<string[]>(),
    incidentId: uuid("incident_id"),
    /** A hash of the rule's conditions when they were last met, which tells a rule change from a recovery. */
    conditionsHash: text("conditions_hash"),
    acknowledgedBy: text("acknowledged_by"),
    acknowledgedAt: epochTimestamp("acknowledged_at"),
  },
  (table) => [index("alerts_resolved_at").on(table.resolvedAt)],
);

/** The notification state of one alert group on one channel. `id` is the incident's key at the receiver. */
export const alertThreads = pgTable("alert_incidents", {
  id: uuid().primaryKey(),
  channelId: uuid("channel_id")
    .notNull()
    .references(() => alertChannels.id, { onDelete: "cascade" }),
  /** The ordering key, shared by the successive rows of one rule, group and channel. */
  thread: text().notNull(),
  rule: json().$type<ColumnType<"notificationRule">>().notNull(),
  group: json("group_labels").$type<ColumnType<"alertLabels">>().notNull(),
  alertIds: json("alert_ids").$type<string[]>().notNull(),
  /** Later alerts of the same incident. They send nothing, and delay the resolution until they have resolved too. */
  followerIds: json("follower_ids").$type<string[]>().notNull().default([]),
  /** It combines groups that would have been too many messages. */
  summary: boolean().notNull().default(false),
  acknowledged: boolean().notNull(),
  toldAt: epochTimestamp("told_at").notNull(),
  /** Set by a user. The thread sends its current state in the next cycle, which clears it. */
  resendRequestedAt: epochTimestamp("resend_requested_at"),
});

/** The outbox, and afterwards the log of deliveries. */
export const alertDeliveries = pgTable(
  "alert_deliveries",
  {
    id: uuid().primaryKey(),
    position: bigint({ mode: "number" }).generatedAlwaysAsIdentity(),
    channelId: uuid("channel_id")
      .notNull()
      .references(() => alertChannels.id, { onDelete: "cascade" }),
    /** Deliveries of one thread go out in order. */
    thread: text().notNull(),
    rule: text().notNull(),
    kind: text().$type<ColumnType<"deliveryKind">>().notNull(),
    alertIds: uuid("alert_ids").array().notNull(),
    /** The alerts of the attempts that may have arrived; `null` in rows of earlier releases, which means `alert_ids`. */
    receivedAlertIds: uuid("received_alert_ids").array(),
    /** A channel sends the lowest `priority` first, and within it the lowest `rule_rank`. */
    priority: integer().notNull().default(0),
    /** How many deliveries its rule already had queued on the channel, so that rules take turns. */
    ruleRank: integer("rule_rank").notNull().default(0),
    /** Dropped once the delivery has ended, unless it failed. */
    notice: json().$type<ColumnType<"notification">>(),
    state: text().$type<ColumnType<"deliveryState">>().notNull().default("queued"),
    tries: integer().notNull().default(0),
    log: json().$type<ColumnType<"deliveryAttempts">>().notNull().default([]),
    createdAt: epochTimestamp("created_at").notNull(),
    /** While an attempt is in flight, this is its lease expiry. */
    nextTryAt: epochTimestamp("next_try_at").notNull(),
  },
  (table) => [
    index("alert_deliveries_queued").on(table.thread, table.position).where(sql`state = 'queued'`),
    index("alert_deliveries_next")
      .on(table.channelId, table.priority, table.ruleRank, table.position)
      .where(sql`state = 'queued'`),
    index("alert_deliveries_thread").on(table.thread),
    index("alert_deliveries_created_at").on(table.createdAt),
  ],
);

export const alertSilences = pgTable("alert_silences", {
  id: uuid().primaryKey().defaultRandom(),
  ruleId: uuid("rule_id").references(() => alertRules.id, { onDelete: "cascade" }),
  incidentId: uuid("incident_id"),
  labels: json().$type<ColumnType<"alertLabels">>().notNull(),
  startsAt: epochTimestamp("starts_at").notNull(),
  endsAt: epochTimestamp("ends_at").notNull(),
  comment: text().notNull(),
  createdBy: text("created_by").notNull(),
});

/** One row, inserted with the built-in rules. An evaluation cycle commits only if `round` is unchanged since it was read. */
export const alertEvaluator = pgTable("alert_evaluator", {
  id: boolean().primaryKey().default(true),
  round: bigint({ mode: "number" }).notNull().default(0),
  evaluatedAt: epochTimestamp("evaluated_at"),
});

export type RuleRow = typeof alertRules.$inferSelect;
export type ChannelRow = typeof alertChannels.$inferSelect;
export type AlertRow = typeof alerts.$inferSelect;
export type ThreadRow = typeof alertThreads.$inferSelect;
export type DeliveryRow = typeof alertDeliveries.$inferSelect;
export type NewDelivery = typeof alertDeliveries.$inferInsert;
export type SilenceRow = typeof alertSilences.$inferSelect;

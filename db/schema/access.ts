import { boolean, index, integer, jsonb, pgTable, text, timestamp } from "drizzle-orm/pg-core";
import type { ColumnType } from "./column-types.ts";

const createTimestampColumn = (name: string) => timestamp(name, { withTimezone: true });

export const apiKeys = pgTable("api_keys", {
  id: integer().primaryKey().generatedAlwaysAsIdentity(),
  name: text().notNull(),
  hash: text().notNull().unique(),
  /** The key's first characters, by which people recognise it. */
  prefix: text().notNull(),
  scopes: text().array().$type<ColumnType<"keyScopes">>().notNull(),
  tenants: text().array(),
  labels: jsonb().$type<Readonly<Record<string, string>>>().notNull().default({}),
  createdAt: createTimestampColumn("created_at").notNull().defaultNow(),
  lastUsedAt: createTimestampColumn("last_used_at"),
  revokedAt: createTimestampColumn("revoked_at"),
});

/** The columns that better-auth expects in each of its four tables. */
const createEntityColumns = () => ({
  id: text().primaryKey(),
  createdAt: createTimestampColumn("created_at").notNull().defaultNow(),
  updatedAt: createTimestampColumn("updated_at").notNull().defaultNow(),
});
const createUserIdColumn = () => text("user_id").references(() => users.id, { onDelete: "cascade" });

export const users = pgTable("users", {
  ...createEntityColumns(),
  name: text().notNull(),
  email: text().notNull().unique(),
  /** True by default because an admin entered the address; single sign-on requires a verified address. */
  emailVerified: boolean("email_verified").notNull().default(true),
  image: text(),
  role: text().$type<ColumnType<"userRole">>().notNull(),
  tenants: text().array(),
  lastLoginAt: createTimestampColumn("last_login_at"),
});

export const sessions = pgTable(
  "user_sessions",
  {
    ...createEntityColumns(),
    userId: createUserIdColumn().notNull(),
    token: text().notNull().unique(),
    expiresAt: createTimestampColumn("expires_at").notNull(),
    ipAddress: text("ip_address"),
    userAgent: text("user_agent"),
  },
  (table) => [index().on(table.userId)],
);

/** A user's ways to log in: a password, an OpenID identity, or both. */
export const accounts = pgTable(
  "user_accounts",
  {
    ...createEntityColumns(),
    userId: createUserIdColumn().notNull(),
    accountId: text("account_id").notNull(),
    providerId: text("provider_id").notNull(),
    password: text(),
    accessToken: text("access_token"),
    refreshToken: text("refresh_token"),
    idToken: text("id_token"),
    accessTokenExpiresAt: createTimestampColumn("access_token_expires_at"),
    refreshTokenExpiresAt: createTimestampColumn("refresh_token_expires_at"),
    scope: text(),
  },
  (table) => [index().on(table.userId)],
);

/** Single sign-ons in progress. */
export const verifications = pgTable(
  "login_states",
  {
    ...createEntityColumns(),
    identifier: text().notNull(),
    value: text().notNull(),
    expiresAt: createTimestampColumn("expires_at").notNull(),
  },
  (table) => [index().on(table.identifier)],
);

/** One-time links that set a password. One without a user creates the first admin. */
export const loginLinks = pgTable("login_links", {
  hash: text().primaryKey(),
  userId: createUserIdColumn(),
  expiresAt: createTimestampColumn("expires_at").notNull(),
});

export const loginAttempts = pgTable("login_tries", {
  subject: text().primaryKey(),
  count: integer().notNull(),
  expiresAt: createTimestampColumn("expires_at").notNull(),
});

export const auditLog = pgTable("audit_log", {
  id: integer().primaryKey().generatedAlwaysAsIdentity(),
  ts: createTimestampColumn("ts").notNull(),
  actor: text().notNull(),
  action: text().notNull(),
  details: jsonb().$type<Record<string, unknown>>().notNull(),
  object: text(),
  before: jsonb().$type<Record<string, unknown>>(),
  after: jsonb().$type<Record<string, unknown>>(),
});

export const instanceSecret = pgTable("instance_secret", {
  /** Always true, so that there is one row. */
  id: boolean().primaryKey().default(true),
  value: text().notNull(),
  /** Whether `value` is encrypted. Up to 0.2.0, that was optional. */
  sealed: boolean().notNull().default(false),
});

import { and, eq, lt } from "drizzle-orm";
import type { Database } from "#db/connect.ts";
import { auditLog, loginAttempts, loginLinks, sessions, verifications } from "#db/schema/access.ts";
import { DAY } from "#lib/util/index.ts";
import { FAILED_LOGIN_ACTION } from "./audit.ts";

/** Anyone can cause these entries, so they are the only ones that expire. */
const FAILED_LOGIN_RETENTION_MS = 90 * DAY;

export async function deleteExpiredLogins({ orm }: Database, now: number): Promise<void> {
  for (const table of [sessions, verifications, loginLinks, loginAttempts]) {
    await orm.delete(table).where(lt(table.expiresAt, new Date(now)));
  }
  const isExpired = lt(auditLog.ts, new Date(now - FAILED_LOGIN_RETENTION_MS));
  await orm.delete(auditLog).where(and(eq(auditLog.action, FAILED_LOGIN_ACTION), isExpired));
}

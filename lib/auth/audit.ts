import { desc, lt } from "drizzle-orm";
import type { Database } from "#db/connect.ts";
import { auditLog } from "#db/schema/access.ts";
import { type Logger, splitIntoBatches } from "#lib/util/index.ts";
import { describeFieldChanges } from "./describe-changes.ts";
import type { Principal } from "./principal.ts";
import type { AuditEntry } from "./schemas.ts";

/** Allowlist of non-numeric request fields. Any other string may be a credential, such as a webhook URL. */
const AUDITED_TEXT_FIELDS = new Set([
  ...["name", "email", "role", "scopes", "tenants"],
  ...["pool", "pools", "into", "provider", "model", "tenant", "alias"],
  ...["type", "severity", "window", "when", "channels", "comment"],
]);

export const COMMAND_LINE_ACTOR = "command line";
export const FAILED_LOGIN_ACTION = "Failed login";

export const formatActorName = ({ kind, name, keyId }: Principal) =>
  kind === "key" && keyId ? `key ${keyId} (${name})` : name;

/** Returns the fields of a request `body` that are safe to store in the audit log. */
export function pickAuditedFields(body: unknown): Record<string, unknown> {
  if (typeof body !== "object" || body === null) return {};
  const auditedEntries = Object.entries(body).filter(
    ([field, value]) => AUDITED_TEXT_FIELDS.has(field) || typeof value === "number" || typeof value === "boolean",
  );
  return Object.fromEntries(auditedEntries);
}

/** Fields that change without an edit, or with every edit. */
const VOLATILE_FIELDS = new Set(["created_at", "updated_at", "version", "health", "last_used_at", "last_login_at"]);
/** Bounds the size of one insert, which PostgreSQL limits to 65,535 parameters. */
const ENTRIES_PER_INSERT = 1000;

/** One changed object. `before` and `after` are stored whole, so they must not contain secrets. */
export interface AuditedChange {
  /** The result of `formatObjectName`. */
  object?: string;
  before?: object | null;
  after?: object | null;
  details?: Record<string, unknown>;
}

export const formatObjectName = (kind: string, name: unknown) => `${kind} "${String(name)}"`;

const omitVolatileFields = (object: object | null | undefined) =>
  object ? Object.fromEntries(Object.entries(object).filter(([field]) => !VOLATILE_FIELDS.has(field))) : null;

/** Never rejects, because the change is already committed: if an insert fails, its entries are logged instead. */
export async function recordAudit(
  { db, log }: { db: Database; log: Logger },
  entries: NewAuditEntry | NewAuditEntry[],
  now: number,
): Promise<void> {
  const rows = [entries].flat().map(({ before, after, details = {}, ...entry }) => ({
    ...entry,
    before: omitVolatileFields(before),
    after: omitVolatileFields(after),
    details,
    ts: new Date(now),
  }));
  for (const batch of splitIntoBatches(rows, ENTRIES_PER_INSERT)) {
    await db.orm
      .insert(auditLog)
      .values(batch)
      .catch((err) => log.error({ err, audit: batch }, "An audit entry could not be stored"));
  }
}

type NewAuditEntry = Pick<AuditEntry, "actor" | "action"> & AuditedChange;

/** Returns up to `page.limit` entries with an id below `page.before`, newest first. */
export async function listAuditEntries(
  { orm }: Database,
  page: { limit: number; before?: number },
): Promise<AuditEntry[]> {
  const rows = await orm
    .select()
    .from(auditLog)
    .where(page.before === undefined ? undefined : lt(auditLog.id, page.before))
    .orderBy(desc(auditLog.id))
    .limit(page.limit);
  return rows.map((row) => ({
    ...row,
    ts: row.ts.toISOString(),
    changes: describeFieldChanges(row.before, row.after),
  }));
}

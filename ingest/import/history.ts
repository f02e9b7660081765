import { and, desc, eq, isNotNull, like, type SQL, sql } from "drizzle-orm";
import type { Database } from "#db/connect.ts";
import { imports } from "#db/schema/sources.ts";
import type { ImportSummary } from "#lib/sources/index.ts";
import { formatIsoTime, UserError } from "#lib/util/index.ts";
import type { IngestService } from "../service.ts";

export type ImportRow = typeof imports.$inferSelect;
type Tenants = readonly string[] | null;

const MAX_LISTED_IMPORTS = 1000;

/** A tenant-scoped caller sees the imports by callers that were confined to some of its `tenants`. */
const isVisibleTo = (tenants: Tenants): SQL | undefined =>
  and(isNotNull(imports.id), tenants ? sql`${imports.tenants} <@ ${JSON.stringify(tenants)}::text::jsonb` : undefined);

const hasScope = (tenants: Tenants) =>
  sql`${imports.tenants} is not distinct from ${tenants && JSON.stringify(tenants.toSorted())}::text::jsonb`;

function toImportSummary(row: ImportRow): ImportSummary {
  const { id, name, at, state, format, options, accepted, duplicates, rejected, from, to } = row;
  const times = { created_at: formatIsoTime(at), from: formatIsoTime(from), to: formatIsoTime(to) };
  return { id: id ?? 0, name, key_id: row.senderId, state, format, options, accepted, duplicates, rejected, ...times };
}

export async function listImports({ orm }: Database, tenants: Tenants): Promise<ImportSummary[]> {
  const rows = await orm
    .select()
    .from(imports)
    .where(isVisibleTo(tenants))
    .orderBy(desc(imports.id))
    .limit(MAX_LISTED_IMPORTS);
  return rows.map(toImportSummary);
}

export async function getImport({ orm }: Database, id: string, tenants: Tenants): Promise<ImportSummary> {
  const condition = and(eq(imports.id, /^\d{1,16}$/.test(id) ? Number(id) : -1), isVisibleTo(tenants));
  const [row] = await orm.select().from(imports).where(condition);
  if (!row) throw new UserError("No import has this id.", "not_found", 404);
  return toImportSummary(row);
}

/** Returns the earlier imports of the file `fileIdentity` with the scope `tenants`, newest first. */
export const findImportsOfFile = ({ orm }: Database, fileIdentity: string, tenants: Tenants): Promise<ImportRow[]> =>
  orm
    .select()
    .from(imports)
    .where(and(like(imports.identity, `${fileIdentity.replaceAll("_", "\\_")}%`), hasScope(tenants)))
    .orderBy(desc(imports.at));

/** Returns the earlier imports with the scope `tenants` that stored anchors. */
export const findAnchoredImports = ({ orm }: Database, tenants: Tenants): Promise<ImportRow[]> =>
  orm
    .select()
    .from(imports)
    .where(and(isNotNull(imports.anchors), hasScope(tenants)))
    .orderBy(imports.at);

/** Removes an import and its effects on the records from `from` to `to`. After an interruption, a repeated call resumes. */
export async function removeImport(
  ingest: IngestService,
  id: number,
  range?: { from: number; to: number },
): Promise<void> {
  const { db, sink } = ingest.dependencies;
  const [row] = await db.orm.update(imports).set({ state: "removing" }).where(eq(imports.id, id)).returning();
  const storedRange = range ?? row;
  if (storedRange) await sink.removeImport(id, storedRange);
  await db.orm.delete(imports).where(eq(imports.id, id));
}

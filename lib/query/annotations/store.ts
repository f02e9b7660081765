import { and, desc, eq, gte, lt, type SQL, sql } from "drizzle-orm";
import { z } from "zod";
import type { Database } from "#db/connect.ts";
import { annotations } from "#db/schema/annotations.ts";
import { type Principal, restrictToTenants } from "#lib/auth/index.ts";
import { formatIsoTime, type TimeRange, UserError } from "#lib/util/index.ts";
import type { Annotation, AnnotationInput } from "./schemas.ts";

type Viewer = Pick<Principal, "tenants">;

const MAX_LISTED_ANNOTATIONS = 1000;

const serializeAnnotation = (
  { id, ts, text, filter, createdBy, versionKey }: typeof annotations.$inferSelect,
  viewer: Viewer,
): Annotation => ({
  id,
  ts: formatIsoTime(ts),
  text,
  filter,
  created_by: viewer.tenants ? "an operator" : createdBy,
  automatic: versionKey !== null,
});

/** Any text may name another tenant, so a tenant-scoped viewer sees only annotations restricted to its `tenants`. */
function matchVisible({ tenants }: Viewer): SQL | undefined {
  const tenantFilter = sql`(${annotations.filter} -> 'tenant')::jsonb`;
  const isOwn = sql`${tenantFilter} <@ ${JSON.stringify(tenants)}::jsonb and ${tenantFilter} <> '[]'`;
  return and(eq(annotations.deleted, false), tenants ? isOwn : undefined);
}

const matchId = (id: string) => (z.guid().safeParse(id).success ? eq(annotations.id, id) : sql`false`);

function serializeOrThrow([row]: (typeof annotations.$inferSelect)[], id: string, viewer: Viewer): Annotation {
  if (!row) throw new UserError(`There is no annotation ${JSON.stringify(id)}.`, "not_found", 404);
  return serializeAnnotation(row, viewer);
}

/** Lists the newest `MAX_LISTED_ANNOTATIONS` annotations in a range, newest first. */
export async function listAnnotations(
  { orm }: Database,
  { from, to }: Partial<TimeRange>,
  viewer: Viewer,
): Promise<Annotation[]> {
  const { ts } = annotations;
  const rows = await orm
    .select()
    .from(annotations)
    .where(
      and(
        matchVisible(viewer),
        from === undefined ? undefined : gte(ts, from),
        to === undefined ? undefined : lt(ts, to),
      ),
    )
    .orderBy(desc(ts), annotations.id)
    .limit(MAX_LISTED_ANNOTATIONS);
  return rows.map((row) => serializeAnnotation(row, viewer));
}

export const getAnnotation = async ({ orm }: Database, id: string, viewer: Viewer) =>
  serializeOrThrow(
    await orm
      .select()
      .from(annotations)
      .where(and(matchId(id), matchVisible(viewer))),
    id,
    viewer,
  );

/** Creates an annotation. That of a tenant-scoped `author` is restricted to those tenants. */
export async function createAnnotation(
  { orm }: Database,
  { text, ts, filter }: AnnotationInput,
  author: Pick<Principal, "name" | "tenants">,
  now: number,
) {
  const id = crypto.randomUUID();
  const row = { id, text, ts: ts ?? now, filter: restrictToTenants(author, filter), createdBy: author.name };
  return serializeOrThrow(await orm.insert(annotations).values(row).returning(), id, author);
}

/** Replaces an annotation. Without `ts` it keeps its time. */
export async function replaceAnnotation(
  { orm }: Database,
  id: string,
  { text, ts, filter }: AnnotationInput,
  viewer: Viewer,
) {
  const isTarget = and(matchId(id), matchVisible(viewer));
  return serializeOrThrow(
    await orm
      .update(annotations)
      .set({ text, filter, ts: ts ?? undefined })
      .where(isTarget)
      .returning(),
    id,
    viewer,
  );
}

export async function deleteAnnotation(db: Database, id: string, viewer: Viewer): Promise<void> {
  const { automatic } = await getAnnotation(db, id, viewer);
  if (automatic) await db.orm.update(annotations).set({ deleted: true }).where(matchId(id));
  else await db.orm.delete(annotations).where(matchId(id));
}

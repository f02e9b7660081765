import { eq } from "drizzle-orm";
import type { Database } from "#db/connect.ts";
import { savedViews } from "#db/schema/views.ts";
import { UserError } from "#lib/util/index.ts";
import type { NewView, SavedView } from "./schemas.ts";

const toSavedView = ({ savedBy, savedAt, ...view }: typeof savedViews.$inferSelect): SavedView => ({
  ...view,
  saved_by: savedBy,
  saved_at: savedAt.toISOString(),
});

export async function listViews({ orm }: Database): Promise<SavedView[]> {
  return (await orm.select().from(savedViews).orderBy(savedViews.name)).map(toSavedView);
}

/** Views are shared, so a duplicate name throws a 409 instead of overwriting the existing view. */
export async function saveView({ orm }: Database, view: NewView, savedBy: string, now: number): Promise<SavedView> {
  const [row] = await orm
    .insert(savedViews)
    .values({ ...view, savedBy, savedAt: new Date(now) })
    .onConflictDoNothing()
    .returning();
  if (!row) throw new UserError(`There is already a view called "${view.name}".`, "conflict", 409);
  return toSavedView(row);
}

export async function deleteView({ orm }: Database, id: number): Promise<void> {
  const deleted = await orm.delete(savedViews).where(eq(savedViews.id, id)).returning({ id: savedViews.id });
  if (deleted.length === 0) throw new UserError(`There is no view with id ${id}.`, "not_found", 404);
}

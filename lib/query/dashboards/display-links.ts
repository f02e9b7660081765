import { eq, sql } from "drizzle-orm";
import type { Executor } from "#db/connect.ts";
import { isUuid } from "#db/references.ts";
import { dashboards, displayLinks } from "#db/schema/dashboards.ts";
import { generateSecret, hashSecret } from "#lib/auth/index.ts";
import { UserError } from "#lib/util/index.ts";
import type { DisplayLink, NewDisplayLink, StoredDashboard } from "./schemas.ts";
import { getDashboard, serializeDashboard } from "./store.ts";

type DisplayLinkRow = typeof displayLinks.$inferSelect;

const serializeLink = ({ id, name, dashboardId, createdBy, createdAt }: DisplayLinkRow): DisplayLink => ({
  id,
  name,
  dashboard: dashboardId,
  created_by: createdBy,
  created_at: createdAt.toISOString(),
});

function serializeOrThrow([row]: DisplayLinkRow[], id: string): DisplayLink {
  if (!row) throw new UserError(`There is no display link ${JSON.stringify(id)}.`, "not_found", 404);
  return serializeLink(row);
}

const matchId = (id: string) => (isUuid(id) ? eq(displayLinks.id, id) : sql`false`);

export const listDisplayLinks = async (executor: Executor) =>
  (await executor.select().from(displayLinks).orderBy(displayLinks.createdAt)).map(serializeLink);

export const getDisplayLink = async (executor: Executor, id: string) =>
  serializeOrThrow(await executor.select().from(displayLinks).where(matchId(id)), id);

/** Only the hash of `token` is stored, so it cannot be read again. */
export async function createDisplayLink(
  executor: Executor,
  { name, dashboard }: NewDisplayLink,
  createdBy: string,
  now: number,
): Promise<DisplayLink & { token: string }> {
  const token = generateSecret();
  const { id: dashboardId } = await getDashboard(executor, dashboard);
  const row = { name, dashboardId, tokenHash: hashSecret(token), createdBy, createdAt: new Date(now) };
  return { ...serializeOrThrow(await executor.insert(displayLinks).values(row).returning(), name), token };
}

/** Renames a link or assigns it another dashboard. Its token is unchanged. */
export async function replaceDisplayLink(executor: Executor, id: string, link: NewDisplayLink): Promise<DisplayLink> {
  const row = { name: link.name, dashboardId: (await getDashboard(executor, link.dashboard)).id };
  return serializeOrThrow(await executor.update(displayLinks).set(row).where(matchId(id)).returning(), id);
}

export async function deleteDisplayLink(executor: Executor, id: string): Promise<void> {
  serializeOrThrow(await executor.delete(displayLinks).where(matchId(id)).returning(), id);
}

/** Returns the dashboard of the link with `token`. It is never cached, so revocation is immediate on every replica. */
export async function getDisplayedDashboard(executor: Executor, token: string): Promise<StoredDashboard> {
  const [row] = await executor
    .select()
    .from(displayLinks)
    .innerJoin(dashboards, eq(dashboards.id, displayLinks.dashboardId))
    .where(eq(displayLinks.tokenHash, hashSecret(token)));
  if (!row) throw new UserError("This display link is incomplete or has been revoked.", "unauthorized", 401);
  return serializeDashboard(row.dashboards);
}

import { eq } from "drizzle-orm";
import type { Executor } from "#db/connect.ts";
import { matchIdOrName } from "#db/references.ts";
import { dashboards } from "#db/schema/dashboards.ts";
import { isWithinTenants, type Principal } from "#lib/auth/index.ts";
import { UserError, validateInput } from "#lib/util/index.ts";
import { type DashboardSpec, dashboardSchema, type Panel, type StoredDashboard } from "./schemas.ts";

const UNIQUE_VIOLATION = "23505";

export const serializeDashboard = ({ id, spec }: typeof dashboards.$inferSelect): StoredDashboard => ({ id, ...spec });

function serializeOrThrow([row]: (typeof dashboards.$inferSelect)[], reference: string): StoredDashboard {
  if (!row) throw new UserError(`There is no dashboard ${JSON.stringify(reference)}.`, "not_found", 404);
  return serializeDashboard(row);
}

const selectDashboard = (executor: Executor, reference: string) =>
  executor.select().from(dashboards).where(matchIdOrName(dashboards, reference));

export const listDashboards = async (executor: Executor) =>
  (await executor.select().from(dashboards).orderBy(dashboards.name)).map(serializeDashboard);

/** `reference` is an id or a name. A tenant-scoped `viewer` finds only a dashboard whose filter is within its tenants. */
export async function getDashboard(
  executor: Executor,
  reference: string,
  viewer: Pick<Principal, "tenants"> = { tenants: null },
) {
  const rows = await selectDashboard(executor, reference);
  return serializeOrThrow(
    rows.filter(({ spec }) => isWithinTenants(viewer, spec.filter)),
    reference,
  );
}

/** Creates a dashboard, or replaces the one at `reference`, which keeps its id and its display links. */
export async function saveDashboard(
  executor: Executor,
  spec: DashboardSpec,
  reference?: string,
): Promise<StoredDashboard> {
  const row = { name: spec.name, spec };
  const statement =
    reference === undefined
      ? executor.insert(dashboards).values(row).returning()
      : executor.update(dashboards).set(row).where(matchIdOrName(dashboards, reference)).returning();
  const rows = await statement.catch((error) => {
    if (error.cause?.code !== UNIQUE_VIOLATION) throw error;
    throw new UserError(`name: there is already a dashboard named ${JSON.stringify(spec.name)}`, "conflict", 409);
  });
  return serializeOrThrow(rows, reference ?? spec.name);
}

export function appendPanels(executor: Executor, reference: string, panels: Panel[]): Promise<StoredDashboard> {
  return executor.transaction(async (tx) => {
    const { id, ...spec } = serializeOrThrow(await selectDashboard(tx, reference).for("update"), reference);
    return saveDashboard(tx, validateInput(dashboardSchema, { ...spec, panels: [...spec.panels, ...panels] }), id);
  });
}

/** Updates the panels that refer to an SLO by its previous name. Must run in a transaction. */
export async function renameSloInPanels(tx: Executor, previousName: string, name: string): Promise<void> {
  const refersToSlo = (panel: Panel) => panel.type === "slo" && panel.slo === previousName;
  for (const { id, spec } of await tx.select().from(dashboards).for("update")) {
    if (!spec.panels.some(refersToSlo)) continue;
    const panels = spec.panels.map((panel) => (refersToSlo(panel) ? { ...panel, slo: name } : panel));
    await tx
      .update(dashboards)
      .set({ spec: { ...spec, panels } })
      .where(eq(dashboards.id, id));
  }
}

/** Also revokes the dashboard's display links. */
export async function deleteDashboard(executor: Executor, reference: string): Promise<void> {
  serializeOrThrow(
    await executor.delete(dashboards).where(matchIdOrName(dashboards, reference)).returning(),
    reference,
  );
}

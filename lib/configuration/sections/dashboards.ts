import { eq } from "drizzle-orm";
import { savedViews } from "#db/schema/views.ts";
import { getSlo, listSlos } from "#lib/alerts/index.ts";
import {
  type DashboardSpec,
  dashboardSchema,
  deleteDashboard,
  listDashboards,
  type NewView,
  newViewSchema,
  saveDashboard,
} from "#lib/query/index.ts";
import { defineSection } from "./section.ts";

export const DASHBOARDS_SECTION = defineSection<DashboardSpec>({
  type: "dashboard",
  schema: dashboardSchema,
  keyFields: ["name"],
  /** Refers to SLOs by name, because ids differ between installations. */
  async listEntries({ tx }) {
    const sloNames = new Map((await listSlos(tx)).map(({ id, name }) => [id, name]));
    return (await listDashboards(tx)).map(({ id, ...dashboard }) => ({
      ...dashboard,
      panels: dashboard.panels.map((panel) =>
        panel.type === "slo" ? { ...panel, slo: sloNames.get(panel.slo) ?? panel.slo } : panel,
      ),
    }));
  },
  async resolveEntry({ tx }, dashboard) {
    const panels: DashboardSpec["panels"] = [];
    for (const panel of dashboard.panels)
      panels.push(panel.type === "slo" ? { ...panel, slo: (await getSlo(tx, panel.slo)).name } : panel);
    return { ...dashboard, panels };
  },
  saveEntry: ({ tx }, dashboard, stored) => saveDashboard(tx, dashboardSchema.parse(dashboard), stored?.name),
  deleteEntry: ({ tx }, { name }) => deleteDashboard(tx, name),
});

export const VIEWS_SECTION = defineSection<NewView>({
  type: "view",
  schema: newViewSchema,
  keyFields: ["name"],
  listEntries: async ({ tx }) =>
    tx.select({ name: savedViews.name, search: savedViews.search }).from(savedViews).orderBy(savedViews.name),
  async saveEntry({ tx, actor, now }, view) {
    const row = { ...view, savedBy: actor, savedAt: new Date(now) };
    await tx.insert(savedViews).values(row).onConflictDoUpdate({ target: savedViews.name, set: row });
  },
  deleteEntry: async ({ tx }, { name }) => tx.delete(savedViews).where(eq(savedViews.name, name)),
});

import { z } from "zod";
import { getSlo, listSlos } from "#lib/alerts/index.ts";
import type { PanelData, PanelScope } from "#lib/analysis/index.ts";
import { isWithinTenants, type Principal, restrictToTenants } from "#lib/auth/index.ts";
import { timeSchema, timezoneSchema, wholeMinutesSchema } from "#lib/model/index.ts";
import {
  appendPanels,
  dashboardSchema,
  deleteDashboard,
  getDashboard,
  listDashboards,
  type Panel,
  panelSchema,
  type StoredDashboard,
  saveDashboard,
  sharedFilterSchema,
} from "#lib/query/index.ts";
import { defineRoute, type RequestContext } from "../route.ts";
import { addVersion, VERSION_SHAPE } from "../versions.ts";

const dashboardResponseSchema = dashboardSchema.extend({ id: z.string(), ...VERSION_SHAPE });

export const panelDataSchema = z
  .looseObject({ type: z.enum(["timeseries", "stat", "table", "headroom", "slo"]) })
  .describe("Also has the fields of a query response, `pools`, or the fields of an SLO status") as z.ZodType<{
  type: PanelData["type"];
}>;

/** Omits the panels that name a tenant or an SLO that a tenant-scoped caller may not see. */
async function omitHiddenPanels(
  { services, principal }: Pick<RequestContext, "services" | "principal">,
  dashboard: StoredDashboard,
) {
  if (!principal.tenants) return addVersion(dashboard);
  const sloReferences = (await listSlos(services.db.orm, principal)).flatMap(({ id, name }) => [id, name]);
  const isVisible = (panel: Panel) =>
    isWithinTenants(principal, { ...dashboard.filter, ...panel.filter }) &&
    (panel.type !== "slo" || sloReferences.includes(panel.slo));
  return addVersion({ ...dashboard, panels: dashboard.panels.filter(isVisible) });
}

const readDashboard = async (context: RequestContext<":id">) =>
  omitHiddenPanels(context, await getDashboard(context.services.db.orm, context.params.id, context.principal));

/** Computes a panel within the limits of any other read. An SLO must be visible to `viewer`. */
export async function computePanel(
  context: RequestContext,
  panel: Panel,
  scope: PanelScope,
  viewer?: Principal,
): Promise<PanelData> {
  const { services, now } = context;
  const resolved =
    panel.type === "slo" ? { ...panel, objective: await getSlo(services.db.orm, panel.slo, viewer) } : panel;
  return services.reads.runInlineOrInWorker(context, "readPanelData", resolved, scope, now);
}

export const dashboardRoutes = [
  defineRoute({
    method: "GET",
    path: "/api/v1/dashboards",
    summary: "List dashboards; for a tenant-scoped caller, those whose filter names only its tenants",
    access: "read",
    tenantScoped: true,
    responseSchema: z.object({ dashboards: z.array(dashboardResponseSchema) }),
    async handler(context) {
      const dashboards = (await listDashboards(context.services.db.orm)).filter(({ filter }) =>
        isWithinTenants(context.principal, filter),
      );
      return { dashboards: await Promise.all(dashboards.map((dashboard) => omitHiddenPanels(context, dashboard))) };
    },
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/dashboards",
    summary: "Create a dashboard",
    access: "edit",
    status: 201,
    body: dashboardSchema,
    responseSchema: dashboardResponseSchema,
    handler: ({ services, body }) => saveDashboard(services.db.orm, body).then(addVersion),
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/dashboards/panel-data",
    summary: "Compute a panel over a range",
    access: "read",
    tenantScoped: true,
    body: z.strictObject({
      panel: panelSchema,
      from: timeSchema,
      to: timeSchema,
      step: wholeMinutesSchema,
      timezone: timezoneSchema.default("UTC"),
      filter: sharedFilterSchema.default({}),
    }),
    responseSchema: panelDataSchema,
    handler(context) {
      const { panel, ...scope } = context.body;
      const filter = restrictToTenants(context.principal, scope.filter);
      return computePanel(context, panel, { ...scope, filter }, context.principal);
    },
  }),
  defineRoute({
    method: "GET",
    path: "/api/v1/dashboards/:id",
    summary: "Read a dashboard, by id or name",
    access: "read",
    tenantScoped: true,
    responseSchema: dashboardResponseSchema,
    handler: readDashboard,
  }),
  defineRoute({
    method: "PUT",
    path: "/api/v1/dashboards/:id",
    summary: "Replace a dashboard",
    access: "edit",
    body: dashboardSchema,
    responseSchema: dashboardResponseSchema,
    readCurrent: readDashboard,
    handler: ({ services, params, body }) => saveDashboard(services.db.orm, body, params.id).then(addVersion),
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/dashboards/:id/panels",
    summary: "Add panels to a dashboard",
    access: "edit",
    body: z.strictObject({ panels: z.array(panelSchema).min(1) }),
    responseSchema: dashboardResponseSchema,
    readCurrent: readDashboard,
    handler: ({ services, params, body }) => appendPanels(services.db.orm, params.id, body.panels).then(addVersion),
  }),
  defineRoute({
    method: "DELETE",
    path: "/api/v1/dashboards/:id",
    summary: "Delete a dashboard and revoke its display links",
    access: "edit",
    handler: ({ services, params }) => deleteDashboard(services.db.orm, params.id),
  }),
];

import { z } from "zod";
import {
  createDisplayLink,
  deleteDisplayLink,
  displayLinkSchema,
  getDisplayedDashboard,
  getDisplayLink,
  listDisplayLinks,
  newDisplayLinkSchema,
  replaceDisplayLink,
  resolveRelativeRange,
} from "#lib/query/index.ts";
import { formatIsoTime, UserError } from "#lib/util/index.ts";
import { getBaseUrl } from "../config.ts";
import { defineRoute } from "../route.ts";
import type { Services } from "../services.ts";
import { computePanel, panelDataSchema } from "./dashboards.ts";

const tokenSchema = z.string().max(200).describe("The part of the display link after `#`");

async function loadDisplay({ db, settings }: Services, token: string) {
  const dashboard = await getDisplayedDashboard(db.orm, token);
  return { ...dashboard, timezone: dashboard.timezone ?? (await settings.getSnapshot()).timezone };
}

export const displayLinkRoutes = [
  defineRoute({
    method: "GET",
    path: "/api/v1/display-links",
    summary: "List display links",
    access: "edit",
    responseSchema: z.object({ display_links: z.array(displayLinkSchema) }),
    handler: async ({ services }) => ({ display_links: await listDisplayLinks(services.db.orm) }),
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/display-links",
    summary: "Create a link that shows one dashboard without a login",
    access: "edit",
    status: 201,
    body: newDisplayLinkSchema,
    responseSchema: displayLinkSchema.extend({ token: tokenSchema, url: z.string().describe("Returned only once") }),
    async handler({ services, body, principal, now }) {
      const link = await createDisplayLink(services.db.orm, body, principal.name, now);
      // Browsers do not send the fragment, so the token stays out of access logs.
      return { ...link, url: `${getBaseUrl(services.config)}/display#${link.token}` };
    },
  }),
  defineRoute({
    method: "GET",
    path: "/api/v1/display-links/:id",
    summary: "Read a display link",
    access: "edit",
    responseSchema: displayLinkSchema,
    handler: ({ services, params }) => getDisplayLink(services.db.orm, params.id),
  }),
  defineRoute({
    method: "PUT",
    path: "/api/v1/display-links/:id",
    summary: "Rename a display link or change its dashboard",
    access: "edit",
    body: newDisplayLinkSchema,
    responseSchema: displayLinkSchema,
    handler: ({ services, params, body }) => replaceDisplayLink(services.db.orm, params.id, body),
  }),
  defineRoute({
    method: "DELETE",
    path: "/api/v1/display-links/:id",
    summary: "Revoke a display link",
    access: "edit",
    handler: ({ services, params }) => deleteDisplayLink(services.db.orm, params.id),
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/display",
    summary: "Read the name, range and panel layout of a display link's dashboard",
    access: "open",
    body: z.strictObject({ token: tokenSchema }),
    responseSchema: z.object({
      name: z.string(),
      range: z.string(),
      timezone: z.string(),
      panels: z.array(z.looseObject({ type: z.string(), title: z.string() })),
    }),
    async handler({ services, body }) {
      const { name, range, timezone, panels } = await loadDisplay(services, body.token);
      // Filters are omitted, because an exclusion names traffic that the dashboard does not show.
      return { name, range, timezone, panels: panels.map(({ type, title, layout }) => ({ type, title, layout })) };
    },
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/display/panel-data",
    summary: "Compute one panel of a display link's dashboard, with the saved range and filter",
    access: "open",
    body: z.strictObject({ token: tokenSchema, index: z.int().min(0) }),
    responseSchema: panelDataSchema,
    async handler(context) {
      const { services, body, now } = context;
      const { range, timezone, filter, panels } = await loadDisplay(services, body.token);
      const panel = panels[body.index];
      if (!panel) throw new UserError(`The dashboard has no panel at index ${body.index}.`, "not_found", 404);
      const { from, to, step } = resolveRelativeRange(range, now, timezone);
      return computePanel(context, panel, { from: formatIsoTime(from), to: formatIsoTime(to), step, timezone, filter });
    },
  }),
];

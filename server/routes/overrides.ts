import { z } from "zod";
import { formatActorName } from "#lib/auth/index.ts";
import { timeSchema } from "#lib/model/index.ts";
import {
  createOverride,
  endOverride,
  getOverride,
  listOverrides,
  overrideInputSchema,
  overrideSchema,
  replaceOverride,
  restrictOverrides,
} from "#lib/quota/index.ts";
import { defineRoute } from "../route.ts";
import { addVersion, VERSION_SHAPE } from "../versions.ts";

const responseSchema = overrideSchema.extend(VERSION_SHAPE);

export const overrideRoutes = [
  defineRoute({
    method: "GET",
    path: "/api/v1/overrides",
    summary: "List the active overrides, or those that were active between from and to",
    access: "read",
    tenantScoped: true,
    query: z.strictObject({ from: timeSchema.optional(), to: timeSchema.optional() }),
    responseSchema: z.object({ overrides: z.array(responseSchema) }),
    async handler({ services, principal, query: { from, to }, now }) {
      const overrides = await listOverrides(
        services.db,
        from ? Date.parse(from) : now,
        to ? Date.parse(to) : undefined,
      );
      return { overrides: restrictOverrides(overrides, principal.tenants).map((override) => addVersion(override)) };
    },
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/overrides",
    summary: "Cap or pause a tenant or workload",
    access: "edit",
    status: 201,
    body: overrideInputSchema,
    responseSchema,
    handler: ({ services, principal, body, now }) =>
      createOverride(services.db, body, formatActorName(principal), now).then(addVersion),
  }),
  defineRoute({
    method: "GET",
    path: "/api/v1/overrides/:id",
    summary: "Get an active override",
    access: "read",
    responseSchema,
    handler: ({ services, params, now }) => getOverride(services.db, params.id, now).then(addVersion),
  }),
  defineRoute({
    method: "PUT",
    path: "/api/v1/overrides/:id",
    summary: "Replace an override",
    access: "edit",
    body: overrideInputSchema,
    responseSchema,
    readCurrent: ({ services, params, now }) => getOverride(services.db, params.id, now).then(addVersion),
    handler: ({ services, params, body, now }) => replaceOverride(services.db, params.id, body, now).then(addVersion),
  }),
  defineRoute({
    method: "DELETE",
    path: "/api/v1/overrides/:id",
    summary: "End an override",
    access: "edit",
    handler: ({ services, params, now }) => endOverride(services.db, params.id, now),
  }),
];

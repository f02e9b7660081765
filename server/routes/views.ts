import { z } from "zod";
import { deleteView, listViews, newViewSchema, savedViewSchema, saveView } from "#lib/query/index.ts";
import { validateInput } from "#lib/util/index.ts";
import { defineRoute } from "../route.ts";

const viewParams = z.object({ id: z.coerce.number().pipe(z.int32()) });

export const viewRoutes = [
  defineRoute({
    method: "GET",
    path: "/api/v1/views",
    summary: "List the saved views of the Explore page",
    access: "read",
    // A view's name or filter may name any tenant, so a tenant-scoped caller gets none.
    tenantScoped: true,
    responseSchema: z.object({ views: z.array(savedViewSchema) }),
    handler: async ({ services, principal }) => ({ views: principal.tenants ? [] : await listViews(services.db) }),
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/views",
    summary: "Save a view for everyone",
    access: "edit",
    status: 201,
    body: newViewSchema,
    responseSchema: savedViewSchema,
    handler: ({ services, body, principal, now }) => saveView(services.db, body, principal.name, now),
  }),
  defineRoute({
    method: "DELETE",
    path: "/api/v1/views/:id",
    summary: "Delete a saved view",
    access: "edit",
    handler: ({ services, params }) => deleteView(services.db, validateInput(viewParams, params).id),
  }),
];

import { desc } from "drizzle-orm";
import { overflows } from "#db/schema/records.ts";
import { searchVisibleAttempts } from "#lib/query/index.ts";
import { searchSchema } from "#lib/storage/index.ts";
import { defineRoute } from "../route.ts";

export const recordRoutes = [
  defineRoute({
    method: "GET",
    path: "/api/v1/records",
    summary: "List the newest attempts, or look up a provider request id, request id or task id",
    access: "read",
    tenantScoped: true,
    query: searchSchema.omit({ filter: true }),
    handler: ({ services, principal, query, now }) =>
      searchVisibleAttempts(principal, services.store, { ...query, filter: {} }, now),
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/records",
    summary: "Search attempts by label, outcome and time",
    access: "read",
    tenantScoped: true,
    body: searchSchema,
    handler: ({ services, principal, body, now }) => searchVisibleAttempts(principal, services.store, body, now),
  }),
  defineRoute({
    method: "GET",
    path: "/api/v1/overflows",
    summary: "List the senders whose labels had too many values this week",
    access: "read",
    handler: async ({ services }) => ({
      overflows: await services.db.orm.select().from(overflows).orderBy(desc(overflows.records)),
    }),
  }),
];

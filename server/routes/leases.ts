import { z } from "zod";
import { deleteLease, leaseReportSchema, leaseRequestSchema, leaseResponseSchema } from "#lib/quota/index.ts";
import { validateInput } from "#lib/util/index.ts";
import { defineRoute } from "../route.ts";

const leaseParamsSchema = z.object({
  id: z.string().regex(/^[\w-]{1,64}$/, "expected up to 64 letters, digits, - or _"),
});

export const leaseRoutes = [
  defineRoute({
    method: "GET",
    path: "/api/v1/leases",
    summary: "List each pool's governors, with their demand, share and backlog",
    access: "read",
    query: z.strictObject({ pool: z.string().min(1).optional() }),
    responseSchema: z.object({ leases: z.array(leaseReportSchema) }),
    handler: async ({ services, query }) => ({ leases: await services.leases.listLeases(query.pool) }),
  }),
  defineRoute({
    method: "PUT",
    path: "/api/v1/leases/:id",
    summary: "Create or renew a governor's lease, and get its shares and the active overrides",
    access: "ingest",
    tenantScoped: true,
    body: leaseRequestSchema,
    responseSchema: leaseResponseSchema,
    handler({ services, principal: { keyId, tenants }, params, body }) {
      const governorId = validateInput(leaseParamsSchema, params).id;
      return services.leases.renewLease({ keyId, governorId, tenants, request: body });
    },
  }),
  defineRoute({
    method: "DELETE",
    path: "/api/v1/leases/:id",
    summary: "Release a lease of the calling key",
    access: "ingest",
    tenantScoped: true,
    handler: ({ services, principal, params }) =>
      deleteLease(services.db.sql, principal.keyId, validateInput(leaseParamsSchema, params).id),
  }),
];

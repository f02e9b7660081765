import { z } from "zod";
import { auditEntrySchema, listAuditEntries } from "#lib/auth/index.ts";
import { defineRoute } from "../route.ts";

export const auditRoutes = [
  defineRoute({
    method: "GET",
    path: "/api/v1/audit",
    summary: "List changes and logins, newest first",
    access: "admin",
    query: z.object({
      limit: z.coerce.number().int().min(1).max(1000).default(100),
      before: z.coerce.number().pipe(z.int32()).optional().describe("An entry's id"),
    }),
    responseSchema: z.object({ entries: z.array(auditEntrySchema) }),
    handler: async ({ services, query }) => ({ entries: await listAuditEntries(services.db, query) }),
  }),
];

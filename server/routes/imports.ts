import { z } from "zod";
import { getImport, listImports, removeImport } from "#ingest/import/history.ts";
import { importOptionsSchema } from "#ingest/import/options.ts";
import { previewImport } from "#ingest/import/preview.ts";
import { formatActorName, formatObjectName, recordAudit } from "#lib/auth/index.ts";
import { importPreviewSchema, importSummarySchema } from "#lib/sources/index.ts";
import { formatIsoTime, MINUTE, UserError, validateInput } from "#lib/util/index.ts";
import { readQuery, sendJson } from "../http.ts";
import { defineRawRoute, defineRoute } from "../route.ts";

export const importRoutes = [
  defineRawRoute({
    method: "POST",
    path: "/api/v1/import/preview",
    summary: "Show how a file would be imported, without storing it",
    access: "ingest",
    tenantScoped: true,
    query: importOptionsSchema,
    bodyTypes: ["application/octet-stream"],
    responseSchema: importPreviewSchema,
    async handler({ services: { ingest }, principal: { keyId, tenants }, now, request, response }) {
      const options = validateInput(importOptionsSchema, readQuery(request));
      const preview = await ingest.bodyReader.readBody(request, (chunks) =>
        previewImport(ingest, () => chunks, options, { keyId, tenants, now }),
      );
      sendJson(response, 200, preview);
    },
  }),
  defineRoute({
    method: "GET",
    path: "/api/v1/imports",
    summary: "List the imports within raw retention, newest first",
    access: "read",
    tenantScoped: true,
    responseSchema: z.object({ imports: z.array(importSummarySchema) }),
    handler: async ({ services, principal }) => ({ imports: await listImports(services.db, principal.tenants) }),
  }),
  defineRoute({
    method: "GET",
    path: "/api/v1/imports/:id",
    summary: "Get an import",
    access: "read",
    responseSchema: importSummarySchema,
    handler: ({ services, principal, params }) => getImport(services.db, params.id, principal.tenants),
  }),
  defineRoute({
    method: "DELETE",
    path: "/api/v1/imports/:id",
    summary: "Remove an import with all its effects, as an editor or with the key that sent it",
    access: "ingest",
    tenantScoped: true,
    query: z.strictObject({
      partial: z.stringbool().default(false).describe("Remove the rest of an import that is partly past raw retention"),
    }),
    async handler({ services, principal, params, query, now }) {
      const before = await getImport(services.db, params.id, principal.tenants);
      const { id, name, key_id, from } = before;
      if (!principal.permissions.includes("edit") && principal.keyId !== key_id)
        throw new UserError("Only an editor or the key that sent an import can remove it.", "forbidden", 403);
      const retentionCutoff = services.store.cutoffs.retentionCutoff * MINUTE;
      if (Date.parse(from) < retentionCutoff && !query.partial) {
        const cause = `Its records before ${formatIsoTime(retentionCutoff)} are past raw retention, so they cannot be removed.`;
        throw new UserError(`${cause} To remove the rest, add ?partial=true.`, "conflict", 409);
      }
      await removeImport(services.ingest, id);
      await recordAudit(
        services,
        {
          actor: formatActorName(principal),
          action: "Remove an import",
          object: formatObjectName("import", name ?? id),
          before,
        },
        now,
      );
    },
  }),
];

import { z } from "zod";
import { formatActorName } from "#lib/auth/index.ts";
import {
  applyConfiguration,
  applyRequestSchema,
  applyResultSchema,
  buildConfigurationJsonSchema,
  exportConfiguration,
  listManagedEntries,
  MAX_CONFIGURATION_BYTES,
  managedEntrySchema,
  toAuditedConfigurationChange,
} from "#lib/configuration/index.ts";
import { defineRoute } from "../route.ts";
import { runSerializedEdit } from "../versions.ts";

export const configurationRoutes = [
  defineRoute({
    method: "GET",
    path: "/api/v1/configuration",
    summary: "Export the configuration, without secrets",
    access: "read",
    responseSchema: z.record(z.string(), z.unknown()).describe("The `configuration` of a file to apply"),
    handler: ({ services }) => exportConfiguration(services),
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/configuration/apply",
    summary: "Apply configuration files",
    access: "edit",
    body: applyRequestSchema,
    maxBodyBytes: MAX_CONFIGURATION_BYTES,
    responseSchema: applyResultSchema,
    async handler({ services, principal, body, now, recordChanges }) {
      const caller = { actor: formatActorName(principal), isAdmin: principal.permissions.includes("admin"), now };
      const result = await runSerializedEdit(services, () => applyConfiguration(services, body, caller));
      recordChanges(body.dry_run ? [] : result.changes.map(toAuditedConfigurationChange));
      return result;
    },
  }),
  defineRoute({
    method: "GET",
    path: "/api/v1/configuration/schema",
    summary: "Get the JSON Schema of a configuration file",
    access: "read",
    responseSchema: z.record(z.string(), z.unknown()),
    handler: () => buildConfigurationJsonSchema(),
  }),
  defineRoute({
    method: "GET",
    path: "/api/v1/configuration/managed",
    summary: "List the entries that a file manages; none for a tenant-scoped caller",
    access: "read",
    tenantScoped: true,
    responseSchema: z.object({ managed: z.array(managedEntrySchema) }),
    handler: async ({ services, principal }) => ({
      managed: principal.tenants ? [] : await listManagedEntries(services.db.orm),
    }),
  }),
];

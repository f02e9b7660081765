import { z } from "zod";
import { formatObjectName } from "#lib/auth/index.ts";
import {
  deleteTenant,
  findTenant,
  getTenant,
  labelListSchema,
  listAttributeNames,
  listCustomDimensions,
  listTenants,
  mergeTenantAttributes,
  parseTenantUpload,
  replaceTenant,
  tenantChangeSchema,
  tenantListQuerySchema,
  tenantNameSchema,
  tenantReplacementSchema,
  tenantSchema,
} from "#lib/query/index.ts";
import { validateInput } from "#lib/util/index.ts";
import { readQuery, sendJson } from "../http.ts";
import { defineRawRoute, defineRoute } from "../route.ts";
import { addVersion, VERSION_SHAPE } from "../versions.ts";

const MAX_AUDITED_TENANTS = 100;

const versionedTenantSchema = tenantSchema.extend(VERSION_SHAPE);
const uploadQuerySchema = z.strictObject({ encoding: z.string().max(40).default("utf-8") });
const readTenantName = ({ id }: { id: string }) => validateInput(tenantNameSchema, id);

export const tenantRoutes = [
  defineRoute({
    method: "GET",
    path: "/api/v1/labels",
    summary: "List the custom labels and tenant attributes in use",
    access: "read",
    tenantScoped: true,
    responseSchema: labelListSchema,
    handler(context) {
      const { services, principal, now } = context;
      // A tenant-scoped caller's list is computed from the rollups.
      return principal.tenants
        ? services.reads.runInWorker(context, "listCustomDimensions", principal.tenants, now)
        : listCustomDimensions(services.store, null, now);
    },
  }),
  defineRoute({
    method: "GET",
    path: "/api/v1/tenants",
    summary: "List the tenants that have attributes",
    access: "read",
    tenantScoped: true,
    query: tenantListQuerySchema,
    responseSchema: z.object({ tenants: z.array(tenantSchema), next: z.string().nullable() }),
    handler: ({ services, principal, query }) => listTenants(services.db.sql, principal.tenants, query),
  }),
  defineRawRoute({
    method: "POST",
    path: "/api/v1/tenants",
    summary: "Set tenant attributes: one object, an array, or CSV with a tenant column",
    access: "edit",
    status: 201,
    query: uploadQuerySchema,
    body: z.union([tenantChangeSchema, z.array(tenantChangeSchema)]),
    bodyTypes: ["application/json", "text/csv"],
    responseSchema: z.union([versionedTenantSchema, z.object({ tenants: z.array(tenantSchema) })]),
    async handler({ services: { db, ingest }, request, response, now, recordChanges }) {
      const { encoding } = validateInput(uploadQuerySchema, readQuery(request));
      const listKnownNames = async () => (await listAttributeNames(db.sql, null)).map(({ name }) => name);
      const upload = await ingest.bodyReader.readBody(request, async (chunks) =>
        parseTenantUpload(Buffer.concat(chunks), encoding, listKnownNames),
      );
      const changes = [upload].flat();
      const before = Array.isArray(upload) ? undefined : await findTenant(db.sql, null, upload.tenant);
      const tenants = await mergeTenantAttributes(db.sql, changes, now);
      const [after] = tenants;
      const isSingle = !Array.isArray(upload) && after;
      const details = { count: tenants.length, changes: changes.slice(0, MAX_AUDITED_TENANTS) };
      recordChanges([
        isSingle
          ? { object: formatObjectName("tenant", after.tenant), before, after, details: upload }
          : { object: "tenants", details },
      ]);
      sendJson(response, 201, isSingle ? addVersion(after) : { tenants });
    },
  }),
  defineRoute({
    method: "GET",
    path: "/api/v1/tenants/:id",
    summary: "Read a tenant's attributes",
    access: "read",
    tenantScoped: true,
    responseSchema: versionedTenantSchema,
    handler: ({ services, principal, params }) =>
      getTenant(services.db.sql, principal.tenants, readTenantName(params)).then(addVersion),
  }),
  defineRoute({
    method: "PUT",
    path: "/api/v1/tenants/:id",
    summary: "Replace a tenant's attributes",
    access: "edit",
    body: tenantReplacementSchema,
    responseSchema: versionedTenantSchema,
    readCurrent: ({ services, params }) =>
      findTenant(services.db.sql, null, readTenantName(params)).then((tenant) => tenant && addVersion(tenant)),
    handler: ({ services, params, body, now }) =>
      replaceTenant(services.db.sql, readTenantName(params), body.attributes, now).then(addVersion),
  }),
  defineRoute({
    method: "DELETE",
    path: "/api/v1/tenants/:id",
    summary: "Delete a tenant's attributes",
    access: "edit",
    handler: ({ services, params }) => deleteTenant(services.db.sql, readTenantName(params)),
  }),
];

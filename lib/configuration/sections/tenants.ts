import { eq, sql } from "drizzle-orm";
import { z } from "zod";
import { tenants, tenantsVersion } from "#db/schema/labels.ts";
import { customLabelsSchema } from "#lib/model/index.ts";
import { tenantNameSchema } from "#lib/query/index.ts";
import { defineSection, type WriteContext } from "./section.ts";

const schema = z.strictObject({ tenant: tenantNameSchema, attributes: customLabelsSchema });

const versionedContexts = new WeakSet<WriteContext>();

/** Invalidates the replicas' caches, once per apply. The row lock also serializes changes to tenants. */
async function incrementTenantsVersion(context: WriteContext): Promise<void> {
  if (versionedContexts.has(context)) return;
  versionedContexts.add(context);
  await context.tx
    .insert(tenantsVersion)
    .values({ version: 1 })
    .onConflictDoUpdate({ target: tenantsVersion.id, set: { version: sql`${tenantsVersion.version} + 1` } });
}

export const TENANTS_SECTION = defineSection<z.output<typeof schema>>({
  type: "tenant",
  schema,
  keyFields: ["tenant"],
  listEntries: async ({ tx }) =>
    tx.select({ tenant: tenants.tenant, attributes: tenants.attributes }).from(tenants).orderBy(tenants.tenant),
  async saveEntry(context, entry) {
    await incrementTenantsVersion(context);
    const row = { ...entry, updated_at: new Date(context.now) };
    await context.tx.insert(tenants).values(row).onConflictDoUpdate({ target: tenants.tenant, set: row });
  },
  async deleteEntry(context, { tenant }) {
    await incrementTenantsVersion(context);
    await context.tx.delete(tenants).where(eq(tenants.tenant, tenant));
  },
});

import { z } from "zod";
import { createLabelRecordSchema, customLabelsSchema, labelValueSchema } from "#lib/model/index.ts";

export const tenantNameSchema = labelValueSchema;

export const tenantChangeSchema = z.strictObject({
  tenant: tenantNameSchema,
  attributes: createLabelRecordSchema(labelValueSchema.nullable()).describe(
    "Merged into the tenant's attributes; null removes one",
  ),
});

export const tenantReplacementSchema = z.object({ attributes: customLabelsSchema });

export const tenantSchema = z.object({
  id: z.string().describe("Equal to `tenant`"),
  tenant: z.string(),
  attributes: z.record(z.string(), z.string()),
  updated_at: z.iso.datetime(),
});

export const tenantListQuerySchema = z.strictObject({
  tenant: tenantNameSchema.optional(),
  q: tenantNameSchema.optional().describe("Text that the tenant's name or one of its attribute values contains"),
  after: tenantNameSchema.optional().describe("The `next` value of an earlier response"),
  limit: z.coerce.number().int().min(1).max(10_000).default(1000),
});

export type TenantChange = z.output<typeof tenantChangeSchema>;
export type Tenant = z.output<typeof tenantSchema>;
export type TenantListQuery = z.output<typeof tenantListQuerySchema>;

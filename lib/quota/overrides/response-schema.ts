import { z } from "zod";
import { timeSchema } from "#lib/model/index.ts";

const labelValuesSchema = z.array(z.string().nullable()).optional();

export const storedEffectSchema = z.object({
  id: z.string(),
  filter: z.object({ tenant: labelValuesSchema, workload: labelValuesSchema, pool: z.array(z.string()).optional() }),
  paused: z.boolean(),
  rpm: z.number().nullable(),
  tpm: z.number().nullable(),
  max_share: z.number().nullable(),
});

export const overrideSchema = storedEffectSchema.extend({
  reason: z.string().nullable().describe("null for a tenant-scoped caller"),
  created_by: z.string().nullable().describe("null for a tenant-scoped caller"),
  created_at: timeSchema,
  expires_at: timeSchema,
});
export type Override = z.output<typeof overrideSchema>;

import { z } from "zod";
import { MAX_LABEL_LENGTH } from "#lib/model/index.ts";
import { SETTING_DEFINITIONS } from "#lib/settings/pure.ts";
import { CAP_UNITS } from "../overrides/match.ts";
import { storedEffectSchema } from "../overrides/response-schema.ts";
import { QUOTA_KINDS } from "./amounts.ts";
import { LEASE_SIZE_LIMITS } from "./size-limits.ts";

const MAX_AMOUNT = 1e18;

const amountSchema = z.number().min(0).max(MAX_AMOUNT);
const createAmountsSchema = (value: z.ZodNumber) => z.partialRecord(z.enum(QUOTA_KINDS), value).default({});
const amountsSchema = createAmountsSchema(amountSchema);
const limitsSchema = createAmountsSchema(z.number().min(1).max(MAX_AMOUNT));
const labelSchema = z.string().max(MAX_LABEL_LENGTH).nullable().default(null);
const poolNameSchema = z
  .string()
  .min(1)
  .max(5 * MAX_LABEL_LENGTH);
const countSchema = amountSchema.default(0);

const flowSchema = z.object({
  tenant: labelSchema,
  priority: z.number().default(0),
  weight: z.number().positive().default(1),
  demand: amountsSchema.describe("The arrival rate or, if higher, the rate that would clear the backlog in 2 s"),
  steady_demand: z
    .partialRecord(z.enum(QUOTA_KINDS), amountSchema)
    .optional()
    .describe("The same over a minute. Default: demand"),
});

const feedbackSchema = z.object({
  responses: countSchema,
  low_remaining: countSchema.describe("Responses whose headers showed the limit to be nearly exhausted"),
  throttled: z.object({ rpm: countSchema, tpm: countSchema, unknown: countSchema }).prefault({}),
  retry_after_ms: countSchema.describe("Of the first throttled response"),
  throttled_age_ms: countSchema.describe("The time since the first throttled response"),
  stated_limits: limitsSchema.describe("The limits that the messages of the throttled responses state"),
  accepted: z
    .object({ rpm: countSchema, tpm: countSchema })
    .prefault({})
    .describe("The requests and tokens sent and not throttled, in the last elapsed_ms"),
  elapsed_ms: countSchema,
});

const poolDemandSchema = z.object({
  pool: poolNameSchema,
  safety_factor: z.number().gt(0).max(1).default(0.9),
  policy_limits: limitsSchema,
  header_limits: limitsSchema,
  header_age_ms: countSchema,
  held: amountsSchema.describe("The allowance that the governor is using"),
  usage: amountsSchema,
  backlog: countSchema,
  flows: z.array(flowSchema).max(LEASE_SIZE_LIMITS.flows).default([]),
  feedback: feedbackSchema.prefault({}).describe("Totals since the previous renewal"),
});

const capDemandSchema = z.object({
  scope: z.enum(["tenant", "workload", "override"]),
  name: labelSchema.describe("The tenant, the workload or the override's id"),
  unit: z.enum(CAP_UNITS),
  pool: poolNameSchema.optional().describe("Set for max_share, which applies to each pool separately"),
  priority: z.number().default(0),
  demand: amountSchema.describe("As a multiple of the cap"),
  held: z.number().min(0).max(1).optional(),
});

export const leaseRequestSchema = z.object({
  name: z.string().min(1).max(MAX_LABEL_LENGTH),
  pools: z.array(poolDemandSchema).max(LEASE_SIZE_LIMITS.pools).default([]),
  caps: z.array(capDemandSchema).max(LEASE_SIZE_LIMITS.caps).default([]),
});

const poolGrantSchema = z.object({
  limits: amountsSchema,
  allowance: amountsSchema,
  outage_allowance: z
    .partialRecord(z.enum(QUOTA_KINDS), amountSchema)
    .optional()
    .describe("Replaces the allowance while Loadline is unreachable"),
  paused_ms: z.number().optional().describe("The time for which the provider is expected to throttle every call"),
  counting: z.array(SETTING_DEFINITIONS.counting.schema).optional().describe("The counting rules for the pool"),
  tenant_fractions: z
    .array(z.tuple([z.string().nullable(), z.number()]))
    .describe("For a tenant that other governors also serve, the fraction of its share that this governor holds"),
});

export const leaseResponseSchema = z.object({
  renew_in_ms: z.number(),
  pools: z.array(poolGrantSchema).describe("In the order of the request"),
  caps: z.array(z.number()).describe("The governor's fraction of each cap, in the order of the request"),
  overrides: z.array(storedEffectSchema.extend({ expires_in_ms: z.number() })),
});

export type FlowDemand = z.output<typeof flowSchema>;
export type ProviderFeedback = z.output<typeof feedbackSchema>;
export type PoolDemand = z.output<typeof poolDemandSchema>;
export type CapDemand = z.output<typeof capDemandSchema>;
export type LeaseRequest = z.output<typeof leaseRequestSchema>;
export type PoolGrant = z.output<typeof poolGrantSchema>;
export type LeaseResponse = z.output<typeof leaseResponseSchema>;

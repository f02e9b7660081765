import { z } from "zod";
import { MAX_LABEL_LENGTH, MAX_RATE_LIMIT_VALUE, timeSchema } from "#lib/model/index.ts";
import { poolSchema } from "#lib/settings/index.ts";
import { parseDuration } from "#lib/util/index.ts";
import { CAP_UNITS, type OverrideEffect } from "./match.ts";

const MAX_FILTER_VALUES = 100;

const createListSchema = <Value extends z.ZodType>(value: Value) =>
  z
    .preprocess(
      (input) => (typeof input === "string" ? [input] : input),
      z.array(value, "expected a list of values").min(1, "expected at least one value").max(MAX_FILTER_VALUES),
    )
    .optional();

const labelListSchema = createListSchema(z.string().min(1).max(MAX_LABEL_LENGTH).nullable());

const filterSchema = z
  .strictObject({ tenant: labelListSchema, workload: labelListSchema, pool: createListSchema(poolSchema) })
  .refine(({ tenant, workload }) => tenant || workload, "expected a tenant or a workload");

const rateSchema = z.number().min(1, "expected at least 1; use paused to stop all calls").max(MAX_RATE_LIMIT_VALUE);

const effectFields = {
  filter: filterSchema,
  paused: z.boolean().default(false),
  rpm: rateSchema.nullable().default(null),
  tpm: rateSchema.nullable().default(null),
  max_share: z.number().gt(0).max(1).nullable().default(null),
};

const hasOneEffect = (effect: OverrideEffect) => effect.paused !== CAP_UNITS.some((unit) => effect[unit]);
const EFFECT_ERROR = "expected either paused: true, or at least one of rpm, tpm and max_share";

export const overrideEffectSchema = z.strictObject(effectFields).refine(hasOneEffect, EFFECT_ERROR);

const ignoredFieldSchema = z.unknown().optional().describe("Ignored, so that a response is a valid request body");

export const overrideInputSchema = z
  .strictObject({
    ...effectFields,
    for: z
      .string()
      .refine((text) => parseDuration(text), "expected a positive duration, such as 30s, 15m or 2h")
      .optional()
      .describe("Counted from now. Takes precedence over expires_at."),
    expires_at: timeSchema.optional(),
    reason: z.string().trim().max(1000).default(""),
    id: ignoredFieldSchema,
    created_by: ignoredFieldSchema,
    created_at: ignoredFieldSchema,
  })
  .refine(hasOneEffect, EFFECT_ERROR)
  .refine((input) => input.for ?? input.expires_at, "an override expires: expected for or expires_at");
export type OverrideInput = z.output<typeof overrideInputSchema>;

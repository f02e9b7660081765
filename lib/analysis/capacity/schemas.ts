import { z } from "zod";
import { MAX_COUNT, MAX_DURATION_MS, MAX_RATE_LIMIT_VALUE, timeSchema } from "#lib/model/index.ts";
import { overrideEffectSchema } from "#lib/quota/index.ts";
import { poolSchema } from "#lib/settings/index.ts";
import { RETRY_PRESETS } from "./types.ts";

const limitSchema = z.number().min(1).max(MAX_RATE_LIMIT_VALUE).optional();
const limits = {
  rpm: limitSchema,
  tpm: limitSchema,
  input_tpm: limitSchema,
  output_tpm: limitSchema,
  concurrency: limitSchema,
};
const tokenCountSchema = z.number().positive().max(MAX_COUNT).optional();

export const capacityPlanSchema = z.strictObject({
  /** Omitted fields are measured on this pool over `from` to `to` (default: the last day). */
  pool: poolSchema.optional(),
  from: timeSchema.optional(),
  to: timeSchema.optional(),
  ...limits,
  /** Quota tokens: what the provider charges to the limit. */
  tokens_per_request: tokenCountSchema,
  input_tokens_per_request: tokenCountSchema,
  output_tokens_per_request: tokenCountSchema,
  latency_ms: z.number().positive().max(MAX_DURATION_MS).optional(),
  safety: z.number().positive().max(1).default(0.8),
});
export type CapacityPlanRequest = z.output<typeof capacityPlanSchema>;

const delaySchema = z.number().min(0).max(3_600_000);

const retrySchema = z.strictObject({
  max_attempts: z.int().min(1).max(20),
  base_delay_ms: delaySchema.default(500),
  max_delay_ms: delaySchema.default(8000),
  jitter: z.number().min(0).max(1).default(1),
  respect_hint: z.boolean().default(true),
  max_hint_ms: delaySchema.default(120_000),
  retry_futile: z.boolean().default(false),
});

export const whatIfSchema = z.strictObject({
  pool: poolSchema,
  from: timeSchema,
  to: timeSchema,
  limits: z.strictObject(limits).default({}),
  /** Traffic multiplier: 1.5 adds 50%. */
  growth: z.number().positive().max(100).default(1),
  max_tokens: z.int().positive().max(MAX_COUNT).optional(),
  retry: z
    .union([z.enum(RETRY_PRESETS), retrySchema], {
      error: `expected one of ${RETRY_PRESETS.join(", ")}, or a policy with max_attempts from 1 to 20`,
    })
    .optional(),
  workers: z.int().positive().max(1_000_000).optional(),
  /** Applies to the governed requests that match its `tenant` and `workload`. */
  override: overrideEffectSchema.optional(),
});
export type WhatIfRequest = z.output<typeof whatIfSchema>;

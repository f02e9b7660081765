import * as z from "zod";
import { getBaseModel, normalizeProvider } from "#lib/providers/pure.ts";
import { DAY, parseDuration, UserError, validateInput } from "#lib/util/pure.ts";
import { CAPABILITIES, type Policy } from "../api/policy.ts";

const DURATION_ERROR = "expected a duration of up to a day, such as 500ms, 30s or 2m";

function toMilliseconds(value: number | string): number | null {
  if (typeof value === "number") return value;
  const [, amount, unit] = /^(\d+(?:\.\d+)?) ?(ms|s)$/.exec(value.trim()) ?? [];
  return amount ? Number(amount) * (unit === "s" ? 1000 : 1) : parseDuration(value.replaceAll(" ", ""));
}

const duration = z
  .union([z.number(), z.string()], DURATION_ERROR)
  .transform(toMilliseconds)
  .pipe(z.number(DURATION_ERROR).min(0, DURATION_ERROR).max(DAY, DURATION_ERROR));
const share = z.number().gt(0).max(1);
const limit = z.number().min(1).optional();
const name = z.string().trim().min(1);

/** The name as Loadline writes it, so that `OpenAI/default/gpt-4o-2024-08-06` finds its pool. */
const poolName = name
  .regex(/^[^/]+\/[^/]+\/.+/, "expected a pool name: provider/account/model, with `default` for no account")
  .transform((pool) => {
    const [provider = "", ...rest] = pool.split("/");
    return `${normalizeProvider(provider)}/${getBaseModel(rest.join("/"))}`;
  });

const fallback = z
  .strictObject({
    model: name,
    context_tokens: z.int().positive(),
    supports: z.array(z.enum(CAPABILITIES)).default([]),
    url: z.url({ protocol: /^https?$/ }).optional(),
    api_key_env: name
      .regex(/^[A-Za-z_]\w*$/, { message: "expected the name of an environment variable, not a key", abort: true })
      .refine((variable) => process.env[variable], "that environment variable is not set")
      .optional(),
    api: z.enum(["chat", "responses", "messages"]).default("chat"),
    provider: name.optional(),
    account: name.optional(),
    after: duration.optional(),
  })
  .refine((route) => route.url || !route.api_key_env, "api_key_env needs a url");

const pool = z.strictObject({
  rpm: limit,
  tpm: limit,
  input_tpm: limit,
  output_tpm: limit,
  concurrency: z.int().positive().optional(),
  burst: duration.optional(),
  includes: z.array(poolName).default([]),
  fallbacks: z.array(fallback).default([]),
});

const group = z.strictObject({
  max_share: share.optional(),
  rpm: limit,
  tpm: limit,
  priority: z.number().optional(),
  deadline: duration.optional(),
});

/** A map, because callers choose the names that are looked up. */
const createMapSchema = <Value extends z.ZodType>(key: z.ZodType<string, string>, value: Value) =>
  z
    .record(key, value, { error: (issue) => (issue.code === "invalid_key" ? issue.issues[0]?.message : undefined) })
    .default({})
    .transform((entries) => new Map(Object.entries(entries)));

const schema = z.strictObject({
  shared: z.boolean().default(true),
  safety_factor: share.default(0.9),
  ramp: z.strictObject({ from: share.default(0.5), over: duration.prefault("5s") }).prefault({}),
  queue: z
    .strictObject({
      max_depth: z.int().min(0).default(10_000),
      drop: z.enum(["newest", "oldest"]).default("newest"),
      deadline: duration.prefault("5m"),
    })
    .prefault({}),
  retry: z
    .strictObject({
      max_attempts: z.int().min(1).max(100).default(4),
      max_elapsed: duration.prefault("2m"),
      base_delay: duration.prefault("500ms"),
      max_delay: duration.prefault("20s"),
      budget: z.number().min(0).max(10).default(0.2),
    })
    .prefault({}),
  pools: createMapSchema(poolName, pool),
  tenants: createMapSchema(name, group.extend({ weight: z.number().positive().optional() })),
  workloads: createMapSchema(name, group),
}) satisfies z.ZodType<unknown, Policy>;

/** A policy with its defaults filled in and its durations in milliseconds. */
export type ResolvedPolicy = z.output<typeof schema>;
export type ResolvedPoolPolicy = z.output<typeof pool>;
export type ResolvedFallback = z.output<typeof fallback>;

export function parsePolicy(policy: unknown): ResolvedPolicy {
  try {
    return validateInput(schema, policy);
  } catch (error) {
    throw error instanceof UserError ? new UserError(`Invalid policy: ${error.message}`) : error;
  }
}

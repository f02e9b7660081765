import { z } from "zod";
import { DIMENSIONS, LIMIT_KINDS } from "#lib/model/index.ts";
import { METRIC_NAMES, METRICS, warningsSchema } from "#lib/query/index.ts";

export const isoTimeSchema = z.iso.datetime();
const share = z.number().nullable();

const buildShape = <Name extends string, Schema>(names: readonly Name[], createSchema: (name: Name) => Schema) =>
  Object.fromEntries(names.map((name) => [name, createSchema(name)])) as Record<Name, Schema>;

export const queryResponseSchema = z.object({
  rows: z
    .array(
      z.looseObject({
        ts: isoTimeSchema.optional().describe("Where the step begins; only with `step`"),
        ...buildShape(DIMENSIONS, () => z.string().nullable().optional()),
        ...buildShape(METRIC_NAMES, (name) => z.number().nullable().optional().describe(METRICS[name].meaning)),
      }),
    )
    .describe("Each has the requested labels and metrics"),
  from: isoTimeSchema.describe("The range that was used"),
  to: isoTimeSchema,
  groups: z.int().describe("Groups before `limit`"),
  provisional_from: isoTimeSchema.describe("Records from this time on may not have arrived yet"),
  warnings: warningsSchema,
  bounds: z
    .record(z.string(), z.enum(["lower", "upper"]))
    .describe("Metrics that are only a bound, because a sender hides retries or cannot link them"),
  bounded_groups: z
    .record(z.string(), z.array(z.int()))
    .describe("The groups that `lower` and `upper` apply to, as indexes into the rows of one step"),
});

export const catalogueResponseSchema = z.object({
  metrics: z.array(z.object(buildShape(["name", "label", "unit", "meaning", "subject"], () => z.string()))),
});

const gauge = z
  .object({
    limit: z
      .object({ value: z.number(), source: z.enum(["reported", "configured"]), as_of: isoTimeSchema.nullable() })
      .nullable(),
    charged: z.number(),
    computed: share.describe("1 − charged ÷ limit"),
    reported: share.describe("The lowest remaining ÷ limit in responses' headers"),
    headroom: share.describe("The lower of those two; null if no limit is known"),
  })
  .meta({ id: "Gauge" });
const gauges = buildShape(LIMIT_KINDS, () => gauge);

export const poolsResponseSchema = z.object({
  pools: z.array(
    z.object({
      pool: z.string(),
      provider: z.string(),
      as_of: isoTimeSchema.describe("The end of the 60 seconds: now, less the pool's lag"),
      lag_ms: z.number(),
      silent: z.boolean().describe("Its steady traffic has stopped, so its per-minute headroom is unknown"),
      last_seen: isoTimeSchema.nullable(),
      blocked: z.enum(["billing", "daily"]).nullable(),
      headroom: share.describe("The lowest of the four below"),
      ...buildShape(["rpm_headroom", "tpm_headroom", "daily_headroom", "concurrency_headroom"], () => share),
      gauges: z.object(gauges).optional().describe("Omitted for a tenant-scoped caller"),
      shared_with: z.array(z.string()).optional().describe("The pools whose load is in the gauges too"),
    }),
  ),
});

export const poolHistoryResponseSchema = z.object({
  rows: z.array(z.object({ ts: isoTimeSchema, ...gauges })),
  from: isoTimeSchema,
  to: isoTimeSchema,
});

import { z } from "zod";
import { GROWTH_STATUSES, RATE_LIMIT_KINDS } from "#lib/analysis/index.ts";
import { LIMIT_KINDS } from "#lib/model/index.ts";
import { isoTimeSchema } from "./metric-responses.ts";

const nullableNumber = z.number().nullable();
const limit = z.enum(RATE_LIMIT_KINDS);
const limits = z.partialRecord(limit, z.number());
const size = z.object({ tokens: nullableNumber, input: nullableNumber, output: nullableNumber });

const safeRate = z.object({
  safe_rpm: nullableNumber,
  bound_by: limit.nullable(),
  workers: nullableNumber,
  bounds: z
    .array(z.object({ limit, value: z.number(), safe_rpm: nullableNumber }))
    .describe("What each limit allows alone"),
});

export const planResponseSchema = safeRate.extend({
  at_p95: safeRate.nullable().describe("If every request were of the p95 size"),
  room_to_grow: nullableNumber.describe("The safe rate ÷ the demand of the busiest minute"),
  measured: z
    .object({
      limits,
      mean: size,
      p95: size,
      latency_ms: nullableNumber,
      demand_rpm: z.number(),
      peak_demand_rpm: z.number(),
    })
    .nullable(),
});

const outcome = z
  .object({
    requests: z.int(),
    attempts: z.int(),
    throttle_rate: nullableNumber,
    failed_requests: z.int(),
    oldest_queue_age_ms: nullableNumber,
  })
  .meta({ id: "Outcome" });

export const whatIfResponseSchema = z.object({
  observed: outcome,
  before: outcome,
  after: outcome,
  override: z.object({ matched_requests: z.int(), governed_requests: z.int(), refused_requests: z.int() }).optional(),
  faithful: z.boolean().describe("The replay with nothing changed is close to what was observed"),
  limit_schedule: z
    .array(z.object({ from: isoTimeSchema, limits }))
    .describe("The limits in force, with an entry for each change"),
  smallest_limits: limits.describe("The lowest at which the changed traffic is not throttled"),
  truncated_requests: z.int().describe("Responses that the new max_tokens would have truncated"),
  timeline: z
    .array(z.object({ ts: isoTimeSchema, observed: nullableNumber, before: nullableNumber, after: nullableNumber }))
    .describe("Throttle rates"),
});

const limitForecast = z.object({
  kind: z.enum(LIMIT_KINDS),
  limit: nullableNumber,
  peak_demand: z.number().describe("The highest daily peak of the last week, without retries"),
  utilisation: nullableNumber,
  status: z.enum(GROWTH_STATUSES),
  weekly_growth: nullableNumber,
  crossing: z.object({ expected: z.iso.date(), earliest: z.iso.date(), latest: z.iso.date().nullable() }).nullable(),
  days_until_crossing: nullableNumber,
  recommended_limit: nullableNumber,
  days: z.array(z.object({ ts: isoTimeSchema, peak: nullableNumber, trend: nullableNumber })),
});

export const forecastResponseSchema = z.object({
  timezone: z.string(),
  pools: z.array(
    z.object({
      pool: z.string(),
      limits: z.array(limitForecast).describe("The binding limit is first"),
      request_text: z.string().nullable().describe("For the provider's quota increase form"),
    }),
  ),
});

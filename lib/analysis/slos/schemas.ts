import { z } from "zod";
import { type Dimension, dimensionSchema, filterSchema, MAX_DURATION_MS } from "#lib/model/index.ts";
import { getDimensionError } from "#lib/query/index.ts";
import { DAY, MINUTE, parseDuration } from "#lib/util/index.ts";
import { LATENCY_METRICS } from "./types.ts";

const MAX_WINDOW_DAYS = 90;
const TARGET_ERROR = "expected a share above 0 and below 1, such as 0.999 for 99.9%";
const THRESHOLD_ERROR = "expected a positive number of milliseconds";

function isValidWindow(window: string): boolean {
  const duration = parseDuration(window) ?? 0;
  return window === "month" || (duration > 0 && duration % MINUTE === 0 && duration <= MAX_WINDOW_DAYS * DAY);
}

function checkRequestDimensions(dimensions: readonly string[], context: z.RefinementCtx): void {
  if (new Set(dimensions).size < dimensions.length) context.addIssue("names a label twice");
  for (const dimension of dimensions) {
    if (getDimensionError("requests", dimension as Dimension))
      context.addIssue(`${dimension} does not apply to a whole request, which is what an SLO counts`);
  }
}

const indicatorSchema = z.discriminatedUnion(
  "type",
  [
    z.strictObject({ type: z.literal("availability") }),
    z.strictObject({ type: z.literal("impact") }),
    z.strictObject({
      type: z.literal("latency"),
      metric: z.enum(LATENCY_METRICS, `expected ${LATENCY_METRICS.join(" or ")}`),
      threshold_ms: z.number(THRESHOLD_ERROR).positive(THRESHOLD_ERROR).max(MAX_DURATION_MS),
    }),
  ],
  "expected availability, impact or latency",
);

export const objectiveSchema = z.strictObject({
  target: z.number(TARGET_ERROR).gt(0, TARGET_ERROR).lt(1, TARGET_ERROR),
  window: z
    .string()
    .refine(isValidWindow, `expected month, or whole minutes up to ${MAX_WINDOW_DAYS}d, such as 7d or 30d`)
    .default("30d"),
  filter: filterSchema
    .superRefine((filter, context) => checkRequestDimensions(Object.keys(filter), context))
    .default({}),
  group_by: z.array(dimensionSchema).superRefine(checkRequestDimensions).default([]),
  indicator: indicatorSchema.default({ type: "availability" }),
});

import { z } from "zod";
import {
  createNameSchema,
  type Dimension,
  dimensionSchema,
  filterSchema,
  timeSchema,
  timezoneSchema,
  wholeMinutesSchema,
} from "#lib/model/index.ts";
import { METRIC_NAMES, type MetricName } from "./catalogue.ts";
import type { QueryWarning } from "./warnings.ts";

export const metricSchema = createNameSchema("metric", METRIC_NAMES);

export const querySchema = z.strictObject({
  metrics: z.array(metricSchema).min(1),
  from: timeSchema,
  to: timeSchema,
  step: wholeMinutesSchema.optional(),
  group_by: z.array(dimensionSchema).default([]),
  filter: filterSchema.default({}),
  /** A metric or a grouped label; a leading `-` sorts in descending order. */
  order_by: z.string().optional(),
  limit: z.int().positive().optional(),
  timezone: timezoneSchema.default("UTC"),
});

export type QueryInput = z.input<typeof querySchema>;
export type Query = z.output<typeof querySchema>;

export type QueryRow = { ts?: string } & { [Name in Dimension]?: string | null } & {
  [Name in MetricName]?: number | null;
};

export interface QueryResponse {
  rows: QueryRow[];
  /** The range that was used. */
  from: string;
  to: string;
  /** Groups before `limit`. */
  groups: number;
  /** Records from this time on may not have arrived yet. */
  provisional_from: string;
  /** Metrics that are only a bound, because a sender hides retries or cannot link them. */
  bounds: Partial<Record<MetricName, "lower" | "upper">>;
  /** The groups that each kind of bound applies to, as indexes into the rows of one step. */
  bounded_groups: Partial<Record<"lower" | "upper", number[]>>;
  /** How a moved range or values counted under `(other)` affect the figures. */
  warnings: QueryWarning[];
}

import { z } from "zod";
import { type Filter, filterSchema, timeSchema } from "#lib/model/index.ts";

declare module "#db/schema/column-types.ts" {
  interface ColumnTypes {
    annotationFilter: Filter;
  }
}

/** The bounds of `ts`, which catch a number in the wrong unit. */
const [MIN_TIME, MAX_TIME] = [Date.UTC(2000, 0), Date.UTC(2100, 0)];

/** Reads an ISO 8601 time, or an epoch number in seconds or milliseconds, as epoch milliseconds. */
const annotationTimeSchema = z
  .union(
    [timeSchema, z.number()],
    "expected an ISO 8601 time with a zone, such as 2027-01-02T10:00:00Z, or an epoch number",
  )
  .transform((time) => (typeof time === "string" ? Date.parse(time) : Math.round(time < 1e11 ? time * 1000 : time)))
  .refine((time) => time >= MIN_TIME && time < MAX_TIME, "expected a time from the years 2000 to 2099");

export const annotationInputSchema = z.strictObject({
  text: z.string("expected some text").trim().min(1, "expected some text").max(2000),
  ts: annotationTimeSchema.nullish().describe("Default: now"),
  filter: filterSchema.default({}).describe("The traffic that it concerns. Default: all"),
});

/** Also accepts the read-only fields of a response, so that a GET response is a valid PUT body. */
export const annotationChangeSchema = annotationInputSchema.extend({
  id: z.string().optional(),
  created_by: z.string().optional(),
  automatic: z.boolean().optional(),
});

export const annotationSchema = z.object({
  id: z.uuid(),
  ts: z.iso.datetime(),
  text: z.string(),
  filter: z.custom<Filter>().meta({ type: "object" }),
  created_by: z.string(),
  automatic: z.boolean().describe("Whether it was created from a change of `labels.version`"),
});

export type AnnotationInput = z.output<typeof annotationInputSchema>;
export type Annotation = z.output<typeof annotationSchema>;

import { z } from "zod";
import { isLabelName, LABEL_NAME_RULE, LABEL_VALUE_PATTERN, MAX_CUSTOM_LABELS } from "./custom-labels.ts";
import {
  type ByDimension,
  DIMENSIONS,
  type Dimension,
  isCustomDimension,
  isDimension,
  isLabelDimension,
} from "./dimensions.ts";
import { MAX_LABEL_LENGTH } from "./labels.ts";

export const createNameSchema = <const Names extends readonly [string, ...string[]]>(subject: string, names: Names) =>
  z.enum(names, {
    error: ({ input }) => `unknown ${subject} ${JSON.stringify(input)}; use one of ${names.join(", ")}`,
  });

function describeInvalidDimension(input: unknown): string {
  const problem = `unknown label ${JSON.stringify(input)}`;
  if (typeof input === "string" && isCustomDimension(input))
    return `${problem}; ${isLabelDimension(input) ? "a label's" : "an attribute's"} name is ${LABEL_NAME_RULE}`;
  return `${problem}; use one of ${DIMENSIONS.join(", ")}, labels.NAME or tenant.NAME`;
}

export const dimensionSchema = z
  .string()
  .refine(isDimension, { error: ({ input }) => describeInvalidDimension(input), abort: true })
  .describe(`One of ${DIMENSIONS.join(", ")}, labels.NAME or tenant.NAME`) as unknown as z.ZodType<
  Dimension,
  Dimension
>;

/** An object with dimensions, or any of `otherNames`, as its keys. */
export function createDimensionRecordSchema<Value extends z.ZodType, Other extends string = never>(
  valueSchema: Value,
  otherNames: readonly Other[] = [],
) {
  const keySchema = z.string().refine((name) => isDimension(name) || otherNames.includes(name as Other));
  const schema = z.record(keySchema, valueSchema, {
    error: (issue) => (issue.code === "invalid_key" ? describeInvalidDimension(issue.input) : undefined),
  });
  return schema as unknown as z.ZodType<
    ByDimension<z.output<Value>> & Partial<Record<Other, z.output<Value>>>,
    ByDimension<z.input<Value>> & Partial<Record<Other, z.input<Value>>>
  >;
}

/** Numbers and booleans are stored as text, so `{"status": [429]}` equals `{"status": ["429"]}`. */
const scalarSchema = z.union([z.string(), z.union([z.number(), z.boolean()]).transform(String).pipe(z.string())]);
const labelValuesSchema = z.array(scalarSchema.nullable()).max(10_000);

/** A label's allowed values, or `{"not": [...]}`. `null` is the absent label. */
export const filterSchema = createDimensionRecordSchema(
  z.union([labelValuesSchema, scalarSchema.transform((value) => [value]), z.strictObject({ not: labelValuesSchema })], {
    error: 'expected a list of values, or {"not": [...]}',
  }),
);

export type Filter = z.output<typeof filterSchema>;

export const labelValueSchema = scalarSchema.pipe(
  z.string().trim().regex(LABEL_VALUE_PATTERN, `must be 1 to ${MAX_LABEL_LENGTH} characters of valid text`),
);

/** An object with the names of labels or attributes as its keys. */
export const createLabelRecordSchema = <Value extends z.ZodType>(valueSchema: Value) =>
  z
    .record(z.string().refine(isLabelName), valueSchema, {
      error: (issue) => (issue.code === "invalid_key" ? `a name must be ${LABEL_NAME_RULE}` : undefined),
    })
    .refine(
      (labels) => Object.keys(labels).length <= MAX_CUSTOM_LABELS,
      `must have at most ${MAX_CUSTOM_LABELS} names`,
    );

/** A key's default labels, or a tenant's attributes. */
export const customLabelsSchema = createLabelRecordSchema(labelValueSchema);

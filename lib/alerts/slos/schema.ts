import { z } from "zod";
import { objectiveSchema } from "#lib/analysis/index.ts";
import { createTextSchema, nameSchema, omitStoredFields } from "../fields.ts";

export const sloFieldsSchema = z.strictObject({
  /** Shorter than a rule's name, because its rules are named after it. */
  name: nameSchema.max(150, "expected at most 150 characters"),
  description: createTextSchema(2000).default(""),
  ...objectiveSchema.shape,
});

export const sloSchema = z.preprocess(omitStoredFields(), sloFieldsSchema);

export type Slo = z.output<typeof sloFieldsSchema>;
export type StoredSlo = Slo & { id: string };

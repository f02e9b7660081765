import { z } from "zod";

export const labelListSchema = z.object({
  labels: z
    .array(
      z.object({
        name: z.string(),
        dimension: z.string().describe("`labels.NAME`"),
        cardinality: z.int().describe("Distinct values in the last 30 days, excluding those counted under (other)"),
        overflowed: z.boolean().describe("Whether some values of those days are counted under (other)"),
      }),
    )
    .describe("The custom labels of the last 30 days' records"),
  attributes: z.array(
    z.object({
      name: z.string(),
      dimension: z.string().describe("`tenant.NAME`"),
      tenants: z.int().describe("How many tenants have it"),
    }),
  ),
});

export type LabelList = z.output<typeof labelListSchema>;
export type LabelSummary = LabelList["labels"][number];

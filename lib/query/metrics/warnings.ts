import { z } from "zod";

export const warningsSchema = z
  .array(
    z.object({
      code: z.enum(["range_moved", "threshold_moved", "overflow_group", "overflow_filter"]),
      dimension: z.string().optional().describe("The dimension with values under (other); absent for the other codes"),
      message: z.string(),
    }),
  )
  .describe(
    "How the figures differ from those requested: the range or a threshold moved, or values are counted under (other)",
  );

export type QueryWarning = z.output<typeof warningsSchema>[number];

/** Returns the distinct warnings of the reads that make up one response. */
export const mergeWarnings = (reads: readonly { warnings: readonly QueryWarning[] }[]): QueryWarning[] => [
  ...new Map(reads.flatMap(({ warnings }) => warnings.map((warning) => [warning.message, warning]))).values(),
];

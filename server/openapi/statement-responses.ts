import { z } from "zod";
import { warningsSchema } from "#lib/query/index.ts";
import { isoTimeSchema } from "./metric-responses.ts";

const nullableNumber = z.number().nullable();

const charges = z.object({
  cost_usd: nullableNumber.describe("Token-priced plus provisioned cost; null if all of the usage is unpriced"),
  provisioned_usd: z.number(),
  unpriced_attempts: z.int(),
  attempts: z.int(),
  tokens: z.int(),
});

export const spendResponseSchema = charges.extend({ warnings: warningsSchema });

const figures = charges.extend({
  previous_cost_usd: nullableNumber,
  previous_unpriced_attempts: z.int(),
  change_usd: nullableNumber,
  change: nullableNumber,
});

export const statementResponseSchema = z.object({
  month: z.string(),
  timezone: z.string(),
  from: isoTimeSchema,
  to: isoTimeSchema,
  complete: z.boolean(),
  warnings: warningsSchema,
  rows: z.array(figures).describe("Each row also has the grouped labels"),
  total: figures,
  commitments: z.array(
    z.object({
      id: z.string(),
      pool: z.string(),
      cost_usd: z.number(),
      utilisation: z.number(),
      pay_per_token_usd: nullableNumber,
      break_even_utilisation: nullableNumber,
    }),
  ),
});

import { z } from "zod";
import { warningsSchema } from "#lib/query/index.ts";
import { isoTimeSchema } from "./metric-responses.ts";

const nullableNumber = z.number().nullable();

const statusRow = z.object({
  labels: z.record(z.string(), z.string().nullable().optional()),
  good: z.int(),
  total: z.int(),
  sli: nullableNumber,
  error_budget_remaining: nullableNumber.describe("1 − (total − good) ÷ (total × (1 − target))"),
  burn_rate_1h: nullableNumber,
});

export const sloStatusResponseSchema = z.object({
  rows: z.array(statusRow),
  groups: z.int(),
  groups_missed: z.int(),
  from: isoTimeSchema,
  to: isoTimeSchema,
  warnings: warningsSchema,
});

const spend = z.object({ bad: z.int(), total: z.int(), budget_spent: z.number() });
const contributors = z.array(spend.extend({ name: z.string().nullable() }));

export const sloReportResponseSchema = sloStatusResponseSchema.extend({
  overall: statusRow,
  burn_down: z.array(
    z.object({ ts: isoTimeSchema, error_budget_remaining: nullableNumber, burn_rate: nullableNumber }),
  ),
  tenants: contributors,
  pools: contributors,
  incidents: z.array(spend.extend({ id: z.string(), title: z.string(), started_at: isoTimeSchema })),
});

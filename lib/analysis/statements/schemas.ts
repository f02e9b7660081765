import { z } from "zod";
import { dimensionSchema, filterSchema, MAX_COST_USD, MAX_RATE_LIMIT_VALUE, timeSchema } from "#lib/model/index.ts";
import { poolSchema, settingNameSchema } from "#lib/settings/index.ts";

const dateSchema = z.iso
  .date("expected a date, such as 2027-01-31")
  .refine((date) => date >= "1970", "expected 1970 or later");

export const commitmentSchema = z
  .strictObject({
    /** Ignored, so that a response is a valid request body. */
    id: z.string().optional(),
    name: settingNameSchema,
    pool: poolSchema,
    hourly_usd: z.number("expected dollars an hour").min(0, "must not be negative").max(MAX_COST_USD),
    /** Input plus output tokens a minute. */
    capacity_tpm: z.number("expected tokens a minute").min(1, "must be at least 1").max(MAX_RATE_LIMIT_VALUE),
    starts_on: dateSchema,
    /** The last day that is charged; `null` is open-ended. */
    ends_on: dateSchema.nullable().default(null),
  })
  .refine(({ starts_on, ends_on }) => ends_on === null || ends_on >= starts_on, {
    path: ["ends_on"],
    error: "must not be before the first day",
  });

export type CommitmentInput = z.output<typeof commitmentSchema>;
export type Commitment = CommitmentInput & { id: string };

export const statementSchema = z.strictObject({
  /** Default: the current month. */
  month: z
    .string()
    .regex(/^2\d{3}-(0[1-9]|1[0-2])$/, "expected a year and a month, such as 2027-01")
    .optional(),
  group_by: z.array(dimensionSchema).default(["tenant"]),
  filter: filterSchema.default({}),
});

export const spendSchema = z
  .strictObject({
    from: timeSchema.optional().describe("By default, the start of the month in the reporting time zone"),
    to: timeSchema.optional().describe("By default, now"),
    filter: filterSchema.default({}),
  })
  .refine(({ from, to }) => to === undefined || (from !== undefined && Date.parse(from) < Date.parse(to)), {
    path: ["to"],
    error: "needs an earlier from",
  });

export type SpendRequest = z.output<typeof spendSchema>;
export type StatementRequest = z.output<typeof statementSchema>;

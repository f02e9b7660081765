import { z } from "zod";
import {
  filterSchema,
  LIMIT_KINDS,
  type LimitKind,
  MAX_COST_USD,
  MAX_DURATION_MS,
  MAX_LABEL_LENGTH,
  MAX_RATE_LIMIT_VALUE,
  timeSchema,
  timezoneSchema,
} from "#lib/model/index.ts";
import { normalizePoolName, normalizeProvider } from "#lib/providers/pure.ts";
import { formatIsoTime } from "#lib/util/pure.ts";

const createTextSchema = (maxLength: number) =>
  z
    .string()
    .trim()
    .min(1, "must not be empty")
    .max(maxLength)
    .regex(/^[^\p{Cc}\p{Cs}]*$/u, "must not contain control characters");

const label = createTextSchema(MAX_LABEL_LENGTH);
export const settingNameSchema = label;
const provider = label.overwrite((name) => normalizeProvider(name));

export const poolSchema = createTextSchema(4 * MAX_LABEL_LENGTH + 10)
  .regex(/^[^/]+\/.+\/.+$/, "expected provider/account/model, such as openai/default/gpt-4o")
  .overwrite(normalizePoolName);

const limit = z.number().positive().max(MAX_RATE_LIMIT_VALUE).nullish();
const limits = Object.fromEntries(LIMIT_KINDS.map((kind) => [kind, limit])) as Record<LimitKind, typeof limit>;
const price = z.number().min(0).max(MAX_COST_USD);

const MAX_OUTPUT_WEIGHT = 1000;

/** For each kind of setting, its `schema` and the `key` fields that identify an entry. */
export const SETTING_DEFINITIONS = {
  aliases: {
    key: { alias: true },
    schema: z.strictObject({ alias: label.toLowerCase(), provider: provider.regex(/^[^/]*$/, "must not contain a /") }),
  },
  merges: { key: { pool: true }, schema: z.strictObject({ pool: poolSchema, into: poolSchema }) },
  splits: { key: { pool: true }, schema: z.strictObject({ pool: poolSchema }) },
  counting: {
    key: { provider: true, model: true, account: true },
    schema: z.strictObject({
      provider,
      model: label.toLowerCase().nullable().default(null),
      account: label.nullable().default(null),
      output_weight: z.int().min(0).max(MAX_OUTPUT_WEIGHT).nullable().default(null),
      free_cache_reads: z.boolean().nullable().default(null),
      reserves: z.enum(["prompt", "sum", "larger"]).nullable().default(null),
      settles: z.boolean().nullable().default(null),
      charges_failures: z.boolean().nullable().default(null),
    }),
  },
  limits: { key: { pool: true }, schema: z.strictObject({ pool: poolSchema, ...limits }) },
  budgets: {
    key: { name: true },
    schema: z.strictObject({
      name: label,
      monthly_usd: z.number().positive().max(1e12),
      filter: filterSchema.refine(({ queue }) => !queue, "a budget cannot be filtered by queue").default({}),
      /** Time zone of the month boundaries. */
      timezone: timezoneSchema.default("UTC"),
    }),
  },
  prices: {
    key: { provider: true, model: true, service_tier: true, account: true, valid_from: true },
    schema: z.strictObject({
      provider,
      model: label,
      service_tier: label.toLowerCase().nullable().default(null),
      account: label.nullable().default(null),
      valid_from: z
        .union([timeSchema, z.iso.date()], {
          error: "expected a date such as 2027-01-02, or an ISO 8601 time with a zone",
        })
        .overwrite((text) => (Number.isNaN(Date.parse(text)) ? text : formatIsoTime(Date.parse(text))))
        .nullable()
        .default(null),
      input_mtok: price,
      output_mtok: price,
      cache_read_mtok: price.nullable().default(null),
      cache_write_mtok: price.nullable().default(null),
    }),
  },
  /** Pools that may serve each other's traffic. */
  substitutes: {
    key: { name: true },
    schema: z.strictObject({ name: label, pools: z.array(poolSchema).min(1).max(100) }),
  },
  /** The longest wait that is not a delay. The workload `*` stands for all others. */
  waits: {
    key: { workload: true },
    schema: z.strictObject({ workload: label, max_wait_ms: z.number().positive().max(MAX_DURATION_MS) }),
  },
  /** A singleton. Calendar days and months in `timezone` stay exact for as long as rollups are retained. */
  reporting: { key: {}, schema: z.strictObject({ timezone: timezoneSchema }) },
} as const;

export type SettingKind = keyof typeof SETTING_DEFINITIONS;
export const SETTING_KINDS = Object.keys(SETTING_DEFINITIONS) as SettingKind[];

export type Setting<Kind extends SettingKind> = z.output<(typeof SETTING_DEFINITIONS)[Kind]["schema"]>;
export type SavedSetting<Kind extends SettingKind> = Setting<Kind> & { updated_at: string };
export type SavedSettings = { [Kind in SettingKind]: SavedSetting<Kind>[] };

export type Budget = SavedSetting<"budgets">;

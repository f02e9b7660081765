import { z } from "zod";
import { type Dimension, dimensionSchema, filterSchema, timeSchema, wholeMinutesSchema } from "#lib/model/index.ts";
import { getDimensionError } from "#lib/query/pure.ts";
import { DAY, HOUR, MINUTE } from "#lib/util/pure.ts";
import { toMilliseconds } from "../durations.ts";
import { createTextSchema, durationSchema, nameSchema, omitStoredFields } from "../fields.ts";
import { type Condition, listConditions, OPERATORS, type RuleExpression } from "./conditions.ts";
import { SEVERITIES } from "./severities.ts";
import { isSignal, MEASURABLE_NAMES, MEASURABLES } from "./signals.ts";

const MAX_CONDITIONS = 50;
export const MAX_EXPRESSION_DEPTH = 5;

const createWindowSchema = (maxDays: number) =>
  wholeMinutesSchema.refine((text) => toMilliseconds(text) <= maxDays * DAY, `expected at most ${maxDays}d`);

export const conditionSchema = z.strictObject({
  metric: z.enum(MEASURABLE_NAMES, {
    error: ({ input }) =>
      `${input === undefined ? "expected a metric" : `unknown metric ${JSON.stringify(input)}`}; use one of ${MEASURABLE_NAMES.join(", ")}`,
  }),
  op: z.enum(OPERATORS),
  value: z.number("expected a number, such as 0.05 for 5%"),
  window: createWindowSchema(7).optional(),
  filter: filterSchema.optional(),
  minutes: z.int().positive().optional(),
  forecast: createWindowSchema(1).optional(),
  compare_to: createWindowSchema(28).optional(),
  grace: createWindowSchema(1).optional(),
});

/** Picks the shape by its key: a union would report every typo as "invalid input". */
function createExpressionSchema(depth: number): z.ZodType<RuleExpression> {
  const parts =
    depth < MAX_EXPRESSION_DEPTH
      ? z.array(createExpressionSchema(depth + 1)).min(1, "expected at least one condition")
      : z.never(`conditions nest at most ${MAX_EXPRESSION_DEPTH} deep`);
  const combinations = Object.entries({
    all: z.strictObject({ all: parts }),
    any: z.strictObject({ any: parts }),
    of: z
      .strictObject({ at_least: z.int().positive(), of: parts })
      .refine((when) => when.at_least <= when.of.length, { path: ["at_least"], error: "is more than its conditions" }),
  });
  return z
    .looseObject({}, 'expected a condition, {"all": []}, {"any": []} or {"at_least", "of": []}')
    .transform((when, context) => {
      const result = (combinations.find(([key]) => key in when)?.[1] ?? conditionSchema).safeParse(when);
      for (const { path, message } of result.error?.issues ?? []) context.addIssue({ code: "custom", path, message });
      return result.data ?? z.NEVER;
    })
    .meta({ $ref: "#/components/schemas/When" });
}

export const ruleFieldsSchema = z.strictObject({
  name: nameSchema,
  description: createTextSchema(2000).default(""),
  enabled: z.boolean().default(true),
  severity: z.enum(SEVERITIES).default("page"),
  group_by: z.array(dimensionSchema).default([]),
  filter: filterSchema.default({}),
  window: createWindowSchema(7),
  /** The name of the SLO that `slo_` conditions test. */
  slo: nameSchema.optional(),
  when: createExpressionSchema(0),
  min_attempts: z.int().nonnegative().default(0),
  for: durationSchema.default("0s"),
  keep_firing_for: durationSchema.default("0s"),
  /** Evaluation interval; by default, every cycle. Reduces the database load of a rule with long windows. */
  every: durationSchema
    .refine((text) => toMilliseconds(text) > 0 && toMilliseconds(text) <= HOUR, "expected 1s to 1h")
    .optional(),
  channels: z.array(nameSchema).max(50).default([]),
  /** Alerts that agree on these labels share a message. Default: the grouped labels that name a quota. */
  notify_by: z.array(dimensionSchema).optional(),
  repeat_interval: wholeMinutesSchema.default("4h"),
  /** Rules whose alerts inhibit this rule's alerts that have the same labels, or that the same pool throttles. */
  inhibited_by: z.array(nameSchema).max(50).default([]),
  /** Its alerts send no page or ticket of their own while another such rule has paged for their incident. */
  join_incidents: z.boolean().optional(),
  runbook_url: z
    .url({ protocol: /^https?$/ })
    .max(2000)
    .optional(),
});

export type Rule = z.output<typeof ruleFieldsSchema>;
export type RuleInput = Omit<z.input<typeof ruleFieldsSchema>, "when"> & { when: RuleExpression };

function findConditionError(condition: Condition, rule: Rule): string | null {
  const { metric, minutes, forecast, compare_to, grace, value } = condition;
  const { subject, unit } = MEASURABLES[metric];
  const window = toMilliseconds(condition.window ?? rule.window) / MINUTE;
  const modifiers = [minutes, forecast, compare_to].filter(Boolean).length;
  const labels = [...rule.group_by, ...Object.keys({ ...rule.filter, ...condition.filter })] as Dimension[];
  if (subject === "slo" && !rule.slo) return `${metric} needs the rule's slo, which is the name of an SLO`;
  if (subject === "slo" && (modifiers || grace || condition.filter)) return `${metric} takes only op, value and window`;
  if (isSignal(metric) && subject !== "slo" && (modifiers || grace || condition.filter || condition.window))
    return `${metric} is a present state, so its condition takes only op and value`;
  if (modifiers > 1) return `${metric}: use only one of minutes, forecast and compare_to`;
  if (minutes && minutes > window) return `${metric}: minutes (${minutes}) exceeds the window of ${window} minutes`;
  if (minutes && !/[<>]/.test(condition.op)) return `${metric}: minutes needs <, <=, > or >=`;
  if (forecast && window < 3) return `${metric}: a forecast needs a window of at least 3m`;
  if (grace && subject !== "request") return `${metric}: grace applies to request metrics only`;
  if (unit === "ratio" && value > 1 && !compare_to)
    return `${metric} is a share of 1: write ${value / 100} for ${value}%`;
  // Only headroom and a linear forecast can be negative.
  if (value < 0 && subject !== "pool" && !forecast) return `${metric} is never negative, so value must be 0 or more`;
  if (isSignal(metric)) return null;
  return labels.map((label) => getDimensionError(metric, label)).find(Boolean) ?? null;
}

/** Outcome labels describe how an attempt ended, not who made it. */
export const isOutcomeLabel = (label: string) =>
  label === "throttle_class" || label === "throttled_by" || label === "status";

function checkRule(rule: Rule, context: z.RefinementCtx) {
  const addIssue = (field: keyof Rule, message: string) => context.addIssue({ code: "custom", path: [field], message });
  const conditions = listConditions(rule.when);
  if (conditions.length > MAX_CONDITIONS) return addIssue("when", `has more than ${MAX_CONDITIONS} conditions`);
  for (const condition of conditions) {
    const errorMessage = findConditionError(condition, rule);
    if (errorMessage) addIssue("when", errorMessage);
  }
  const signal = conditions.find(({ metric }) => isSignal(metric))?.metric;
  if (signal && conditions.some(({ metric }) => MEASURABLES[metric].subject !== MEASURABLES[signal].subject))
    addIssue("when", `${signal} cannot be combined with conditions on another subject`);
  if (signal && rule.group_by.length > 0) addIssue("group_by", `must be empty: ${signal} defines its own labels`);
  if (new Set(rule.group_by).size < rule.group_by.length) addIssue("group_by", "names a label twice");
  if (!signal && rule.notify_by?.some((label) => !rule.group_by.includes(label)))
    addIssue("notify_by", "may only name labels that are in group_by");
  if (rule.inhibited_by.includes(rule.name)) addIssue("inhibited_by", "a rule cannot inhibit itself");
}

export const ruleSchema = z.preprocess(
  omitStoredFields("error", "receivers"),
  ruleFieldsSchema.superRefine(checkRule, { when: ({ issues }) => issues.length === 0 }),
);

export const applyRulesSchema = z.strictObject({
  rules: z.array(ruleSchema).superRefine((rules, context) => {
    const names = new Set<string>();
    rules.forEach(({ name }, index) => {
      if (names.has(name))
        context.addIssue({ code: "custom", path: [index, "name"], message: `${name} is listed more than once` });
      names.add(name);
    });
  }),
  /** Delete the saved rules that are not listed. */
  prune: z.boolean().default(false),
  dry_run: z.boolean().default(false),
});

export const backtestSchema = z.strictObject({
  /** A rule, or the name or id of a saved one. */
  rule: z.union([nameSchema, z.looseObject({})], "expected a rule, or the name of a saved one"),
  from: timeSchema,
  to: timeSchema,
});

export const previewSchema = backtestSchema.extend({
  /** The group to trace. Default: the one that meets the most conditions now. */
  labels: z.record(z.string(), z.string().nullable()).optional(),
});

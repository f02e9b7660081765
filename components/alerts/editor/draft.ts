import {
  type Condition,
  isCondition,
  isSignal,
  MEASURABLES,
  type Measurable,
  normalizeCombination,
  type Rule,
  type RuleExpression,
  ruleSchema,
} from "#lib/alerts/pure.ts";
import { describeValidationIssue } from "#lib/util/pure.ts";

/** Nodes have React keys, so that input state stays with its node when a sibling is removed. */
export interface DraftLeaf {
  key: number;
  condition: Condition;
}

export interface DraftBranch {
  key: number;
  mode: "all" | "any" | "at_least";
  needed: number;
  parts: DraftNode[];
  /** It only wraps a rule's lone condition, so that more can be added. */
  implied?: true;
}

export type DraftNode = DraftLeaf | DraftBranch;

/** A rule as the form holds it, valid or not. */
export type RuleDraft = Omit<Rule, "when"> & { root: DraftBranch };

export interface DraftError {
  /** Such as `when.all.1.value`. */
  path: string;
  message: string;
}

let lastKey = 0;

export function createDraftNode(when: RuleExpression): DraftNode {
  if (isCondition(when)) return { key: ++lastKey, condition: when };
  const { requiredCount: needed, parts } = normalizeCombination(when);
  const mode = "all" in when ? "all" : "any" in when ? "any" : "at_least";
  return { key: ++lastKey, mode, needed, parts: parts.map(createDraftNode) };
}

const isBare = ({ implied, mode, parts }: DraftBranch) => implied && mode === "all" && parts.length === 1;

export function buildWhen(part: DraftNode): RuleExpression {
  if ("condition" in part) return part.condition;
  const parts = part.parts.map(buildWhen);
  if (isBare(part) && parts[0]) return parts[0];
  return part.mode === "all"
    ? { all: parts }
    : part.mode === "any"
      ? { any: parts }
      : { at_least: part.needed, of: parts };
}

/** Returns the path at which the schema reports errors in child `index` of `branch`. */
export const getChildPath = (branch: DraftBranch, path: string, index: number) =>
  isBare(branch) ? path : `${path}.${branch.mode === "at_least" ? "of" : branch.mode}.${index}`;

export function createDraft({ when, ...fields }: Rule): RuleDraft {
  const top = createDraftNode(when);
  return {
    ...fields,
    root: "parts" in top ? top : { key: ++lastKey, mode: "all", needed: 1, parts: [top], implied: true },
  };
}

export const UNNAMED_RULE = "Unnamed rule";

/** Parses a draft into a rule, or returns its errors. A draft without a name can be previewed, though not saved. */
export function validateDraft({ root, ...fields }: RuleDraft): { rule?: Rule; errors: DraftError[] } {
  const { data, error } = ruleSchema.safeParse(
    {
      ...fields,
      name: fields.name.trim() || UNNAMED_RULE,
      when: buildWhen(root),
    },
    { error: describeValidationIssue },
  );
  return { rule: data, errors: error?.issues.map(({ path, message }) => ({ path: path.join("."), message })) ?? [] };
}

const DEFAULT_THRESHOLDS = { ratio: 0.05, factor: 1.5, ms: 30_000, usd: 1, count: 10 } as Record<string, number>;

export function createDefaultCondition(metric: Measurable): Condition {
  const { subject, unit } = MEASURABLES[metric];
  if (subject === "pool") return { metric, op: "<", value: 0.1 };
  if (metric.includes("success_rate")) return { metric, op: "<", value: 0.9 };
  return { metric, op: ">", value: DEFAULT_THRESHOLDS[unit] ?? 1000 };
}

/** Keeps the fields of `condition` that also apply to `metric`. */
export function replaceMetric(condition: Condition, metric: Measurable): Condition {
  const defaults = createDefaultCondition(metric);
  if (isSignal(metric)) return defaults;
  const { grace, ...retainedFields } = condition;
  const isThresholdCompatible =
    condition.compare_to ||
    (MEASURABLES[metric].unit === MEASURABLES[condition.metric].unit &&
      defaults.op === createDefaultCondition(condition.metric).op);
  return {
    ...retainedFields,
    ...(grace && MEASURABLES[metric].subject === "request" && { grace }),
    ...(isThresholdCompatible ? { metric } : defaults),
  };
}

/** What a new rule starts from. */
export const NEW_RULE_TEMPLATE = {
  name: UNNAMED_RULE,
  group_by: ["pool"],
  window: "5m",
  when: { all: [createDefaultCondition("throttle_rate"), { metric: "final_failure_rate", op: ">", value: 0.01 }] },
  min_attempts: 20,
  for: "2m",
  keep_firing_for: "5m",
};

import type { Filter } from "#lib/model/index.ts";
import { toMilliseconds } from "../durations.ts";
import { isSignal, type Measurable, SIGNALS } from "./signals.ts";

export const OPERATORS = [">", ">=", "<", "<=", "==", "!="] as const;
export type Operator = (typeof OPERATORS)[number];

export interface Condition {
  metric: Measurable;
  op: Operator;
  value: number;
  window?: string;
  /** Overrides the rule's filter, label by label. */
  filter?: Filter;
  /** Met when this many single minutes of the window meet it. */
  minutes?: number;
  /** Tests where the window's trend will be this much later. */
  forecast?: string;
  /** Tests the value as a multiple of what it was this long ago. */
  compare_to?: string;
  /** Extra time that a request gets for its retries before it counts as failed. */
  grace?: string;
}

export type ConditionCombination =
  { all: RuleExpression[] } | { any: RuleExpression[] } | { at_least: number; of: RuleExpression[] };
export type RuleExpression = Condition | ConditionCombination;

export const isCondition = (when: RuleExpression): when is Condition => "metric" in when;

/** Expresses `all`, `any` and `at_least` as "`requiredCount` of `parts`". */
export function normalizeCombination(when: ConditionCombination): { requiredCount: number; parts: RuleExpression[] } {
  if ("all" in when) return { requiredCount: when.all.length, parts: when.all };
  if ("any" in when) return { requiredCount: 1, parts: when.any };
  return { requiredCount: when.at_least, parts: when.of };
}

export const listConditions = (when: RuleExpression): Condition[] =>
  isCondition(when) ? [when] : normalizeCombination(when).parts.flatMap(listConditions);

export const getLongestWindow = (rule: { when: RuleExpression; window: string }) =>
  Math.max(...listConditions(rule.when).map(({ window }) => toMilliseconds(window ?? rule.window)));

/** A rule is on signals or on metrics, never both. */
export const usesSignals = ({ when }: { when: RuleExpression }) =>
  listConditions(when).some(({ metric }) => isSignal(metric));

/** Sender, quota and budget signals have only a current value. */
export const hasHistory = ({ when }: { when: RuleExpression }) =>
  listConditions(when).every(({ metric }) => !isSignal(metric) || ["sampler", "slo"].includes(SIGNALS[metric].subject));

/** An unknown value, which is NaN, meets no condition. */
export function compareToThreshold(current: number, op: Operator, threshold: number): boolean {
  switch (op) {
    case ">":
      return current > threshold;
    case ">=":
      return current >= threshold;
    case "<":
      return current < threshold;
    case "<=":
      return current <= threshold;
    case "==":
      return current === threshold;
    case "!=":
      return current < threshold || current > threshold;
  }
}

import {
  type Condition,
  compareToThreshold,
  isCondition,
  normalizeCombination,
  type RuleExpression,
} from "../rules/conditions.ts";
import type { AlertLabels, ConditionResult } from "../types.ts";
import type { AlertState, EvaluationResult } from "./state-machine.ts";

/** Reads a value for `groupIndex`. Unknown is NaN, so that values can be cached in typed arrays. */
export type GroupValueReader = (groupIndex: number, now: number) => number;
export type GroupPredicate = (groupIndex: number, now: number) => boolean;

export interface AlertGroup {
  key: string;
  labels: AlertLabels;
  lagMs: number;
}

/** How one condition is read. */
export interface ConditionReader {
  value: GroupValueReader;
  /** False while the value is based on fewer than `min_attempts` attempts. */
  hasEnoughAttempts?: GroupPredicate;
  /** Whether an unmet condition indicates recovery rather than missing data. */
  isConclusive: GroupPredicate;
}

/** Evaluates one rule against loaded data. */
export interface RuleEvaluator {
  groups: readonly AlertGroup[];
  /** Distinguishes `clear` from `no_data` only if `alert` is firing; other states do not need it. */
  evaluateGroup(groupIndex: number, now: number, alert: AlertState | null): EvaluationResult;
  readConditions(groupIndex: number, now: number): ConditionResult[];
}

/** Returns a short-circuiting predicate that is true if `requiredCount` of `predicates` are. */
function requireAtLeast(requiredCount: number, predicates: GroupPredicate[]): GroupPredicate {
  return (groupIndex, now) => {
    let missing = requiredCount;
    let allowedFailures = predicates.length - requiredCount;
    for (const predicate of predicates) {
      if (predicate(groupIndex, now)) {
        if (--missing === 0) return true;
      } else if (--allowedFailures < 0) return false;
    }
    return false;
  };
}

interface GroupPresence {
  hasTraffic?: GroupPredicate;
  /** Whether an alert may begin for the group. */
  exists?: GroupPredicate;
}

const returnTrue: GroupPredicate = () => true;

export function createRuleEvaluator(
  rule: { when: RuleExpression; window: string },
  groups: readonly AlertGroup[],
  createReader: (condition: Condition) => ConditionReader,
  { hasTraffic = returnTrue, exists = returnTrue }: GroupPresence = {},
): RuleEvaluator {
  const leaves: { condition: Condition; value: GroupValueReader; met: GroupPredicate }[] = [];

  function compileExpression(when: RuleExpression): { met: GroupPredicate; mayBeMet: GroupPredicate } {
    if (isCondition(when)) {
      const { op, value: threshold } = when;
      const { value, hasEnoughAttempts, isConclusive } = createReader(when);
      const met: GroupPredicate = (groupIndex, now) =>
        (!hasEnoughAttempts || hasEnoughAttempts(groupIndex, now)) &&
        compareToThreshold(value(groupIndex, now), op, threshold);
      leaves.push({ condition: when, value, met });
      return { met, mayBeMet: (groupIndex, now) => met(groupIndex, now) || !isConclusive(groupIndex, now) };
    }
    const { requiredCount, parts } = normalizeCombination(when);
    const compiled = parts.map(compileExpression);
    const combinePredicates = (predicateName: "met" | "mayBeMet") =>
      requireAtLeast(
        requiredCount,
        compiled.map((part) => part[predicateName]),
      );
    return { met: combinePredicates("met"), mayBeMet: combinePredicates("mayBeMet") };
  }

  const root = compileExpression(rule.when);
  return {
    groups,
    evaluateGroup(groupIndex, now, alert) {
      if (root.met(groupIndex, now)) return alert || exists(groupIndex, now) ? "met" : "clear";
      return alert?.firedAt != null && (!hasTraffic(groupIndex, now) || root.mayBeMet(groupIndex, now))
        ? "no_data"
        : "clear";
    },
    readConditions: (groupIndex, now) =>
      leaves.map(({ condition, value, met }) => {
        const current = value(groupIndex, now);
        const window = condition.window ?? rule.window;
        return { ...condition, window, current: Number.isNaN(current) ? null : current, met: met(groupIndex, now) };
      }),
  };
}

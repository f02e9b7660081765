// The part of this layer that the pages and the client bundle: it needs no database and no server-only library.

export {
  CLOSE_REASON_LABELS,
  describeConditionResult,
  describeExpression,
  describeFilter,
  describeLabels,
  describeMetConditions,
  describeThreshold,
  formatConditionValue,
  getDisplayLabels,
  isUrgent,
  OPERATOR_LABELS,
} from "./describe.ts";
export { toMilliseconds } from "./durations.ts";
export {
  type Condition,
  hasHistory,
  isCondition,
  listConditions,
  normalizeCombination,
  OPERATORS,
  type Operator,
  type RuleExpression,
  usesSignals,
} from "./rules/conditions.ts";
export { getNotificationGroupLabels, receivesRule } from "./rules/routing.ts";
export { MAX_EXPRESSION_DEPTH, type Rule, ruleSchema } from "./rules/schema.ts";
export { SEVERITIES, type Severity } from "./rules/severities.ts";
export { isSignal, MEASURABLE_NAMES, MEASURABLES, type Measurable, SIGNALS } from "./rules/signals.ts";

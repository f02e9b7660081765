import type { Filter } from "#lib/model/index.ts";
import { formatHeadroom, formatLabel, formatValue } from "#lib/util/pure.ts";
import {
  type Condition,
  isCondition,
  normalizeCombination,
  type Operator,
  type RuleExpression,
} from "./rules/conditions.ts";
import type { Severity } from "./rules/severities.ts";
import { isSignal, MEASURABLES } from "./rules/signals.ts";
import type { AlertLabels, ConditionResult, ResolutionReason } from "./types.ts";

export const OPERATOR_LABELS: Record<Operator, string> = {
  ">": "above",
  ">=": "at least",
  "<": "below",
  "<=": "at most",
  "==": "exactly",
  "!=": "not",
};

export const CLOSE_REASON_LABELS: Record<ResolutionReason, string> = {
  recovered: "Recovered",
  no_data: "Closed without data",
  rule_changed: "Closed by a rule change",
  rerouted: "Closed by a routing change",
};

/** Labels that are redundant beside `pool`, whose name contains them. */
const POOL_NAME_LABELS = new Set(["provider", "account", "model", "region"]);

export const getDisplayLabels = (labels: AlertLabels) =>
  Object.entries(labels).filter(([name]) => !(labels.pool && POOL_NAME_LABELS.has(name)));

export const isUrgent = (severity: Severity) => severity === "page" || severity === "critical";

/** The value of each metric whose condition is met. */
export const describeMetConditions = (readings: ConditionResult[]) =>
  readings
    .filter((reading) => readings.find(({ met, metric }) => met && metric === reading.metric) === reading)
    .map((reading) => `${MEASURABLES[reading.metric].label} ${formatConditionValue(reading, reading.current)}`)
    .join(" · ");

export const describeLabels = (labels: AlertLabels) =>
  getDisplayLabels(labels)
    .map(([name, value]) => `${name} ${formatLabel(value)}`)
    .join(", ");

export const toSingleLine = (text: string) => text.replace(/[\p{Cc}\u2028\u2029]+/gu, " ");

/** Omits the `slo` label if `rule` is named after that SLO. */
export function formatAlertSummary(rule: string, labels: AlertLabels): string {
  const { slo, ...groupLabels } = labels;
  return toSingleLine(
    [rule, describeLabels(slo && rule.startsWith(slo) ? groupLabels : labels)].filter(Boolean).join(": "),
  );
}

export const describeFilter = (filter: Filter) =>
  Object.entries(filter)
    .map(([name, allowed]) => {
      const [verb, values] = Array.isArray(allowed) ? ["is", allowed] : ["is not", allowed.not];
      return `${name} ${verb} ${values.map(formatLabel).join(" or ")}`;
    })
    .join(" and ");

export function formatConditionValue({ metric, compare_to }: Condition, value: number | null): string {
  const { unit, subject } = MEASURABLES[metric];
  if (compare_to && value !== null) return `${formatValue("factor", value)}×`;
  return subject === "pool" && value !== null && value < 0 ? formatHeadroom(value) : formatValue(unit, value);
}

/** Everything but the metric's name: `above 5% over 5m`. */
export function describeThreshold(condition: Condition): string {
  const { op, value, window, minutes, forecast, compare_to, grace, filter } = condition;
  const showsWindow = window && (!isSignal(condition.metric) || MEASURABLES[condition.metric].subject === "slo");
  return [
    `${OPERATOR_LABELS[op]} ${formatConditionValue(condition, value)}`,
    compare_to && `that of ${compare_to} ago`,
    forecast && `in ${forecast}, on its trend`,
    minutes && `in ${minutes} of the minutes`,
    showsWindow && `over ${window}`,
    grace && `with ${grace} of grace`,
    filter && Object.keys(filter).length > 0 && `where ${describeFilter(filter)}`,
  ]
    .filter(Boolean)
    .join(" ");
}

export function describeConditionResult(reading: ConditionResult): string {
  const current = reading.current === null ? "unknown" : formatConditionValue(reading, reading.current);
  return `${MEASURABLES[reading.metric].label}: ${current} (${reading.met ? "met" : "not met"}: ${describeThreshold(reading)})`;
}

/** A longer list of met conditions mostly repeats one figure over several windows. */
const MAX_REPEATING_CONDITIONS = 4;

/** Describes the conditions that are met, or all if none is, as after a recovery. A long list has each figure once. */
export function describeReadings(readings: ConditionResult[]): string[] {
  const met = readings.filter((reading) => reading.met);
  const listed = met.length > 0 ? met : readings;
  if (met.length > 0 && met.length <= MAX_REPEATING_CONDITIONS) return met.map(describeConditionResult);
  const byFigure = Map.groupBy(listed, ({ metric, filter }) => JSON.stringify([metric, filter]));
  return [...byFigure.values()].flatMap((group) => group.slice(0, 1)).map(describeConditionResult);
}

export function describeExpression(when: RuleExpression, nested = false): string {
  if (isCondition(when)) return `${MEASURABLES[when.metric].label} ${describeThreshold(when)}`;
  const { requiredCount, parts } = normalizeCombination(when);
  const texts = parts.map((part) => describeExpression(part, true));
  const separator = requiredCount === parts.length ? " and " : requiredCount === 1 ? " or " : null;
  const text = separator ? texts.join(separator) : `at least ${requiredCount} of: ${texts.join("; ")}`;
  return nested && parts.length > 1 ? `(${text})` : text;
}

/** Keyed by metric. A metric's further conditions are `metric[2]` and so on. */
export function getValuesByMetric(readings: ConditionResult[]): Record<string, number | null> {
  const occurrences = new Map<string, number>();
  return Object.fromEntries(
    readings.map(({ metric, current }) => {
      const count = (occurrences.get(metric) ?? 0) + 1;
      occurrences.set(metric, count);
      return [count === 1 ? metric : `${metric}[${count}]`, current];
    }),
  );
}

import { randomUUID } from "node:crypto";
import type { AlertRow, RuleRow } from "#db/schema/alerts.ts";
import { floorTo } from "#lib/util/index.ts";
import { toMilliseconds } from "../durations.ts";
import { buildLabelsKey, calculateFingerprint, matchesFilter } from "../labels.ts";
import { usesSignals } from "../rules/conditions.ts";
import type { Rule } from "../rules/schema.ts";
import { isSignal } from "../rules/signals.ts";
import type { RuleEvaluator } from "./rule-evaluator.ts";
import { advanceAlertState, type RuleTiming } from "./state-machine.ts";

export const getRuleTiming = (rule: Rule): RuleTiming => ({
  for: toMilliseconds(rule.for),
  keepFiringFor: toMilliseconds(rule.keep_firing_for),
});

/** A rule with `every` is due in the first cycle after each multiple of `every`. */
export const isEvaluationDue = (every: number, lastEvaluatedAt: number, now: number) =>
  every === 0 || floorTo(now, every) > lastEvaluatedAt;

/** The changes that one evaluation cycle makes to the alerts table. */
export interface AlertChanges {
  /** New rows, and rows whose state changed. */
  changed: AlertRow[];
  /** Rows whose state did not change. `refresh()` returns the row with current values. */
  unchanged: { alert: AlertRow; refresh(): AlertRow }[];
  dropped: string[];
}

/** An alert is identified by its rule's id, its severity and its labels, so changing any of them closes it. */
export function matchesCurrentRule(
  alert: AlertRow,
  rule: Rule | undefined,
  merges: ReadonlyMap<string, string>,
): boolean {
  if (!rule?.enabled || rule.severity !== alert.severity) return false;
  if (!matchesFilter(alert.labels, rule.filter, merges)) return false;
  const isSignalRule = usesSignals(rule);
  if (isSignalRule !== alert.readings.some(({ metric }) => isSignal(metric))) return false;
  return isSignalRule || Object.keys(alert.labels).sort().join() === rule.group_by.toSorted().join();
}

export function closeForRuleChange(alert: AlertRow, now: number, changes: AlertChanges) {
  if (alert.firedAt === null) changes.dropped.push(alert.id);
  else changes.changed.push({ ...alert, resolvedAt: now, reason: "rule_changed" });
}

/** Advances the state machine for every group of one rule. `evaluator.groups` includes those of `openAlerts`. */
export function advanceRuleAlerts(
  { id, spec: rule }: RuleRow,
  evaluator: RuleEvaluator,
  openAlerts: AlertRow[],
  now: number,
  changes: AlertChanges,
) {
  const timing = getRuleTiming(rule);
  const conditionsHash = calculateFingerprint(JSON.stringify([rule.when, rule.window, rule.filter, rule.min_attempts]));
  const byKey = new Map(openAlerts.map((alert) => [buildLabelsKey(alert.labels), alert]));
  evaluator.groups.forEach(({ key, labels, lagMs }, groupIndex) => {
    const before = byKey.get(key) ?? null;
    const result = evaluator.evaluateGroup(groupIndex, now, before);
    // Conditions that stop being met because they were edited are not a recovery.
    if (before && result !== "met" && (before.conditionsHash ?? conditionsHash) !== conditionsHash) {
      closeForRuleChange(before, now, changes);
      return;
    }
    const after = advanceAlertState(before, result, timing, now);
    if (after === null) return;
    const readValues = () => ({ readings: evaluator.readConditions(groupIndex, now), readAt: now });

    if (typeof after === "string") {
      if (!before) return;
      if (after === "dropped") changes.dropped.push(before.id);
      else changes.changed.push({ ...before, ...readValues(), resolvedAt: now, reason: after });
    } else if (after === before && before.conditionsHash === conditionsHash && before.rule === rule.name) {
      changes.unchanged.push({ alert: before, refresh: () => ({ ...before, ...readValues() }) });
    } else {
      const values = readValues();
      const origin = before ?? {
        id: randomUUID(),
        ruleId: id,
        severity: rule.severity,
        labels,
        reachMs: Math.round(lagMs + toMilliseconds(rule.window)),
        resolvedAt: null,
        reason: null,
        muted: null,
        pool: null,
        pools: null,
        incidentId: null,
        acknowledgedBy: null,
        acknowledgedAt: null,
      };
      const firedReadings = before?.firedReadings ?? (after.firedAt === null ? null : values.readings);
      changes.changed.push({ ...origin, ...after, ...values, firedReadings, rule: rule.name, conditionsHash });
    }
  });
}

/** Clears `noDataSince` on the alerts in `closedAlerts` for which `evaluator` now has data that shows recovery. */
export function confirmRecoveries(
  evaluator: RuleEvaluator,
  closedAlerts: AlertRow[],
  now: number,
  changes: AlertChanges,
) {
  if (closedAlerts.length === 0) return;
  const alertsByKey = Map.groupBy(closedAlerts, ({ labels }) => buildLabelsKey(labels));
  evaluator.groups.forEach(({ key }, groupIndex) => {
    for (const alert of alertsByKey.get(key) ?? [])
      if (evaluator.evaluateGroup(groupIndex, now, alert) === "clear")
        changes.changed.push({ ...alert, noDataSince: null });
  });
}

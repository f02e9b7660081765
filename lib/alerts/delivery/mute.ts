import type { AlertRow, RuleRow, SilenceRow } from "#db/schema/alerts.ts";
import { matchesLabels } from "../labels.ts";
import type { NotificationAlert } from "../notification.ts";
import { getLongestWindow, usesSignals } from "../rules/conditions.ts";
import type { Rule } from "../rules/schema.ts";
import type { AlertRouter } from "./router.ts";

export const isSilenced = (
  alert: Pick<NotificationAlert, "ruleId" | "incidentId" | "labels">,
  silences: SilenceRow[],
) =>
  silences.some(
    ({ ruleId, incidentId, labels }) =>
      (ruleId === null || ruleId === alert.ruleId) &&
      (incidentId === null || incidentId === alert.incidentId) &&
      matchesLabels(alert.labels, labels),
  );

/** `residual` means that the inhibiting alert has resolved, but its data is still in this alert's window. */
export type Inhibition = "active" | "residual" | null;

/** Returns a function that applies `inhibited_by`. `alerts` are the open and recently resolved ones. */
export function createInhibitionResolver(rules: RuleRow[], alerts: AlertRow[], routeAlert: AlertRouter, now: number) {
  const inhibitorNames = new Set(rules.flatMap(({ spec }) => spec.inhibited_by));
  const inhibitors = new Map(rules.filter(({ name }) => inhibitorNames.has(name)).map(({ id, spec }) => [id, spec]));
  const sources = new Map<string, AlertRow[]>();
  for (const alert of alerts) {
    const rule = inhibitors.get(alert.ruleId);
    // An alert that is routed to no channel cannot inhibit, or nobody would be notified.
    if (rule && alert.firedAt !== null && routeAlert(alert, rule).length > 0)
      sources.getOrInsertComputed(rule.name, () => []).push(alert);
  }

  return (alert: AlertRow, rule: Rule): Inhibition => {
    if (rule.inhibited_by.length === 0) return null;
    const attributedLabels = alert.pool === null ? alert.labels : { ...alert.labels, pool: alert.pool };
    const matches = rule.inhibited_by
      .flatMap((name) => sources.get(name) ?? [])
      .filter((source) => matchesLabels(attributedLabels, source.labels));
    if (matches.some(({ resolvedAt }) => resolvedAt === null)) return "active";
    // A signal is a current state, so the data of an ended incident cannot keep it firing.
    const windowMs = usesSignals(rule) ? 0 : getLongestWindow(rule);
    const isInWindow = ({ resolvedAt }: AlertRow) =>
      resolvedAt !== null && alert.activeAt <= resolvedAt && now < resolvedAt + windowMs;
    return matches.some(isInWindow) ? "residual" : null;
  };
}

import { setImmediate as yieldToRequests } from "node:timers/promises";
import type { Database } from "#db/connect.ts";
import { isDatabaseOutage } from "#db/outage.ts";
import type { AlertRow } from "#db/schema/alerts.ts";
import type { Store } from "#lib/query/index.ts";
import { type Logger, UserError } from "#lib/util/index.ts";
import { planDeliveries, planHeartbeats } from "../delivery/plan.ts";
import { createAlertRouter } from "../delivery/router.ts";
import { isUnconfirmed } from "../delivery/thread.ts";
import { toMilliseconds } from "../durations.ts";
import { usesSignals } from "../rules/conditions.ts";
import { EvaluationBatch } from "./batch.ts";
import { correlateAlerts } from "./correlate.ts";
import { attributeAlertsToPools } from "./pool-attribution.ts";
import { loadSignalEvaluator } from "./signal-evaluator.ts";
import { type AlertStateSnapshot, commitEvaluationCycle, loadAlertStateSnapshot } from "./snapshot.ts";
import {
  type AlertChanges,
  advanceRuleAlerts,
  closeForRuleChange,
  confirmRecoveries,
  isEvaluationDue,
  matchesCurrentRule,
} from "./transitions.ts";

/** How many alerts with an unchanged state get their stored values refreshed per cycle, stalest first. */
const MAX_REFRESHED_ALERTS = 1000;
const RULES_BETWEEN_YIELDS = 100;

export interface EvaluationDependencies {
  db: Database;
  store: Store;
  log: Logger;
}

/** A rule that fails to evaluate keeps its alerts unchanged. A database outage aborts the cycle with no writes. */
async function evaluateRules({ store, log }: EvaluationDependencies, snapshot: AlertStateSnapshot, now: number) {
  const changes: AlertChanges = { changed: [], unchanged: [], dropped: [] };
  const { merges } = await store.settings.getSnapshot();
  const specs = new Map(snapshot.rules.map(({ id, spec }) => [id, spec]));
  const openAlertsByRule = new Map<string, AlertRow[]>();
  const unconfirmedAlertsByRule = new Map<string, AlertRow[]>();
  for (const alert of snapshot.alerts) {
    const isOpen = alert.resolvedAt === null;
    if (!isOpen && !isUnconfirmed(alert)) continue;
    if (matchesCurrentRule(alert, specs.get(alert.ruleId), merges))
      (isOpen ? openAlertsByRule : unconfirmedAlertsByRule).getOrInsertComputed(alert.ruleId, () => []).push(alert);
    else if (isOpen) closeForRuleChange(alert, now, changes);
    else changes.changed.push({ ...alert, noDataSince: null });
  }

  const period = { first: now, last: now, now };
  const batch = new EvaluationBatch(store, period);
  const lastEvaluatedAt = snapshot.evaluatedAt ?? 0;
  const dueRules = snapshot.rules.filter(
    ({ spec, updatedAt }) =>
      spec.enabled &&
      (updatedAt >= lastEvaluatedAt || isEvaluationDue(toMilliseconds(spec.every), lastEvaluatedAt, now)),
  );
  const prepared = dueRules.map((rule) => ({
    rule,
    createEvaluator: !usesSignals(rule.spec) && batch.prepareRule(rule.spec),
  }));
  await batch.load();

  const ruleErrors = [];
  for (const [index, { rule, createEvaluator }] of prepared.entries()) {
    if (index % RULES_BETWEEN_YIELDS === 0) await yieldToRequests();
    const alerts = openAlertsByRule.get(rule.id) ?? [];
    const openAlertLabels = alerts.map(({ labels }) => labels);
    let error: string | null = null;
    try {
      const evaluator = createEvaluator
        ? createEvaluator(openAlertLabels)
        : await loadSignalEvaluator(store, rule.spec, period, openAlertLabels);
      const firstChangeIndex = changes.changed.length;
      advanceRuleAlerts(rule, evaluator, alerts, now, changes);
      const unattributedAlerts = changes.changed
        .slice(firstChangeIndex)
        .filter(({ firedAt, resolvedAt, pools }) => firedAt !== null && resolvedAt === null && pools === null);
      confirmRecoveries(evaluator, unconfirmedAlertsByRule.get(rule.id) ?? [], now, changes);
      await attributeAlertsToPools(store, rule.spec, unattributedAlerts, now);
    } catch (err) {
      if (isDatabaseOutage(err)) throw err;
      error = err instanceof UserError ? err.message : "An internal error, which is in the server's log.";
      if (error !== rule.error) log.error({ err, rule: rule.name }, "A rule could not be evaluated");
    }
    if (error !== rule.error) ruleErrors.push({ id: rule.id, error });
  }
  return { changes, ruleErrors, specs };
}

/** Evaluates every due rule, then commits the new states and their deliveries in one transaction. */
export async function runEvaluationCycle(dependencies: EvaluationDependencies, now: number): Promise<boolean> {
  const snapshot = await loadAlertStateSnapshot(dependencies.db, now);
  const { changes, ruleErrors, specs } = await evaluateRules(dependencies, snapshot, now);

  const stalest = changes.unchanged.sort((a, b) => a.alert.readAt - b.alert.readAt).slice(0, MAX_REFRESHED_ALERTS);
  const written = new Map([...changes.changed, ...stalest.map(({ refresh }) => refresh())].map((row) => [row.id, row]));
  const current = new Map([...snapshot.alerts.map((row) => [row.id, row] as const), ...written]);
  for (const id of changes.dropped) current.delete(id);

  const routeAlert = await createAlertRouter(dependencies.store, snapshot.channels, now);
  const { changedAlerts, changedIncidents, ...muting } = correlateAlerts(
    snapshot,
    [...current.values()],
    specs,
    routeAlert,
    now,
  );
  for (const alert of changedAlerts) {
    current.set(alert.id, alert);
    written.set(alert.id, alert);
  }

  const plan = planDeliveries({ ...snapshot, ...muting, rules: specs, alerts: current, routeAlert }, now);
  const deliveries = [...plan.deliveries, ...planHeartbeats(snapshot, now)];
  const states = { alerts: [...written.values()], droppedAlerts: changes.dropped, incidents: changedIncidents };
  return commitEvaluationCycle(
    dependencies.db,
    { round: snapshot.round, ruleErrors, ...states, ...plan, deliveries },
    now,
  );
}

import type { AlertRow } from "#db/schema/alerts.ts";
import { assignIncidents } from "../correlation/assign-incidents.ts";
import { sharesPages } from "../correlation/scope.ts";
import { createInhibitionResolver, isSilenced } from "../delivery/mute.ts";
import type { AlertRouter } from "../delivery/router.ts";
import { isUrgent } from "../describe.ts";
import type { Rule } from "../rules/schema.ts";
import type { AlertStateSnapshot } from "./snapshot.ts";

/** Decides the incident and the mute reason of each open alert. `alerts` are those of `snapshot` after evaluation. */
export function correlateAlerts(
  snapshot: AlertStateSnapshot,
  alerts: AlertRow[],
  rules: ReadonlyMap<string, Rule>,
  routeAlert: AlertRouter,
  now: number,
) {
  const { silences, endedSilences } = snapshot;
  const getInhibition = createInhibitionResolver(snapshot.rules, alerts, routeAlert, now);
  const openAlerts = alerts.flatMap((alert) => {
    const rule = rules.get(alert.ruleId);
    return rule && alert.resolvedAt === null ? [{ alert, rule, inhibition: getInhibition(alert, rule) }] : [];
  });
  const residualAlertIds = new Set(
    openAlerts.filter(({ inhibition }) => inhibition === "residual").map(({ alert }) => alert.id),
  );
  const { assignments, changedIncidents } = assignIncidents(
    {
      incidents: snapshot.incidents,
      alerts: openAlerts.map(({ alert }) => alert).filter(({ firedAt }) => firedAt !== null),
      rules,
      residualAlertIds,
      silencedIncidentIds: new Set(silences.map(({ incidentId }) => incidentId)),
    },
    now,
  );
  const getIncidentId = (alert: AlertRow) => assignments.get(alert.id) ?? alert.incidentId;

  // A page that reaches no channel explains no ticket, or nobody would be notified.
  const pagingIncidentIds = new Set(
    openAlerts
      .filter(({ alert, rule }) => alert.firedAt !== null && sharesPages(rule) && routeAlert(alert, rule).length > 0)
      .map(({ alert }) => getIncidentId(alert)),
  );
  const resolvedIncidentIds = new Set(
    [...snapshot.incidents, ...changedIncidents].filter(({ resolvedAt }) => resolvedAt !== null).map(({ id }) => id),
  );
  const isExplainedTicket = (incidentId: string | null, rule: Rule) =>
    rule.join_incidents &&
    !isUrgent(rule.severity) &&
    incidentId !== null &&
    (pagingIncidentIds.has(incidentId) || resolvedIncidentIds.has(incidentId));

  const changedAlerts: AlertRow[] = [];
  const resumedAlertIds = new Set<string>();
  for (const { alert, rule, inhibition } of openAlerts) {
    const incidentId = getIncidentId(alert);
    const assigned = { ...alert, incidentId };
    const isInhibited = inhibition !== null || isExplainedTicket(incidentId, rule);
    const muted = isSilenced(assigned, silences) ? "silenced" : isInhibited ? "inhibited" : null;
    // `endedSilences` covers a silence that began and ended between two cycles, during which a delivery was cancelled.
    if (muted === null && (alert.muted === "silenced" || isSilenced(assigned, endedSilences)))
      resumedAlertIds.add(alert.id);
    if (muted !== alert.muted || incidentId !== alert.incidentId) changedAlerts.push({ ...assigned, muted });
  }
  return { changedAlerts, changedIncidents, resumedAlertIds, residualAlertIds };
}

import { and, eq, isNotNull, isNull, type SQL } from "drizzle-orm";
import type { Database } from "#db/connect.ts";
import { type AlertRow, alerts } from "#db/schema/alerts.ts";
import { incidentEvents, incidents } from "#db/schema/incidents.ts";
import type { Principal } from "#lib/auth/index.ts";
import { formatCount } from "#lib/util/index.ts";
import { findAlert, getAlert } from "./alerts.ts";
import { findIncident } from "./incidents/store.ts";
import { matchesLabels, pickLabels } from "./labels.ts";
import { getNotificationGroupLabels } from "./rules/routing.ts";
import { findRule } from "./rules/store.ts";
import { createConflictError, matchesAnyId } from "./storage.ts";

type Actor = Pick<Principal, "name" | "tenants">;

const IS_FIRING = and(isNull(alerts.resolvedAt), isNotNull(alerts.firedAt));

/** Acknowledges the alerts that match `condition`, or undoes that, and logs it in their incidents. Returns the count. */
function setAcknowledgement(
  { orm }: Database,
  condition: SQL | undefined,
  isAcknowledged: boolean,
  actor: Actor,
  now: number,
) {
  return orm.transaction(async (tx) => {
    const rows = await tx
      .update(alerts)
      .set({ acknowledgedBy: isAcknowledged ? actor.name : null, acknowledgedAt: isAcknowledged ? now : null })
      .where(and(condition, isAcknowledged ? isNull(alerts.acknowledgedAt) : isNotNull(alerts.acknowledgedAt)))
      .returning({ incidentId: alerts.incidentId });
    const rowsByIncident = Map.groupBy(rows, ({ incidentId }) => incidentId);
    const incidentIds = [...rowsByIncident.keys()].filter((id) => id !== null);
    for (const { id } of await tx
      .select({ id: incidents.id })
      .from(incidents)
      .where(matchesAnyId(incidents.id, incidentIds))) {
      const subject = formatCount(rowsByIncident.get(id)?.length ?? 0, "alert");
      const text = isAcknowledged ? `Acknowledged ${subject}` : `Withdrew the acknowledgement of ${subject}`;
      await tx
        .insert(incidentEvents)
        .values({ incidentId: id, ts: now, kind: "acknowledgement", text, author: actor.name });
    }
    return rows.length;
  });
}

/** Matches the firing alerts that share the notification of `alert`. */
async function matchNotificationGroup({ orm }: Database, alert: AlertRow): Promise<SQL> {
  const { spec } = await findRule(orm, alert.ruleId);
  const group = pickLabels(alert.labels, getNotificationGroupLabels(spec));
  const candidates = await orm
    .select()
    .from(alerts)
    .where(and(IS_FIRING, eq(alerts.ruleId, alert.ruleId)));
  const members = candidates.filter(
    ({ labels, incidentId }) =>
      matchesLabels(labels, group) && (!spec.join_incidents || incidentId === alert.incidentId),
  );
  return matchesAnyId(
    alerts.id,
    members.map(({ id }) => id),
  );
}

/** Acknowledges the alert `id` and the other firing alerts in its notification group, or undoes that. */
export async function setAlertAcknowledgement(
  db: Database,
  id: string,
  isAcknowledged: boolean,
  actor: Actor,
  now: number,
) {
  const alert = await findAlert(db, id, actor);
  if (alert.firedAt === null || alert.resolvedAt !== null)
    throw createConflictError("Only a firing alert can be acknowledged.");
  const condition = and(
    await matchNotificationGroup(db, alert),
    // Undoing leaves the acknowledgements that were made at another time.
    isAcknowledged ? undefined : eq(alerts.acknowledgedAt, alert.acknowledgedAt ?? 0),
  );
  const changedCount = await setAcknowledgement(db, condition, isAcknowledged, actor, now);
  return { ...(await getAlert(db, id, actor, now)), changed_alerts: changedCount };
}

/** Acknowledges every firing alert of the incident `id`, or undoes that. */
export async function setIncidentAcknowledgement(
  db: Database,
  id: string,
  isAcknowledged: boolean,
  actor: Actor,
  now: number,
) {
  const incident = await findIncident(db, id);
  if (incident.resolvedAt !== null) throw createConflictError("This incident has been resolved.");
  const condition = and(eq(alerts.incidentId, incident.id), isAcknowledged ? IS_FIRING : undefined);
  await setAcknowledgement(db, condition, isAcknowledged, actor, now);
}

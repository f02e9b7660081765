import { and, desc, eq, gte, inArray, isNull, lt, or, type SQL, sql } from "drizzle-orm";
import type { Database } from "#db/connect.ts";
import { isUuid } from "#db/references.ts";
import { type AlertRow, alertEvaluator, alertSilences, alerts } from "#db/schema/alerts.ts";
import { incidents } from "#db/schema/incidents.ts";
import type { Principal } from "#lib/auth/index.ts";
import { DAY, formatIsoTime } from "#lib/util/index.ts";
import { deleteDrainedChannels } from "./channels/retire.ts";
import { pruneDeliveries } from "./delivery/log.ts";
import { getValuesByMetric } from "./describe.ts";
import { getOpenState } from "./evaluation/state-machine.ts";
import { buildAlertLink } from "./link.ts";
import { getOnsetTime } from "./notification.ts";
import { SEVERITIES } from "./rules/severities.ts";
import { createNotFoundError } from "./storage.ts";
import type { Alert, AlertsResponse, ConditionResult } from "./types.ts";

export type Viewer = Pick<Principal, "tenants">;

const DELIVERY_LOG_RETENTION_MS = 30 * DAY;

const formatOptionalTime = (time: number | null) => (time === null ? null : formatIsoTime(time));

export function serializeAlert(row: AlertRow, { tenants }: Viewer, now: number): Alert {
  // Tenant-scoped viewers see neither condition filters, which can name other tenants, nor who acknowledged.
  const redactReadings = (readings: ConditionResult[]) =>
    tenants ? readings.map(({ filter, ...reading }) => reading) : readings;
  return {
    id: row.id,
    rule: row.rule,
    rule_id: row.ruleId,
    severity: row.severity,
    labels: row.labels,
    state: row.resolvedAt === null ? getOpenState(row) : "resolved",
    since: formatIsoTime(row.resolvedAt ?? row.noDataSince ?? row.firedAt ?? row.activeAt),
    values: getValuesByMetric(row.readings),
    conditions: redactReadings(row.readings),
    fired_conditions: row.firedReadings && redactReadings(row.firedReadings),
    active_at: formatIsoTime(row.activeAt),
    fired_at: formatOptionalTime(row.firedAt),
    resolved_at: formatOptionalTime(row.resolvedAt),
    reason: row.reason,
    acknowledged:
      row.acknowledgedAt === null
        ? null
        : { by: (!tenants && row.acknowledgedBy) || "an operator", at: formatIsoTime(row.acknowledgedAt) },
    muted: row.muted,
    incident_id: row.incidentId,
    link: buildAlertLink(row.labels, getOnsetTime([row]), row.resolvedAt ?? now),
  };
}

/** A tenant-scoped viewer sees only alerts whose `tenant` label is in `tenants`. */
export const buildVisibilityFilter = ({ tenants }: Viewer): SQL | undefined =>
  tenants ? inArray(sql`${alerts.labels} ->> 'tenant'`, [...tenants]) : undefined;

const getSortRank = (row: AlertRow) =>
  (row.firedAt === null ? 100 : 0) + (row.muted ? 10 : 0) + SEVERITIES.indexOf(row.severity);

export async function listOpenAlerts({ orm }: Database, viewer: Viewer, now: number): Promise<AlertsResponse> {
  const [rows, [evaluator]] = await Promise.all([
    orm
      .select()
      .from(alerts)
      .where(and(isNull(alerts.resolvedAt), buildVisibilityFilter(viewer))),
    orm.select().from(alertEvaluator),
  ]);
  rows.sort((a, b) => getSortRank(a) - getSortRank(b) || b.activeAt - a.activeAt || (a.id < b.id ? -1 : 1));
  return {
    alerts: rows.map((row) => serializeAlert(row, viewer, now)),
    evaluated_at: formatOptionalTime(evaluator?.evaluatedAt ?? null),
  };
}

interface AlertHistoryQuery {
  from: number;
  to: number;
  rule?: string;
  limit: number;
}

/** Lists the alerts that were firing at any time between `from` and `to`, newest first. */
export async function listAlertHistory(
  { orm }: Database,
  { from, to, rule, limit }: AlertHistoryQuery,
  viewer: Viewer,
  now: number,
) {
  const rows = await orm
    .select()
    .from(alerts)
    .where(
      and(
        lt(alerts.firedAt, to),
        or(isNull(alerts.resolvedAt), gte(alerts.resolvedAt, from)),
        rule === undefined ? undefined : isUuid(rule) ? eq(alerts.ruleId, rule) : eq(alerts.rule, rule),
        buildVisibilityFilter(viewer),
      ),
    )
    .orderBy(desc(alerts.firedAt))
    .limit(limit + 1);
  return {
    alerts: rows.slice(0, limit).map((row) => serializeAlert(row, viewer, now)),
    truncated: rows.length > limit,
  };
}

export async function findAlert({ orm }: Database, id: string, viewer: Viewer): Promise<AlertRow> {
  const [row] = isUuid(id)
    ? await orm
        .select()
        .from(alerts)
        .where(and(eq(alerts.id, id), buildVisibilityFilter(viewer)))
    : [];
  if (!row) throw createNotFoundError("alert", id);
  return row;
}

export const getAlert = async (db: Database, id: string, viewer: Viewer, now: number) =>
  serializeAlert(await findAlert(db, id, viewer), viewer, now);

export async function pruneAlertHistory(db: Database, retentionDays: number, now: number) {
  const { orm } = db;
  await orm.delete(alerts).where(lt(alerts.resolvedAt, now - retentionDays * DAY));
  await orm.delete(incidents).where(lt(incidents.resolvedAt, now - retentionDays * DAY));
  await orm.delete(alertSilences).where(lt(alertSilences.endsAt, now - DELIVERY_LOG_RETENTION_MS));
  await pruneDeliveries(db, now - DELIVERY_LOG_RETENTION_MS);
  await deleteDrainedChannels(orm);
}

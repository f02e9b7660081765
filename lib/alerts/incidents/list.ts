import { and, desc, eq, gte, isNull, lt, or, sql } from "drizzle-orm";
import type { Database } from "#db/connect.ts";
import { type AlertRow, alerts as alertsTable } from "#db/schema/alerts.ts";
import { type IncidentRow, incidents } from "#db/schema/incidents.ts";
import type { Store } from "#lib/query/index.ts";
import { floorTo, formatIsoTime, HOUR, MINUTE, SECOND, type TimeRange } from "#lib/util/index.ts";
import { buildVisibilityFilter, serializeAlert, type Viewer } from "../alerts.ts";
import { coversAlert } from "../correlation/scope.ts";
import { formatAlertSummary, isUrgent } from "../describe.ts";
import { diagnoseIncident, getIncidentEnd, listAlertTenants, measureImpact } from "./measure.ts";
import { loadIncidentAlerts } from "./store.ts";
import type { Incident, IncidentMeasurement } from "./types.ts";

export interface IncidentSources {
  db: Database;
  store: Store;
}

const MEASUREMENT_TTL_MS = 5 * SECOND;
/** Late records can change an incident's figures for this long after it resolves. */
const SETTLING_PERIOD_MS = HOUR;
/** Bounds the rollup reads of one request or job run. Further incidents keep their cached figures. */
const MAX_MEASUREMENTS = 20;
const ALL_TENANTS: Viewer = { tenants: null };

/** Rebuilds `row` from the `alerts` that a tenant-scoped viewer can see, so that it reveals nothing of other tenants. */
export function restrictIncident(row: IncidentRow, alerts: AlertRow[]): IncidentRow {
  const [firstAlert] = alerts;
  if (!firstAlert) return row;
  const resolvedAt = alerts.reduce(
    (latest, alert) => Math.max(latest, alert.resolvedAt ?? row.resolvedAt ?? Infinity),
    0,
  );
  return {
    ...row,
    title: formatAlertSummary(firstAlert.rule, firstAlert.labels),
    severity: firstAlert.severity,
    openedAt: Math.max(
      row.openedAt,
      alerts.reduce((earliest, { activeAt }) => Math.min(earliest, activeAt), Infinity),
    ),
    resolvedAt: resolvedAt === Infinity ? null : resolvedAt,
    pools: [...new Set(alerts.flatMap(({ pools }) => pools ?? []))],
    measurement: null,
    measuredAt: null,
  };
}

/** Measures an incident. The diagnosis covers all tenants, so it is read and cached only for an unscoped `viewer`. */
export async function measureIncident(
  { db, store }: IncidentSources,
  row: IncidentRow,
  alerts: AlertRow[],
  viewer: Viewer,
  now: number,
) {
  const impact = await measureImpact(store, row, alerts, now);
  if (viewer.tenants) return { measurement: impact, episode: null };
  const range = { from: floorTo(impact.startedAt, MINUTE), to: getIncidentEnd(row, now) };
  const episode = await diagnoseIncident(store, row.pools, range, now);
  const measurement = { ...impact, cause: episode?.cause ?? null };
  await db.orm.update(incidents).set({ measurement, measuredAt: now }).where(eq(incidents.id, row.id));
  return { measurement, episode };
}

export function serializeIncident(
  row: IncidentRow,
  alerts: AlertRow[],
  measurement: IncidentMeasurement | null,
  viewer: Viewer,
  now: number,
): Incident {
  // Only the open alerts that are as urgent as the incident decide its state.
  const leadingAlerts = alerts.filter(({ severity }) => isUrgent(severity) === isUrgent(row.severity));
  const openAlerts = row.resolvedAt === null ? leadingAlerts.filter(({ resolvedAt }) => resolvedAt === null) : [];
  const acknowledgedAlerts = leadingAlerts.filter(({ acknowledgedAt }) => acknowledgedAt !== null);
  const isAcknowledged = openAlerts.every(
    (alert) =>
      alert.acknowledgedAt !== null ||
      acknowledgedAlerts.some((other) => other.ruleId !== alert.ruleId && coversAlert(other, alert)),
  );
  const [acknowledgedAlert] = isAcknowledged ? acknowledgedAlerts : [];
  const holdsForAll = (predicate: (alert: AlertRow) => boolean) => openAlerts.length > 0 && openAlerts.every(predicate);
  const openState = holdsForAll(({ noDataSince }) => noDataSince !== null) ? "no_data" : "firing";
  return {
    id: row.id,
    state: row.resolvedAt === null ? openState : "resolved",
    severity: row.severity,
    title: row.title,
    started_at: formatIsoTime(measurement?.startedAt ?? row.openedAt),
    resolved_at: row.resolvedAt === null ? null : formatIsoTime(row.resolvedAt),
    pools: row.pools,
    cause: measurement?.cause ?? null,
    impacted_requests: measurement?.impactedRequests ?? null,
    tenants: listAlertTenants(alerts),
    alert_count: alerts.length,
    acknowledged: acknowledgedAlert ? serializeAlert(acknowledgedAlert, viewer, now).acknowledged : null,
    silenced: holdsForAll(({ muted }) => muted !== null) && openAlerts.some(({ muted }) => muted === "silenced"),
  };
}

const isMeasurementStale = ({ measuredAt, resolvedAt }: IncidentRow, now: number) =>
  measuredAt === null ||
  (now - measuredAt >= MEASUREMENT_TTL_MS && measuredAt < (resolvedAt ?? now) + SETTLING_PERIOD_MS);

interface IncidentQuery extends TimeRange {
  limit: number;
}

/** Lists the incidents that were open at any time in a range: the open ones first, then the newest first. */
export async function listIncidents(
  sources: IncidentSources,
  { from, to, limit }: IncidentQuery,
  viewer: Viewer,
  now: number,
) {
  const { db } = sources;
  const hasVisibleAlert = sql`exists (
    select from ${alertsTable} where ${buildVisibilityFilter(viewer)}
      and ${alertsTable.id} in (select value::uuid from json_array_elements_text(${incidents.alertIds})))`;
  const overlapsRange = and(
    lt(incidents.openedAt, to),
    or(isNull(incidents.resolvedAt), gte(incidents.resolvedAt, from)),
  );
  const rows = await db.orm
    .select()
    .from(incidents)
    .where(and(overlapsRange, viewer.tenants ? hasVisibleAlert : undefined))
    .orderBy(sql`${incidents.resolvedAt} is not null`, desc(incidents.openedAt), incidents.id)
    .limit(limit + 1);
  const listedRows = rows.slice(0, limit);
  const alertsByIncident = await loadIncidentAlerts(db, listedRows, viewer);
  const listed: Incident[] = [];
  let measurementCount = 0;
  for (const storedRow of listedRows) {
    const alerts = alertsByIncident.get(storedRow.id) ?? [];
    const row = viewer.tenants ? restrictIncident(storedRow, alerts) : storedRow;
    const isMeasured = isMeasurementStale(row, now) && measurementCount++ < MAX_MEASUREMENTS;
    const { measurement } = isMeasured ? await measureIncident(sources, row, alerts, viewer, now) : row;
    listed.push(serializeIncident(row, alerts, measurement, viewer, now));
  }
  return { incidents: listed, truncated: rows.length > limit };
}

/** Stores the figures of incidents that nobody has read, and the final figures of those that have settled. */
export async function measurePendingIncidents(sources: IncidentSources, now: number) {
  const { measuredAt, resolvedAt } = incidents;
  const settledAt = sql`${resolvedAt} + ${SETTLING_PERIOD_MS} * interval '1 millisecond'`;
  const rows = await sources.db.orm
    .select()
    .from(incidents)
    .where(or(isNull(measuredAt), and(lt(resolvedAt, now - SETTLING_PERIOD_MS), sql`${measuredAt} < ${settledAt}`)))
    .limit(MAX_MEASUREMENTS);
  const alertsByIncident = await loadIncidentAlerts(sources.db, rows, ALL_TENANTS);
  for (const row of rows) await measureIncident(sources, row, alertsByIncident.get(row.id) ?? [], ALL_TENANTS, now);
}

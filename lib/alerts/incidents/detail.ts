import { floorTo, MINUTE } from "#lib/util/index.ts";
import { serializeAlert, type Viewer } from "../alerts.ts";
import { createNotFoundError } from "../storage.ts";
import { type IncidentSources, measureIncident, restrictIncident, serializeIncident } from "./list.ts";
import { buildIncidentFilter, getIncidentEnd } from "./measure.ts";
import { findIncident, loadIncidentAlerts } from "./store.ts";
import { listAlertEvents, listIncidentEvents } from "./timeline.ts";
import type { IncidentDetail } from "./types.ts";

const MAX_LISTED_ALERTS = 200;
/** The timeline includes changes from this long before the onset, since one of them is often the cause. */
const TIMELINE_LOOKBACK_MS = 30 * MINUTE;

/** Reads an incident. A tenant-scoped `viewer` gets only the alerts and impact of those tenants. */
export async function getIncident(
  sources: IncidentSources,
  id: string,
  viewer: Viewer,
  now: number,
): Promise<IncidentDetail> {
  const storedRow = await findIncident(sources.db, id);
  const alerts = (await loadIncidentAlerts(sources.db, [storedRow], viewer)).get(storedRow.id) ?? [];
  if (viewer.tenants && alerts.length === 0) throw createNotFoundError("incident", id);
  const row = viewer.tenants ? restrictIncident(storedRow, alerts) : storedRow;
  const { measurement, episode } = await measureIncident(sources, row, alerts, viewer, now);
  const incident = serializeIncident(row, alerts, measurement, viewer, now);
  const range = { from: floorTo(measurement.startedAt, MINUTE) - TIMELINE_LOOKBACK_MS, to: getIncidentEnd(row, now) };
  const events = viewer.tenants
    ? listAlertEvents(alerts)
    : await listIncidentEvents(sources, row, alerts, incident.tenants, range, now);
  return {
    ...incident,
    filter: buildIncidentFilter(row, alerts),
    impact: {
      requests: measurement.requests,
      failed_requests: measurement.failedRequests,
      tenant_count: measurement.tenantCount,
      top_tenants: measurement.topTenants,
      duration_ms: Math.max(0, (row.resolvedAt ?? now) - measurement.startedAt),
    },
    trend: measurement.trend,
    episode,
    alerts: alerts.slice(0, MAX_LISTED_ALERTS).map((alert) => serializeAlert(alert, viewer, now)),
    timeline: events.sort((a, b) => Date.parse(a.ts) - Date.parse(b.ts)),
  };
}

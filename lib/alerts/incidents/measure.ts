import type { AlertRow } from "#db/schema/alerts.ts";
import type { IncidentState } from "#db/schema/incidents.ts";
import { diagnosePool, type Episode } from "#lib/analysis/index.ts";
import type { Filter } from "#lib/model/index.ts";
import { type GroupTimeline, readTimeline, type Store } from "#lib/query/index.ts";
import { ceilTo, floorTo, HOUR, MINUTE, maxBy, sumBy, type TimeRange } from "#lib/util/index.ts";
import { getCompleteDataEnd, iterateMinutes } from "../evaluation/windows.ts";
import type { IncidentMeasurement, IncidentTrend } from "./types.ts";

/** The onset is searched for over the first alert's window plus this, which allows for retries and their grace. */
const ONSET_MARGIN_MS = 10 * MINUTE;
const MAX_ONSET_LOOKBACK_MS = HOUR;
/** Impact before a gap this long belongs to something earlier. */
const MAX_IMPACT_GAP_MS = 3 * MINUTE;
const TREND_WINDOW_MS = 2 * MINUTE;
/** How far back the trend looks for the peak. */
const MAX_TREND_LOOKBACK_MS = 6 * HOUR;
const RECOVERED_IMPACT_RATE = 0.01;
/** The relative change in the impact rate that counts as improving or worsening. */
const SIGNIFICANT_CHANGE = 0.3;
const TOP_TENANT_COUNT = 10;
const MAX_DIAGNOSED_POOLS = 3;

/** The tenants that `alerts` name; empty if any of them is about all tenants. */
export const listAlertTenants = (alerts: AlertRow[]): string[] =>
  alerts.every(({ labels }) => labels.tenant) ? [...new Set(alerts.flatMap(({ labels }) => labels.tenant ?? []))] : [];

/** Returns the filter that selects the traffic of an incident; `null` if no pool or tenant is known. */
export function buildIncidentFilter({ pools }: IncidentState, alerts: AlertRow[]): Filter | null {
  const tenants = listAlertTenants(alerts);
  if (pools.length === 0 && tenants.length === 0) return null;
  return { ...(pools.length > 0 && { pool: pools }), ...(tenants.length > 0 && { tenant: tenants }) };
}

/** The end of the range that an incident's figures cover. */
export const getIncidentEnd = ({ resolvedAt }: IncidentState, now: number) => ceilTo((resolvedAt ?? now) + 1, MINUTE);

/** Returns the start of the run of impacted minutes in `[from, openedAt]` that ends last; `openedAt` if there is none. */
function findOnset(timeline: GroupTimeline, from: number, openedAt: number): number {
  let onset: number | undefined;
  for (const minute of [...iterateMinutes(from, openedAt)].reverse()) {
    if (onset !== undefined && onset - minute > MAX_IMPACT_GAP_MS) break;
    if (timeline.getValue("impacted_requests", minute, minute + MINUTE)) onset = minute;
  }
  return onset ?? openedAt;
}

/** Compares the impact rate of the last `TREND_WINDOW_MS` of `range` with the preceding window and with the peak. */
function calculateTrend(timeline: GroupTimeline, { from, to }: TimeRange): IncidentTrend {
  const readRate = (end: number) => timeline.getValue("impact_rate", Math.max(from, end - TREND_WINDOW_MS), end);
  const rates = [...iterateMinutes(from + MINUTE, to)].map(readRate);
  const knownRates = rates.filter((rate) => rate !== null);
  const [current = null, peak] = [rates.at(-1), knownRates.length > 0 ? Math.max(...knownRates) : null];
  const previous = rates.at(-1 - TREND_WINDOW_MS / MINUTE) ?? null;
  const getState = (): IncidentTrend["state"] => {
    if (current === null || peak === null) return "no_traffic";
    if (current <= RECOVERED_IMPACT_RATE) return "recovered";
    if (previous !== null && current > previous * (1 + SIGNIFICANT_CHANGE)) return "worsening";
    return current < peak * (1 - SIGNIFICANT_CHANGE) ? "improving" : "unchanged";
  };
  return { state: getState(), current_rate: current, peak_rate: peak };
}

/** Returns the episode with the most throttled attempts among the first pools of an incident. */
export async function diagnoseIncident(
  store: Store,
  pools: string[],
  range: TimeRange,
  now: number,
): Promise<Episode | null> {
  const episodes = await Promise.all(
    pools.slice(0, MAX_DIAGNOSED_POOLS).map((pool) => diagnosePool(store, pool, range, now)),
  );
  return (
    maxBy(
      episodes.filter((episode) => episode !== null),
      ({ throttled }) => throttled,
    ) ?? null
  );
}

/** Reads the onset, impact and trend of an incident from the rollups. It leaves `cause` as `null`. */
export async function measureImpact(
  store: Store,
  incident: IncidentState,
  alerts: AlertRow[],
  now: number,
): Promise<IncidentMeasurement> {
  const { openedAt } = incident;
  const filter = buildIncidentFilter(incident, alerts);
  const unknown = { requests: null, impactedRequests: null, failedRequests: null, tenantCount: null };
  const unmeasured = { startedAt: openedAt, cause: null, ...unknown, topTenants: [], trend: null };
  if (!filter) return unmeasured;

  // An alert that outlasted an earlier incident has had its earlier impact counted there.
  const firstAlert = maxBy(alerts, ({ activeAt }) => -activeAt);
  const isContinuation = !firstAlert || firstAlert.activeAt < openedAt;
  const lookbackMs = isContinuation ? 0 : Math.min(firstAlert.reachMs + ONSET_MARGIN_MS, MAX_ONSET_LOOKBACK_MS);
  const from = floorTo(openedAt - lookbackMs, MINUTE);
  const to = Math.max(getIncidentEnd(incident, now), ceilTo(openedAt + 1, MINUTE));
  const trendFrom = Math.max(from, to - MAX_TREND_LOOKBACK_MS);
  const minutes = [...iterateMinutes(from, openedAt + MINUTE), ...iterateMinutes(trendFrom, to)];
  const metrics = ["requests", "failed_requests", "impacted_requests", "impact_rate"] as const;
  const edges = [...new Set(minutes)].sort((a, b) => a - b);
  const [total] = (await readTimeline(store, { metrics, edges, group_by: [], filter }, now)).groups;
  if (!total) return unmeasured;

  const startedAt = findOnset(total, from, openedAt);
  const start = floorTo(startedAt, MINUTE);
  const { groups } = await readTimeline(store, { metrics, edges: [start, to], group_by: ["tenant"], filter }, now);
  const tenants = groups
    .map((group) => ({
      tenant: group.labels.tenant ?? null,
      impacted_requests: group.getValue("impacted_requests", start, to) ?? 0,
    }))
    .filter(({ impacted_requests }) => impacted_requests > 0)
    .sort((a, b) => b.impacted_requests - a.impacted_requests);
  const trendStart = Math.max(start, trendFrom);
  const completeUntil = Math.min(to, floorTo(getCompleteDataEnd(now, total.lag_ms), MINUTE));
  return {
    startedAt,
    cause: null,
    requests: total.getValue("requests", start, to),
    impactedRequests: total.getValue("impacted_requests", start, to),
    failedRequests: total.getValue("failed_requests", start, to),
    tenantCount: sumBy(tenants, ({ tenant }) => Number(tenant !== null)),
    topTenants: tenants.slice(0, TOP_TENANT_COUNT),
    trend: calculateTrend(total, { from: trendStart, to: Math.max(completeUntil, trendStart + MINUTE) }),
  };
}

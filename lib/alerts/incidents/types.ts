import type { Episode } from "#lib/analysis/index.ts";
import type { Cause, Filter } from "#lib/model/index.ts";
import type { Severity } from "../rules/severities.ts";
import type { Alert } from "../types.ts";

export const TREND_STATES = ["recovered", "improving", "unchanged", "worsening", "no_traffic"] as const;

/** The share of requests that are impacted now, compared with earlier in the incident. */
export interface IncidentTrend {
  state: (typeof TREND_STATES)[number];
  current_rate: number | null;
  peak_rate: number | null;
}

/** The figures of an incident that are read from the rollups. A figure is `null` if no pool or tenant is known. */
export interface IncidentMeasurement {
  startedAt: number;
  cause: Cause | null;
  requests: number | null;
  impactedRequests: number | null;
  failedRequests: number | null;
  tenantCount: number | null;
  /** The tenants with the most impacted requests. */
  topTenants: { tenant: string | null; impacted_requests: number }[];
  trend: IncidentTrend | null;
}

/** An entry of `GET /api/v1/incidents`. */
export interface Incident {
  id: string;
  state: "firing" | "no_data" | "resolved";
  severity: Severity;
  title: string;
  started_at: string;
  resolved_at: string | null;
  pools: string[];
  cause: Cause | null;
  impacted_requests: number | null;
  /** The tenants that its alerts name; empty if any alert is about all tenants. */
  tenants: string[];
  alert_count: number;
  acknowledged: Alert["acknowledged"];
  silenced: boolean;
}

export const TIMELINE_KINDS = [
  "alert",
  "delivery",
  "acknowledgement",
  "silence",
  "limit",
  "annotation",
  "override",
  "note",
] as const;

export interface TimelineEvent {
  ts: string;
  kind: (typeof TIMELINE_KINDS)[number];
  text: string;
  /** The id of the alert, delivery, silence, annotation, override or note. */
  id: string | null;
  author: string | null;
}

/** The body of `GET /api/v1/incidents/ID`. */
export interface IncidentDetail extends Incident {
  /** Selects the traffic that its figures cover; `null` if it concerns no traffic, as a budget alert does. */
  filter: Filter | null;
  impact: {
    requests: number | null;
    failed_requests: number | null;
    tenant_count: number | null;
    top_tenants: IncidentMeasurement["topTenants"];
    duration_ms: number;
  };
  trend: IncidentTrend | null;
  episode: Episode | null;
  /** Up to 200, in order of precedence. */
  alerts: Alert[];
  timeline: TimelineEvent[];
}

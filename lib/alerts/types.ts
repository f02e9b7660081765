import type { Condition } from "./rules/conditions.ts";
import type { Rule } from "./rules/schema.ts";
import type { Severity } from "./rules/severities.ts";

/** The labels of an alert's group; `null` is the absent label. */
export type AlertLabels = Record<string, string | null>;

/** `no_data` is a firing alert whose traffic has stopped, so recovery cannot be determined. */
export type OpenState = "pending" | "firing" | "no_data";
export type CloseReason = "recovered" | "no_data" | "rule_changed";
/** `rerouted` closes an alert at one receiver only: it is still open, and no longer sent there. */
export type ResolutionReason = CloseReason | "rerouted";

/** A condition and its evaluated value. */
export interface ConditionResult extends Condition {
  window: string;
  current: number | null;
  met: boolean;
}

/** An entry of `GET /api/v1/alerts` and `GET /api/v1/alerts/history`. */
export interface Alert {
  id: string;
  rule: string;
  rule_id: string;
  severity: Severity;
  labels: AlertLabels;
  state: OpenState | "resolved";
  /** When it entered that state. */
  since: string;
  /** The latest values, by metric. */
  values: Record<string, number | null>;
  conditions: ConditionResult[];
  /** The conditions as they stood when it fired. */
  fired_conditions: ConditionResult[] | null;
  /** When its conditions were first met. */
  active_at: string;
  fired_at: string | null;
  resolved_at: string | null;
  reason: CloseReason | null;
  acknowledged: { by: string; at: string } | null;
  muted: "silenced" | "inhibited" | null;
  /** `null` while it is pending. */
  incident_id: string | null;
  /** The path of the page that shows its pool or tenant around that time. */
  link: string;
}

export interface AlertsResponse {
  alerts: Alert[];
  /** The time of the latest evaluation cycle. */
  evaluated_at: string | null;
}

export interface StoredRule extends Rule {
  id: string;
  created_at: string;
  updated_at: string;
  /** Why its latest evaluation failed. */
  error: string | null;
}

export interface ListedRule extends StoredRule {
  /** The enabled channels that its alerts would reach. */
  receivers: string[];
}

/** A newer version of a built-in rule that the user has edited. `id` and `name` are the saved rule's. */
export interface RuleUpdate {
  id: string;
  name: string;
  rule: Rule;
}

export interface BacktestEpisode {
  labels: AlertLabels;
  fired_at: string;
  resolved_at: string | null;
  reason: CloseReason | null;
}

export interface BacktestResponse {
  episodes: BacktestEpisode[];
  /** The range that was used. */
  from: string;
  to: string;
  /** Why that range begins later than the requested one. */
  warning?: string;
}

export interface Silence {
  id: string;
  rule: string | null;
  incident: string | null;
  labels: AlertLabels;
  starts_at: string;
  ends_at: string;
  comment: string;
  created_by: string;
}

export type DeliveryKind = "firing" | "update" | "repeat" | "acknowledged" | "resolved" | "heartbeat" | "test";

export interface DeliveryAttempt {
  /** Its number, from 1. Earlier releases did not store it. */
  attempt?: number;
  at: string;
  ok: boolean;
  result: string;
}

export interface Delivery {
  id: string;
  channel: string;
  rule: string;
  kind: DeliveryKind;
  alerts: number;
  state: "queued" | "delivered" | "failed" | "cancelled";
  created_at: string;
  next_try_at: string | null;
  tries: number;
  /** The latest attempts, oldest first. */
  log: DeliveryAttempt[];
}

export interface PreviewResponse {
  /** Those that meet the most conditions now, up to 50. */
  groups: { labels: AlertLabels; met: boolean; conditions: ConditionResult[] }[];
  total_groups: number;
  met_groups: number;
  /** One group's conditions as the rule would have read them at each time; `null` where there is no history. */
  trace: { labels: AlertLabels; times: number[]; values: (number | null)[][] } | null;
}

/** The times at which rules are evaluated: one instant for a live cycle, a range for a backtest. */
export interface EvaluationPeriod {
  first: number;
  last: number;
  now: number;
}

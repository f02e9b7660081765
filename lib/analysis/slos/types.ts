import type { Dimension, Filter, GroupLabels } from "#lib/model/index.ts";
import type { QueryWarning } from "#lib/query/index.ts";

export const LATENCY_METRICS = ["e2e_ms", "ttft_ms"] as const;

export type Indicator =
  | { type: "availability" }
  | { type: "impact" }
  | { type: "latency"; metric: (typeof LATENCY_METRICS)[number]; threshold_ms: number };

/** What an SLO measures, and the share of it that must be good. */
export interface Objective {
  target: number;
  /** A duration, or `month`. */
  window: string;
  filter: Filter;
  group_by: Dimension[];
  indicator: Indicator;
}

/** The ratios are `null` without requests. */
export interface SloStatusRow {
  labels: GroupLabels;
  good: number;
  total: number;
  sli: number | null;
  /** Negative once the objective is missed. */
  error_budget_remaining: number | null;
  /** 1 spends exactly the budget over the window. */
  burn_rate_1h: number | null;
}

/** `GET /api/v1/slos/ID/status` */
export interface SloStatus {
  /** Least budget remaining first. */
  rows: SloStatusRow[];
  /** Groups before `limit`, and how many of them have overspent their budget. */
  groups: number;
  groups_missed: number;
  from: string;
  to: string;
  warnings: QueryWarning[];
}

/** The bad requests of one tenant, pool or incident, and their share of the whole error budget. */
export interface BudgetSpend {
  bad: number;
  total: number;
  budget_spent: number;
}

export interface SloIncident {
  id: string;
  title: string;
  started_at: string;
  resolved_at: string | null;
  pools: readonly string[];
}

/** `POST /api/v1/slos/preview` */
export interface SloReport extends SloStatus {
  /** All groups together, as are the fields below. */
  overall: SloStatusRow;
  /** The budget remaining at the end of each step, as a share of the whole window's budget. */
  burn_down: { ts: string; error_budget_remaining: number | null; burn_rate: number | null }[];
  tenants: (BudgetSpend & { name: string | null })[];
  pools: (BudgetSpend & { name: string | null })[];
  incidents: (BudgetSpend & SloIncident)[];
}

import type { LimitKind } from "#lib/model/index.ts";
import type { KnownLimit, LimitGauge, QueryWarning } from "#lib/query/index.ts";
import type { Budget } from "#lib/settings/index.ts";

/** What each per-minute limit and each daily limit counts. */
export const MINUTE_LIMIT_UNITS = { rpm: "requests", tpm: "tokens", input_tpm: "input", output_tpm: "output" } as const;
export const DAILY_LIMIT_UNITS = { rpd: "requests", tpd: "tokens" } as const;
export type MinuteLimitKind = keyof typeof MINUTE_LIMIT_UNITS;
export type DailyLimitKind = keyof typeof DAILY_LIMIT_UNITS;
export const MINUTE_LIMIT_KINDS = Object.keys(MINUTE_LIMIT_UNITS) as MinuteLimitKind[];
export const DAILY_LIMIT_KINDS = Object.keys(DAILY_LIMIT_UNITS) as DailyLimitKind[];

export interface Advisory {
  type: "flipping_limit" | "lowered_limit" | "unlogged_consumers" | "unused_reservation" | "caching" | "ramp";
  severity: "warning" | "note";
  title: string;
  detail: string;
  advice: string;
  /** The most representative minute. */
  at: string | null;
  /** The numbers in `detail`, in machine-readable form. */
  figures: Record<string, number | null>;
}

/** One limit over a range. */
export interface LimitSummary {
  kind: LimitKind;
  worst: LimitGauge;
  worst_at: string;
  /** The range's minutes since the pool's first traffic, less those with traffic and no known limit. */
  minutes: number;
  minutes_near_limit: number;
  share_near_limit: number;
}

/** The window of `seconds` whole seconds with the highest charge. */
export interface PeakBurst {
  kind: MinuteLimitKind;
  seconds: number;
  at: string;
  charged: number;
  /** That minute's limit, prorated to `seconds`. */
  allowance: number | null;
}

export interface DailyForecast {
  pool: string;
  kind: DailyLimitKind;
  limit: KnownLimit;
  remaining: number;
  /** Usage rate. */
  per_hour: number;
  /** The quota refills continuously, and `resets_at` is when it would be full if traffic stopped. */
  refills: boolean;
  resets_at: string;
  /** `null` unless it runs out before it resets or, if it refills, within a day. */
  exhausted_at: string | null;
}

export interface BudgetForecast extends Budget {
  /** `null` when nothing this month has a price. */
  spent_usd: number | null;
  unpriced_attempts: number;
  projected_usd: number | null;
  resets_at: string;
  /** `null` unless it runs out before the month ends. */
  exhausted_at: string | null;
  /** Those of `spent_usd`. */
  warnings: QueryWarning[];
}

export interface ForecastsResponse {
  daily: DailyForecast[];
  budgets: BudgetForecast[];
}

/** The response of `GET /api/v1/advisories`. */
export interface PoolReport {
  pool: string;
  /** The range that was used. */
  from: string;
  to: string;
  /** Bursts, unlogged consumers and reservations are read from this time on: the range's last day. */
  detail_from: string;
  limits: LimitSummary[];
  bursts: PeakBurst[];
  /** As of now, whatever the range. */
  daily: DailyForecast[];
  advisories: Advisory[];
}

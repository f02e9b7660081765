import type { LimitKind } from "#lib/model/index.ts";

/** Demand is projected this many days ahead. */
export const FORECAST_RANGE_DAYS = 180;

/** Worst first. `exceeded` means that demand already reaches the limit on several days a week. */
export const GROWTH_STATUSES = ["exceeded", "growing", "no_trend", "falling", "insufficient_history"] as const;
export type GrowthStatus = (typeof GROWTH_STATUSES)[number];

/** The first day on which demand reaches a limit: the median, and the 10th and 90th percentiles. */
export interface LimitCrossing<Day = string> {
  expected: Day;
  earliest: Day;
  /** `null` if it is beyond the horizon. */
  latest: Day | null;
}

/** Demand against one limit. Demand excludes retries; a day's peak is its busiest minute, or its total for a daily limit. */
export interface LimitForecast {
  kind: LimitKind;
  limit: number | null;
  /** The highest peak of the last 7 days and today. */
  peak_demand: number;
  /** `peak_demand` ÷ `limit`. */
  utilisation: number | null;
  status: GrowthStatus;
  /** As a share of today's trend value; `null` without a trend. */
  weekly_growth: number | null;
  /** Dates in the reporting time zone; `null` if no crossing is expected within the horizon. */
  crossing: LimitCrossing | null;
  days_until_crossing: number | null;
  /** `null` if the present limit is enough. */
  recommended_limit: number | null;
  /** From the first day of history to four weeks ahead. */
  days: { ts: string; peak: number | null; trend: number | null }[];
}

export interface PoolForecast {
  pool: string;
  /** The binding limit is first. */
  limits: [LimitForecast, ...LimitForecast[]];
  /** For the provider's quota increase form; `null` if no limit needs raising. */
  request_text: string | null;
}

/** `GET /api/v1/capacity/forecast` */
export interface CapacityForecast {
  timezone: string;
  /** Worst first. */
  pools: PoolForecast[];
}

import { SeededRandom } from "#lib/simulator/index.ts";
import { type DailyValue, evaluateCurve, fitTrend, getWeekday, type Trend } from "./trend.ts";
import { FORECAST_RANGE_DAYS, type GrowthStatus, type LimitCrossing } from "./types.ts";

const PATH_COUNT = 200;
/** A fit's standard errors omit the uncertainty of its weekday factors, its outliers and its change point. */
const ERROR_INFLATION = 1.5;
const MIN_WEEKLY_GROWTH = 0.01;
/** Demand that reached the limit on this many of the last 7 days and today has outgrown it. */
const MIN_DAYS_AT_LIMIT = 3;
/** A recommended limit keeps the demand of this many days ahead at `RECOMMENDED_UTILISATION`. */
export const RECOMMENDATION_DAYS = 90;
export const RECOMMENDED_UTILISATION = 0.8;

export interface DemandProjection {
  status: GrowthStatus;
  /** Set only if it is significant. */
  trend: Trend | null;
  peak: number;
  weeklyGrowth: number | null;
  /** In days from today. */
  crossing: LimitCrossing<number> | null;
  recommendedLimit: number | null;
}

/**
 * Simulates the first day on which demand reaches `limit`. Each path draws a curve, its parameters and each day's noise,
 * because a noisy series crosses earlier than its trend does.
 */
function simulateCrossing({ curves, confidence, weekdayFactors }: Trend, limit: number): DemandProjection["crossing"] {
  const random = new SeededRandom(1);
  const days = Array.from({ length: PATH_COUNT }, () => {
    const fitted = curves[random.nextBoolean(confidence) ? 0 : 1];
    const curve = {
      ...fitted,
      level: fitted.level + ERROR_INFLATION * fitted.levelError * random.nextNormal(),
      slope: fitted.slope + ERROR_INFLATION * fitted.slopeError * random.nextNormal(),
    };
    for (let day = 0; day <= FORECAST_RANGE_DAYS; day++) {
      const expected = evaluateCurve(curve, day) * (weekdayFactors.get(getWeekday(day)) ?? 0);
      if (expected * Math.exp(curve.noise * random.nextNormal()) >= limit) return day;
    }
    return Number.POSITIVE_INFINITY;
  }).sort((a, b) => a - b || 0);
  const [earliest, expected, latest] = [0.1, 0.5, 0.9].map((quantile) => days[quantile * PATH_COUNT]) as number[];
  if (expected === undefined || earliest === undefined || !Number.isFinite(expected)) return null;
  return { earliest, expected, latest: Number.isFinite(latest) ? (latest ?? null) : null };
}

/** Rounds up to two significant digits. */
function roundUpLimit(value: number): number {
  const unit = 10 ** Math.max(0, Math.floor(Math.log10(value)) - 1);
  return Math.ceil(value / unit) * unit;
}

/** Projects daily `peaks` against `limit`. Day 0 is today, which is incomplete and therefore not fitted. */
export function projectDemand(peaks: readonly DailyValue[], limit: number | null): DemandProjection {
  const recent = peaks.filter(({ day }) => day >= -7).map(({ value }) => value);
  const peak = Math.max(0, ...recent);
  const fitted = fitTrend(peaks.filter(({ day }) => day < 0));
  const [level = 0, nextLevel = 0] = fitted ? [0, 1].map((day) => evaluateCurve(fitted.curves[0], day)) : [];
  const growth = level > 0 ? (7 * (nextLevel - level)) / level : 0;
  const trend = fitted?.significant && Math.abs(growth) >= MIN_WEEKLY_GROWTH ? fitted : null;

  const isGrowing = trend !== null && growth > 0;
  const isFalling = trend !== null && growth < 0;
  const isExceeded =
    limit !== null &&
    recent.filter((value) => value > 0 && value >= limit).length >= MIN_DAYS_AT_LIMIT &&
    !(isFalling && level < limit);
  let crossing: DemandProjection["crossing"] = null;
  if (isExceeded) crossing = { earliest: 0, expected: 0, latest: 0 };
  else if (isGrowing && limit !== null) crossing = simulateCrossing(trend, limit);

  // Extrapolates linearly: compounding four weeks of growth for a quarter gives a figure that no provider would approve.
  const futurePeak = Math.max(peak, isGrowing ? level * (1 + (growth * RECOMMENDATION_DAYS) / 7) : 0);
  const requiredLimit = roundUpLimit(futurePeak / RECOMMENDED_UTILISATION);
  const trendStatus = isGrowing ? "growing" : isFalling ? "falling" : fitted ? "no_trend" : "insufficient_history";
  return {
    status: isExceeded ? "exceeded" : trendStatus,
    trend,
    peak,
    weeklyGrowth: trend && growth,
    crossing,
    recommendedLimit: crossing && limit !== null && requiredLimit > limit ? requiredLimit : null,
  };
}

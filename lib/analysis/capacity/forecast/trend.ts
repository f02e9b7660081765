import { maxBy, meanBy, sumBy } from "#lib/util/index.ts";

export interface DailyValue {
  /** Days from today, so history is negative. */
  day: number;
  value: number;
}

/** A least-squares line through the values, or through their logarithms if `exponential`. */
export interface GrowthCurve {
  exponential: boolean;
  meanDay: number;
  /** The line's value at `meanDay`. */
  level: number;
  slope: number;
  levelError: number;
  slopeError: number;
  /** The standard deviation of log(value ÷ curve). */
  noise: number;
}

/** A series as a curve times a factor for each day of the week. */
export interface Trend {
  /** The linear and the exponential fit, the better one first. */
  curves: [GrowthCurve, GrowthCurve];
  /** The likelihood of the first curve, from 0.5 to 1. */
  confidence: number;
  /** By `getWeekday`, relative to the busiest. Absent for a weekday without traffic. */
  weekdayFactors: ReadonlyMap<number, number>;
  /** The first day that was fitted. */
  firstDay: number;
  /** Whether the slope differs from zero by more than noise explains. */
  significant: boolean;
}

/** Two weeks are needed to separate growth from the weekly cycle. */
const MIN_HISTORY_DAYS = 14;
const MIN_POINT_COUNT = 10;
const MIN_SEGMENT_LENGTH = 5;
/** Weekdays below this share of the busiest one are not fitted: they are noisy and never reach a limit first. */
const MIN_WEEKDAY_FACTOR = 0.5;
/** A change point is accepted if two curves, or two constants, leave at most this share of one curve's variance. */
const TWO_CURVES_VARIANCE_RATIO = 0.35;
const TWO_CONSTANTS_VARIANCE_RATIO = 0.7;
const MIN_T_STATISTIC = 3;
const MIN_NOISE = 0.001;

export const getWeekday = (day: number) => ((day % 7) + 7) % 7;

function calculateMedian(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return ((sorted[(sorted.length - 1) >> 1] ?? 0) + (sorted[sorted.length >> 1] ?? 0)) / 2;
}

export function evaluateCurve({ exponential, meanDay, level, slope }: GrowthCurve, day: number): number {
  const value = level + slope * (day - meanDay);
  return exponential ? Math.exp(value) : Math.max(0, value);
}

/** Removes growth with the seasonal Theil–Sen slope, which compares only days that are whole weeks apart. */
function estimateWeekdayFactors(points: readonly DailyValue[]): Map<number, number> {
  const weekdays = [...Map.groupBy(points, ({ day }) => getWeekday(day))];
  const slope = calculateMedian(
    weekdays.flatMap(([, days]) =>
      days.flatMap((a, index) => days.slice(index + 1).map((b) => Math.log(b.value / a.value) / (b.day - a.day))),
    ),
  );
  const levels = weekdays.map(([weekday, days]) => ({
    weekday,
    level: calculateMedian(days.map(({ day, value }) => Math.log(value) - slope * day)),
  }));
  const highest = maxBy(levels, ({ level }) => level)?.level ?? 0;
  return new Map(levels.map(({ weekday, level }) => [weekday, Math.exp(level - highest)]));
}

/** A Hampel filter: drops a spike or a dip, such as a backfill or a partly logged day, but not a level shift. */
function removeOutliers(points: readonly DailyValue[]): DailyValue[] {
  const logs = points.map(({ value }) => Math.log(value));
  const typicalChange = calculateMedian(logs.slice(1).map((log, index) => Math.abs(log - (logs[index] ?? 0))));
  const tolerance = Math.max(0.1, 4.5 * typicalChange);
  return points.filter((_, index) => {
    const start = Math.max(0, Math.min(index - 2, logs.length - 5));
    return Math.abs((logs[index] ?? 0) - calculateMedian(logs.slice(start, start + 5))) <= tolerance;
  });
}

/** `freedomShare` is the share of the degrees of freedom that the weekday factors left. */
function fitCurve(points: readonly DailyValue[], exponential: boolean, freedomShare: number): GrowthCurve {
  const transform = ({ value }: DailyValue) => (exponential ? Math.log(value) : value);
  const meanDay = meanBy(points, ({ day }) => day);
  const level = meanBy(points, transform);
  const daySquares = sumBy(points, ({ day }) => (day - meanDay) ** 2);
  const slope = sumBy(points, (point) => (point.day - meanDay) * (transform(point) - level)) / daySquares;
  const curve = { exponential, meanDay, level, slope, levelError: 0, slopeError: 0, noise: 0 };

  const residuals = points.map(({ day, value }) => Math.log(value / Math.max(evaluateCurve(curve, day), value / 100)));
  const squares = sumBy(residuals, (residual) => residual ** 2);
  const noise = Math.max(MIN_NOISE, Math.sqrt(squares / ((points.length - 2) * freedomShare)));
  // Correlated residuals carry less information than their count implies.
  const laggedProducts = residuals.reduce((sum, residual, index) => sum + residual * (residuals[index - 1] ?? 0), 0);
  const correlation = Math.min(0.8, Math.max(0, laggedProducts / squares || 0));
  const error = noise * (exponential ? 1 : level) * Math.sqrt((1 + correlation) / (1 - correlation));
  return { ...curve, noise, levelError: error / Math.sqrt(points.length), slopeError: error / Math.sqrt(daySquares) };
}

const fitCurves = (points: readonly DailyValue[], freedomShare: number) =>
  [fitCurve(points, false, freedomShare), fitCurve(points, true, freedomShare)].sort(
    (a, b) => a.noise - b.noise,
  ) as Trend["curves"];

const sumSquaresAroundCurve = (points: DailyValue[]) => fitCurves(points, 1)[0].noise ** 2 * (points.length - 2);

function sumSquaresAroundMean(points: DailyValue[]): number {
  const mean = meanBy(points, ({ value }) => Math.log(value));
  return sumBy(points, ({ value }) => (Math.log(value) - mean) ** 2);
}

/** Returns the points after a level shift or a change of slope, or all of them if there is none. */
function selectLatestSegment(points: DailyValue[]): DailyValue[] {
  let best = { index: 0, squares: sumSquaresAroundCurve(points) };
  for (let index = MIN_SEGMENT_LENGTH; index <= points.length - MIN_SEGMENT_LENGTH; index++) {
    const segments = [points.slice(0, index), points.slice(index)];
    const squares = Math.min(
      sumBy(segments, sumSquaresAroundCurve) / TWO_CURVES_VARIANCE_RATIO,
      sumBy(segments, sumSquaresAroundMean) / TWO_CONSTANTS_VARIANCE_RATIO,
    );
    if (squares < best.squares) best = { index, squares };
  }
  return points.slice(best.index);
}

/** Fits `history`, which is ascending by day. Returns `null` if it is too short. Days without traffic are unknown. */
export function fitTrend(history: readonly DailyValue[]): Trend | null {
  const points = history.filter(({ value }) => value > 0);
  if (points.length < MIN_POINT_COUNT || -(points[0]?.day ?? 0) < MIN_HISTORY_DAYS) return null;

  const weekdayFactors = estimateWeekdayFactors(points);
  const adjusted = removeOutliers(
    points.flatMap(({ day, value }) => {
      const factor = weekdayFactors.get(getWeekday(day)) ?? 0;
      return factor < MIN_WEEKDAY_FACTOR ? [] : { day, value: value / factor };
    }),
  );
  const factorCount = new Set(adjusted.map(({ day }) => getWeekday(day))).size - 1;
  const freedom = adjusted.length - 2 - factorCount;
  if (freedom < 2) return null;

  const segment = selectLatestSegment(adjusted);
  const curves = fitCurves(segment, freedom / (adjusted.length - 2));
  const [best, other] = curves;
  // Approximates Student's t: few degrees of freedom need stronger evidence.
  const threshold = MIN_T_STATISTIC * (1 + 3 / Math.min(freedom, segment.length - 2));
  return {
    curves,
    confidence: 1 / (1 + (best.noise / other.noise) ** Math.min(freedom, segment.length - 2)),
    weekdayFactors,
    firstDay: segment[0]?.day ?? 0,
    significant: Math.abs(best.slope) > threshold * best.slopeError,
  };
}

/** The expected value on `day`, including the weekly cycle. */
export const evaluateTrend = ({ curves, weekdayFactors }: Trend, day: number) =>
  evaluateCurve(curves[0], day) * (weekdayFactors.get(getWeekday(day)) ?? 0);

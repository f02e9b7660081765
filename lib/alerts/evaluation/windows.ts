import { floorTo, MINUTE, SECOND } from "#lib/util/index.ts";

/** A lag below this is normal ingest latency, and is ignored because waiting for it would only delay alerts. */
const NEGLIGIBLE_LAG_MS = 15 * SECOND;

/**
 * Returns the end of the data that is complete at `now`. With a `lag` of a minute or more, the partial minute is
 * excluded: it has all of its fast throttled attempts but only some of its slow successes.
 */
export function getCompleteDataEnd(now: number, lag: number): number {
  if (lag < NEGLIGIBLE_LAG_MS) return now - Math.min(0, lag);
  return lag < MINUTE ? now - lag : floorTo(now - lag, MINUTE);
}

/** A window is `length` of whole minutes, plus the partial minute that contains `end`. */
export const getWindowStart = (end: number, length: number) => floorTo(end, MINUTE) - length;

export function* iterateMinutes(first: number, last: number) {
  for (let minute = floorTo(first, MINUTE); minute <= last; minute += MINUTE) yield minute;
}

/** Extrapolates the least-squares line of evenly spaced `values` by `steps`. NaN with fewer than 3 known values. */
export function extrapolateTrend(values: number[], steps: number): number {
  const points = values.flatMap((y, x) => (Number.isNaN(y) ? [] : [{ x, y }]));
  if (points.length < 3) return Number.NaN;
  const calculateMean = (selectValue: (point: { x: number; y: number }) => number) =>
    points.reduce((total, point) => total + selectValue(point), 0) / points.length;
  const [meanX, meanY] = [calculateMean(({ x }) => x), calculateMean(({ y }) => y)];
  const slope = calculateMean(({ x, y }) => (x - meanX) * (y - meanY)) / calculateMean(({ x }) => (x - meanX) ** 2);
  return meanY + slope * (values.length - 1 + steps - meanX);
}

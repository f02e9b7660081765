import {
  findCalendarRange,
  floorToStep,
  resolveRelativeRange,
  resolveTrailingRange,
  selectStep,
} from "#lib/query/pure.ts";
import { ceilTo, floorTo, HOUR, MINUTE, parseDuration, SECOND } from "#lib/util/pure.ts";

/** The time range of a page, in epoch milliseconds, with its step. */
export interface PageRange {
  from: number;
  to: number;
  step: string;
  stepMs: number;
  timeZone: string;
  /** Milliseconds between refreshes; `false` once nothing more is expected. */
  refresh: number | false;
}

/** Where each step of a span begins. The first is clipped to the span, as in the query API. */
export function getStepStarts(from: number, to: number, stepMs: number, timeZone: string): number[] {
  const starts = [from];
  // Flooring the midpoint of the next step also works when daylight saving changes this step's length.
  const getNextStepStart = (time: number) =>
    Math.max(time + MINUTE, floorToStep(time + 1.5 * stepMs, stepMs, timeZone));
  for (let time = getNextStepStart(floorToStep(from, stepMs, timeZone)); time < to; time = getNextStepStart(time))
    starts.push(time);
  return starts;
}

const getRefreshInterval = (durationMs: number) => (durationMs <= 6 * HOUR ? 5 * SECOND : 30 * SECOND);

/** The refresh interval for slow-changing or expensive queries. */
export const getSlowRefreshInterval = ({ refresh }: PageRange) => refresh && 3 * refresh;

/** Adds the zone and the refresh interval. A range that ended over an hour before `now` is not refreshed. */
function toPageRange(
  range: Omit<PageRange, "timeZone" | "refresh">,
  now: number,
  timeZone: string,
  durationMs = range.to - range.from,
): PageRange {
  return { ...range, timeZone, refresh: range.to > now - HOUR && getRefreshInterval(durationMs) };
}

export const createTrailingRange = (durationMs: number, now: number, timeZone: string) =>
  toPageRange(resolveTrailingRange(durationMs, now, timeZone), now, timeZone, durationMs);

/** `range` is a duration or a calendar range, such as `6h` or `last_month`. */
export const createRelativeRange = (range: string, now: number, timeZone: string) =>
  toPageRange(resolveRelativeRange(range, now, timeZone), now, timeZone, parseDuration(range) ?? undefined);

export function createFixedRange(start: number, end: number, now: number, timeZone: string): PageRange {
  const from = floorTo(start, MINUTE);
  const to = ceilTo(end, MINUTE);
  return toPageRange({ from, to, ...selectStep(to - from) }, now, timeZone);
}

/** The period before, a whole number of steps earlier so that the two line up. */
export function getPreviousRange(range: PageRange): PageRange {
  const shift = ceilTo(range.to - range.from, range.stepMs);
  return { ...range, from: range.from - shift, to: range.to - shift, refresh: false };
}

const UNIT_NAMES: Record<string, string> = { m: "minute", h: "hour", d: "day", w: "week" };

/** `Last hour`, `Last 7 days` or `Yesterday`. */
export function describeRelativeRange(range: string): string {
  const [, count, unit = ""] = /^(\d+)([mhdw])$/.exec(range) ?? [];
  if (!count) return findCalendarRange(range)?.label ?? `Last ${range}`;
  return count === "1" ? `Last ${UNIT_NAMES[unit]}` : `Last ${count} ${UNIT_NAMES[unit]}s`;
}

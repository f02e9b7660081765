import { TZDate, tzOffset } from "@date-fns/tz";
import { DAY, floorTo, HOUR, MINUTE, parseDuration } from "#lib/util/pure.ts";

export const MAX_RANGE_DAYS = 800;

/** `offset` counts units from the current one. */
export const CALENDAR_RANGES = {
  today: { label: "Today", unit: "day", offset: 0 },
  yesterday: { label: "Yesterday", unit: "day", offset: -1 },
  this_month: { label: "This month", unit: "month", offset: 0 },
  last_month: { label: "Last month", unit: "month", offset: -1 },
} as const;

export const findCalendarRange = (name: string) =>
  Object.hasOwn(CALENDAR_RANGES, name) ? CALENDAR_RANGES[name as keyof typeof CALENDAR_RANGES] : undefined;

/** Whether `text` is a key of `CALENDAR_RANGES`, or a duration from 1 minute to `MAX_RANGE_DAYS`. */
export function isRelativeRange(text: string): boolean {
  const durationMs = parseDuration(text) ?? 0;
  return findCalendarRange(text) !== undefined || (durationMs >= MINUTE && durationMs <= MAX_RANGE_DAYS * DAY);
}

const STEPS = ["1m", "2m", "5m", "15m", "1h", "3h", "6h", "1d"].map((step) => ({
  step,
  stepMs: parseDuration(step) ?? MINUTE,
}));

export const selectStep = (durationMs: number, maxSteps = 180) =>
  STEPS.find(({ stepMs }) => durationMs / stepMs <= maxSteps) ?? { step: "1d", stepMs: DAY };

const getUtcOffsetMs = (time: number, timeZone: string) => tzOffset(timeZone, new Date(time)) * MINUTE;

/** The start of the step that holds `time`, by the clock of the zone. */
export function floorToStep(time: number, stepMs: number, timeZone: string): number {
  const offset = getUtcOffsetMs(time, timeZone);
  const start = floorTo(time + offset, stepMs) - offset;
  return stepMs <= HOUR ? start : Math.min(time, start + offset - getUtcOffsetMs(start, timeZone));
}

/** The last `durationMs` up to the end of the current minute. `from` is step-aligned, so the first step is complete. */
export function resolveTrailingRange(durationMs: number, now: number, timeZone: string) {
  const to = floorTo(now, MINUTE) + MINUTE;
  const step = selectStep(durationMs);
  return { from: floorToStep(to - durationMs, step.stepMs, timeZone), to, ...step };
}

/** Resolves a range that satisfies `isRelativeRange`. The current day or month ends with the current minute. */
export function resolveRelativeRange(range: string, now: number, timeZone: string) {
  const calendarRange = findCalendarRange(range);
  if (!calendarRange) return resolveTrailingRange(parseDuration(range) ?? HOUR, now, timeZone);
  const date = new TZDate(now, timeZone);
  const getStart = (offset: number) =>
    calendarRange.unit === "day"
      ? new TZDate(date.getFullYear(), date.getMonth(), date.getDate() + offset, timeZone).getTime()
      : new TZDate(date.getFullYear(), date.getMonth() + offset, 1, timeZone).getTime();
  const from = getStart(calendarRange.offset);
  const to = Math.min(getStart(calendarRange.offset + 1), floorTo(now, MINUTE) + MINUTE);
  return { from, to, ...selectStep(to - from) };
}

import type { TimeRange } from "#lib/util/index.ts";

export const getMonthAt = (time: number, timezone: string) =>
  Temporal.Instant.fromEpochMilliseconds(time).toZonedDateTimeISO(timezone).toPlainDate().toPlainYearMonth();

export function getMonthRange(month: Temporal.PlainYearMonth, timezone: string): TimeRange {
  const getStart = (months: number) =>
    month.add({ months }).toPlainDate({ day: 1 }).toZonedDateTime(timezone).epochMilliseconds;
  return { from: getStart(0), to: getStart(1) };
}

import { TZDate } from "@date-fns/tz";

/** Formats `time` as `YYYY-MM-DDTHH:mm` in `timeZone`, the value of a `datetime-local` input. */
export const formatLocalTime = (time: number | string, timeZone: string) =>
  new TZDate(new Date(time), timeZone).toISOString().slice(0, 16);

/** Parses the value of a `datetime-local` input as a time in `timeZone`. */
export function parseLocalTime(text: string, timeZone: string): number {
  const [year = 0, month = 1, day = 1, hour = 0, minute = 0] = text.split(/\D/).map(Number);
  return new TZDate(year, month - 1, day, hour, minute, timeZone).getTime();
}

import { ValidationError } from "#ingest/core/validation-error.ts";
import { MINUTE } from "#lib/util/index.ts";

const ISO =
  /^(\d{4})-(\d\d)-(\d\d)(?:[T ] ?(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,12}))?)?)? ?(Z|UTC|GMT|(?:UTC|GMT)?[+-]\d\d(?::?\d\d)?(?: UTC)?)?$/i;
const COMMON_ISO =
  /^\d{4}-(?:\d\d-[012][0-8]|(?!02)\d\d-(?:[012]9|30))T\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:\d\d)$/;
const HTTP_DATE = /^[A-Z][a-z]{2}, \d\d? [A-Z][a-z]{2} \d{4} \d\d:\d\d:\d\d (?:GMT|[+-]\d{4})$/;

export const TIME_FORMS = "must be ISO 8601 with a zone, such as 2027-01-02T10:00:00Z, or epoch seconds, ms, µs or ns";
export const NOT_A_TIME = new ValidationError("ts", TIME_FORMS);

/** A local date and time without a zone. `ms` is its epoch time if interpreted as UTC. */
export class WallClock {
  readonly ms: number;

  constructor(ms: number) {
    this.ms = ms;
  }
}

/** Epoch milliseconds; a `WallClock` when the text names no zone. */
export function readTime(value: unknown): number | WallClock | ValidationError {
  if (typeof value === "number") return convertEpochTime(value);
  if (typeof value !== "string" || value.length > 64) return NOT_A_TIME;
  const time = COMMON_ISO.test(value) ? Date.parse(value) : parseTimeText(value.trim());
  return Number.isNaN(time) ? NOT_A_TIME : time;
}

function convertEpochTime(value: number): number | ValidationError {
  if (!(value >= 0 && value < 1e20)) return NOT_A_TIME;
  const ms = value < 1e11 ? value * 1e3 : value < 1e14 ? value : value < 1e17 ? value / 1e3 : value / 1e6;
  // Half a microsecond compensates for the floating-point error in a value such as 1798909267.805.
  return Math.floor(ms + 0.0005);
}

function parseTimeText(text: string): number | WallClock | ValidationError {
  if (/^\d+(?:\.\d+)?$/.test(text)) return convertEpochTime(Number(text));
  if (HTTP_DATE.test(text)) return Date.parse(text);
  const [, year, month, day, hour, minute, second, fraction, zone] = ISO.exec(text) ?? [];
  if (year === undefined) return NOT_A_TIME;
  if (hour === undefined) return new ValidationError("ts", `is "${text}", a date with no time of day`);
  const clock = buildUtcTime([year, month, day, hour, minute, second ?? 0].map(Number), fraction);
  if (Number.isNaN(clock)) return new ValidationError("ts", `is "${text}", which is not a real date and time`);
  return zone === undefined ? new WallClock(clock) : clock - parseUtcOffset(zone);
}

/** Converts `parts`, year to second, to epoch ms in UTC; `NaN` for 30 February or hour 25, which `Date` rolls over. */
export function buildUtcTime(parts: readonly number[], fraction = ""): number {
  const [year = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0] = parts;
  const time = Date.UTC(year, month - 1, day, hour, minute, second, Number(fraction.padEnd(3, "0").slice(0, 3)));
  const isValid = month >= 1 && month <= 12 && minute < 60 && second < 60 && new Date(time).getUTCDate() === day;
  return isValid ? time : Number.NaN;
}

function parseUtcOffset(zone: string): number {
  const [, sign, hours = 0, minutes = 0] = /([+-])(\d\d):?(\d\d)?/.exec(zone) ?? [];
  return (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * MINUTE;
}

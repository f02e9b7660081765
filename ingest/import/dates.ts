import { LRUCache } from "lru-cache";
import { DAY, floorTo, formatIsoTime, MINUTE } from "#lib/util/index.ts";
import { ValidationError } from "../core/validation-error.ts";
import { readTime, WallClock } from "../formats/native/time.ts";
import type { ImportOptions } from "./options.ts";

export type DateOrder = ImportOptions["date_order"];

const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const DATE_AND_TIME =
  /^(?:[a-z]+day,? |[a-z]{3}, )?(\w{1,9})([-/. ]) ?(\w{1,9})[-/., ] ?(\d{1,4}),?(?:(?: +|T| at )(\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?)\s?(?:([ap])\.?m\.?)?(.*))?$/i;
/** Spreadsheets count days from 30 December 1899. No epoch time falls in this range. */
const SERIAL = /^[3-6]\d{4}(?:[.,]\d+)?$/;
const SERIAL_OF_1970 = 25_569;

const parseMonthName = (word: string) => MONTHS.indexOf(word.slice(0, 3).toLowerCase()) + 1;

/** The order that one date implies, if any. Dates with dots are always day first. */
function detectDateOrder(first: string, separator: string, second: string): DateOrder {
  if (parseMonthName(first) > 0 || (Number(second) > 12 && first.length <= 2)) return "mdy";
  return parseMonthName(second) > 0 || Number(first) > 12 || separator === "." ? "dmy" : undefined;
}

/** The order on which all of these cells agree, if they show one. */
export function inferDateOrder(cells: readonly string[]): DateOrder {
  const orders = new Set<DateOrder>();
  for (const cell of cells) {
    const [, first = "", separator = "", second = ""] = DATE_AND_TIME.exec(cell) ?? [];
    if (first.length <= 2) orders.add(detectDateOrder(first, separator, second));
  }
  orders.delete(undefined);
  return orders.size === 1 ? [...orders][0] : undefined;
}

/** Reads a CSV cell as a time, also in the forms that spreadsheets write. */
export function readCellTime(cell: string, fileOrder: DateOrder): number | WallClock | ValidationError {
  if (SERIAL.test(cell)) return new WallClock(Math.round((Number(cell.replace(",", ".")) - SERIAL_OF_1970) * DAY));
  const time = readTime(cell);
  if (!(time instanceof ValidationError) || cell.length > 64) return time;
  if (/^\d+,\d+$/.test(cell)) return readTime(cell.replace(",", "."));
  if (/^\d[.,]\d+E\+\d+$/i.test(cell)) return createRoundedValueError("ts", cell);
  const [, first, separator = "", second = "", third = "", hour, rest, meridiem, zone = ""] =
    DATE_AND_TIME.exec(cell) ?? [];
  if (first === undefined) return time;
  let [year, month, day] = [first, second, third];
  if (!/^\d{4}$/.test(first)) {
    const hasMonthName = parseMonthName(first) + parseMonthName(second) > 0;
    const order = (hasMonthName ? undefined : fileOrder) ?? detectDateOrder(first, separator, second);
    if (order === undefined && Number(first) !== Number(second)) {
      return new ValidationError(
        "ts",
        `is "${cell}", day or month first: choose with the date_order option (dmy or mdy)`,
      );
    }
    [day, month] = order === "mdy" ? [second, first] : [first, second];
    year = third.length === 2 ? `20${third}` : third;
  }
  const date = [year, parseMonthName(month) || month, day].map((part) => String(part).padStart(2, "0")).join("-");
  if (hour === undefined) return readTime(date);
  const hours = meridiem === undefined ? hour : (Number(hour) % 12) + (meridiem.toLowerCase() === "p" ? 12 : 0);
  return readTime(`${date}T${hours}${rest}${zone}`);
}

/** A time with no date, or the fraction of a day that a spreadsheet stores for it. */
export const TIME_OF_DAY = /^(?:\d\d?:\d\d|0[.,]\d+$)/;

/** Joins the cells of separate date and time columns into a value for `readCellTime`. */
export function joinDateAndTime(date: string, timeCell: string): string {
  const time = timeCell.trim();
  // Spreadsheets export a date as midnight of that day.
  const day = date.replace(/[T ]0?0:00(?::00(?:\.0+)?)?$/, "");
  const isoDay = SERIAL.test(day) ? formatIsoTime((Number.parseInt(day, 10) - SERIAL_OF_1970) * DAY).slice(0, 10) : day;
  const isFraction = /^0[.,]\d+$/.test(time);
  const clock = isFraction ? formatIsoTime(Math.round(Number(time.replace(",", ".")) * DAY)).slice(11, -1) : time;
  return `${isoDay} ${clock}`.trim();
}

export const createRoundedValueError = (field: string, cell: string) =>
  new ValidationError(
    field,
    `is "${cell}": a spreadsheet has rounded it. Export it again with the column formatted as text`,
  );

const NO_ZONE = new ValidationError(
  "ts",
  "has no time zone, so it is ambiguous: name one with the timezone option (UTC)",
);
/** Every zone changes its offset on a multiple of 15 minutes. */
const QUARTER_HOUR_MS = 15 * MINUTE;
const MAX_CACHED_QUARTER_HOURS = 10_000;

/** Returns the UTC offsets, in ms, at which `localMs` occurs in `timeZone`: none in a DST gap, two in an overlap. */
function findUtcOffsets(localMs: number, timeZone: string): number[] {
  const localTime = Temporal.Instant.fromEpochMilliseconds(localMs).toZonedDateTimeISO("UTC").toPlainDateTime();
  const offsets = (["earlier", "later"] as const)
    .map((disambiguation) => localTime.toZonedDateTime(timeZone, { disambiguation }))
    .filter((zonedTime) => localTime.equals(zonedTime.toPlainDateTime()))
    .map((zonedTime) => localMs - zonedTime.epochMilliseconds);
  return [...new Set(offsets)];
}

/** Creates a function that converts a local time in `zone` to epoch milliseconds. */
export function createZoneConverter(zone: string | undefined): (localTime: WallClock) => number | ValidationError {
  if (zone === undefined) return () => NO_ZONE;
  // Intl, which validated `zone`, also accepts legacy ids such as PST that Temporal rejects.
  const { timeZone } = new Intl.DateTimeFormat("en", { timeZone: zone }).resolvedOptions();
  const offsetCache = new LRUCache<number, number[]>({
    max: MAX_CACHED_QUARTER_HOURS,
    memoMethod: (quarterHour) => findUtcOffsets(quarterHour, timeZone),
  });
  return ({ ms }) => {
    const offsets = offsetCache.memo(floorTo(ms, QUARTER_HOUR_MS));
    if (offsets.length === 1) return ms - (offsets[0] as number);
    const occurrence = offsets.length === 0 ? "never happens" : "happens twice";
    const localTime = formatIsoTime(ms).slice(0, -1);
    return new ValidationError(
      "ts",
      `is ${localTime}, which ${occurrence} in ${zone} as the clocks change: write its offset`,
    );
  };
}

import { DAY, HOUR, MINUTE, SECOND } from "./time.ts";

export type Unit = "count" | "ratio" | "factor" | "tokens" | "per_minute" | "tokens_per_minute" | "ms" | "usd";

/** Stands for a value that is not known. */
export const UNKNOWN = "–";

const createNumberFormatter = (options: Intl.NumberFormatOptions) => new Intl.NumberFormat("en-US", options).format;
const formatInteger = createNumberFormatter({ maximumFractionDigits: 0 });
const formatTwoDigits = createNumberFormatter({ maximumSignificantDigits: 2 });
const formatThreeDigits = createNumberFormatter({ maximumSignificantDigits: 3 });
const formatTwoDecimals = createNumberFormatter({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
const formatCompact = createNumberFormatter({ notation: "compact", maximumSignificantDigits: 3 });

export function formatNumber(value: number): string {
  const magnitude = Math.abs(value);
  if (magnitude >= 10_000) return formatCompact(value);
  if (magnitude >= 100) return formatInteger(value);
  return magnitude >= 1 ? formatThreeDigits(value) : formatTwoDigits(value);
}

/** A share that is nearly none or nearly all never rounds to 0% or 100%. */
export function formatPercent(share: number): string {
  const percent = share * 100;
  if (percent > 0 && percent < 0.01) return "<0.01%";
  if (percent > 99.9 && percent < 100) return ">99.9%";
  const magnitude = Math.abs(percent);
  return `${magnitude >= 100 ? formatInteger(percent) : magnitude >= 10 ? formatThreeDigits(percent) : formatTwoDigits(percent)}%`;
}

/** The share that remains of a limit or budget: `98% left`, or `108% over` once it is exceeded. */
export const formatHeadroom = (share: number) =>
  share < 0 ? `${formatPercent(-share)} over` : `${formatPercent(share)} left`;

export function formatDuration(ms: number): string {
  const magnitude = Math.abs(ms);
  if (magnitude < 999.5) return `${magnitude < 10 ? formatTwoDigits(ms) : formatInteger(ms)} ms`;
  const [unit, name] =
    magnitude < 100 * SECOND
      ? [SECOND, "s"]
      : magnitude < 100 * MINUTE
        ? [MINUTE, "min"]
        : magnitude < 2 * DAY
          ? [HOUR, "h"]
          : [DAY, "d"];
  return `${formatTwoDigits(ms / unit)} ${name}`;
}

export function formatUsd(usd: number): string {
  if (usd >= 100_000) return `$${formatCompact(usd)}`;
  if (usd >= 1000 || usd === 0) return `$${formatInteger(usd)}`;
  return `$${usd >= 0.1 ? formatTwoDecimals(usd) : formatThreeDigits(usd)}`;
}

const BY_UNIT: Record<Unit, (value: number) => string> = {
  count: formatNumber,
  tokens: formatNumber,
  per_minute: formatNumber,
  tokens_per_minute: formatNumber,
  ratio: formatPercent,
  factor: (value) => (value >= 100 ? formatNumber(value) : formatTwoDecimals(value)),
  ms: formatDuration,
  usd: formatUsd,
};

const BYTE_UNITS = ["B", "kB", "MB", "GB", "TB", "PB"];

export function formatBytes(bytes: number): string {
  const rounded = Number(bytes.toPrecision(3));
  const power = Math.min(Math.floor(Math.log10(Math.max(rounded, 1)) / 3), BYTE_UNITS.length - 1);
  return `${rounded / 1000 ** power} ${BYTE_UNITS[power]}`;
}

export const formatValue = (unit: Unit, value: number | null | undefined) =>
  value == null ? UNKNOWN : BY_UNIT[unit](value);

/** With `≥` or `≤` where the value is only a bound. */
export const formatBounded = (bound: "lower" | "upper" | undefined, unit: Unit, value: number | null | undefined) =>
  `${bound && value != null ? (bound === "lower" ? "≥ " : "≤ ") : ""}${formatValue(unit, value)}`;

export const formatLabel = (value: string | null | undefined) => value ?? "(none)";

export const formatCount = (count: number, noun: string, plural = `${noun}s`) =>
  `${formatInteger(count)} ${count === 1 ? noun : plural}`;

export function formatAgo(time: number, now: number): string {
  const age = now - time;
  if (age < 5 * SECOND) return "just now";
  const unit = age < 100 * SECOND ? SECOND : age < 100 * MINUTE ? MINUTE : HOUR;
  return `${formatDuration(Math.round(age / unit) * unit)} ago`;
}

const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" } as const;
const DATE = { month: "short", day: "numeric" } as const;
const TIME_STYLES = {
  clock: CLOCK,
  date: DATE,
  minute: { ...DATE, ...CLOCK },
  second: { ...DATE, ...CLOCK, second: "2-digit" },
  full: { ...DATE, ...CLOCK, year: "numeric", second: "2-digit", timeZoneName: "short" },
} as const satisfies Record<string, Intl.DateTimeFormatOptions>;
export type TimeStyle = keyof typeof TIME_STYLES;

// Building a formatter costs about a hundred times as much as using one.
const timeFormats = new Map<string, Intl.DateTimeFormat>();

export function formatTime(time: number | string, timeZone: string, style: TimeStyle = "minute"): string {
  const key = `${style} ${timeZone}`;
  const format = timeFormats.get(key) ?? new Intl.DateTimeFormat("en-US", { ...TIME_STYLES[style], timeZone });
  timeFormats.set(key, format);
  return format.format(new Date(time));
}

/** `UTC`, `PST` or `GMT+5:30`. */
export const formatZone = (time: number, timeZone: string) => formatTime(time, timeZone, "full").split(" ").at(-1);

/** `Jan 2, 10:00 – 10:20`, with the second date only where it differs. */
export function formatTimeRange(from: number | string, to: number | string, timeZone: string): string {
  const sameDay = formatTime(from, timeZone, "date") === formatTime(to, timeZone, "date");
  return `${formatTime(from, timeZone)} – ${formatTime(to, timeZone, sameDay ? "clock" : "minute")}`;
}

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS: Record<string, number> = { s: SECOND, m: MINUTE, h: HOUR, d: DAY, w: 7 * DAY };

export const floorTo = (time: number, unit: number) => Math.floor(time / unit) * unit;
export const ceilTo = (time: number, unit: number) => Math.ceil(time / unit) * unit;
export const formatIsoTime = (time: number) => new Date(time).toISOString().replace(".000Z", "Z");

/** Reads `90s`, `5m` or `1h30m` as milliseconds; `null` for anything else. */
export function parseDuration(text: string): number | null {
  if (!/^(\d{1,7}[smhdw]){1,5}$/.test(text)) return null;
  let total = 0;
  for (const [, count, unit = ""] of text.matchAll(/(\d+)(\w)/g)) total += Number(count) * (UNITS[unit] ?? 0);
  return total;
}

/** Epoch milliseconds; `to` is excluded. */
export interface TimeRange {
  from: number;
  to: number;
}

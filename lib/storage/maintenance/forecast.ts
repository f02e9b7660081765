import type { Retention, StorageReport } from "./schemas.ts";

type DiskUsage = Pick<StorageReport, "days" | "used_bytes" | "other_bytes" | "bytes_per_day" | "free_bytes">;

/** Whole days are dropped, and one more is kept for requests and tasks that cross midnight. */
const SPARE_RAW_DAYS = 2;

/** Forecasts steady-state disk usage at the current rate, and the days until the disk is full if that comes first. */
export function forecastDiskUsage(
  usage: DiskUsage,
  retention: Retention,
): Pick<StorageReport, "forecast_bytes" | "full_in_days"> {
  const { days, bytes_per_day: daily, used_bytes, other_bytes, free_bytes } = usage;
  if (!daily) return { forecast_bytes: null, full_in_days: null };

  /** Each of `daysAhead` adds one day at the current rate and expires the days outside `windowDays`. */
  function projectBytes(daysAhead: number, kind: "raw" | "rollups", windowDays: number): number {
    const retainedDays = days.slice(Math.max(0, days.length - Math.max(0, windowDays - daysAhead)));
    return retainedDays.reduce((sum, day) => sum + day[kind], (daily?.[kind] ?? 0) * Math.min(daysAhead, windowDays));
  }
  const rawWindow = retention.raw_days + SPARE_RAW_DAYS;
  const projectTotalBytes = (daysAhead: number) =>
    other_bytes + projectBytes(daysAhead, "raw", rawWindow) + projectBytes(daysAhead, "rollups", retention.rollup_days);

  const steadyStateDays = Math.max(rawWindow, retention.rollup_days);
  const forecast_bytes = Math.round(projectTotalBytes(steadyStateDays));
  for (let daysAhead = 1; free_bytes !== null && daysAhead <= steadyStateDays; daysAhead++) {
    if (projectTotalBytes(daysAhead) > used_bytes + free_bytes) return { forecast_bytes, full_in_days: daysAhead };
  }
  return { forecast_bytes, full_in_days: null };
}

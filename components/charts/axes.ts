import { getNiceTickValues } from "recharts";
import { getStepStarts } from "#components/view/range.ts";
import { floorToStep } from "#lib/query/pure.ts";
import { DAY, formatTime, HOUR, MINUTE } from "#lib/util/pure.ts";
import type { Plot } from "./types.ts";

const TICK_STEPS = [1, 2, 5, 10, 15, 30].map((n) => n * MINUTE).concat([1, 2, 3, 6, 12, 24].map((n) => n * HOUR));

export function getTimeTicks(from: number, to: number, width: number, timeZone: string): number[] {
  const minTickIntervalMs = (to - from) / Math.max(2, width / 72);
  const step = TICK_STEPS.find((candidate) => candidate >= minTickIntervalMs) ?? DAY;
  const stride = Math.ceil(minTickIntervalMs / step);
  const lastTickTime = to - ((to - from) * 16) / width;
  return getStepStarts(from, lastTickTime, step, timeZone)
    .filter((time) => time === floorToStep(time, step, timeZone))
    .filter((_, index) => index % stride === 0);
}

export function formatTick(time: number, timeZone: string): string {
  const clock = formatTime(time, timeZone, "clock");
  return clock === "00:00" ? formatTime(time, timeZone, "date") : clock;
}

const EMPTY_AXIS_MAX = { ratio: 0.01, ms: 1000, usd: 0.01 } as Partial<Record<Plot["unit"], number>>;

export function getValueTicks({ times, series, thresholds = [], span = [0, 0], unit }: Plot, height: number): number[] {
  const bars = series.filter(({ kind }) => kind === "bar");
  const stacked = times.map((_, step) => bars.reduce((sum, { values }) => sum + (values[step] ?? 0), 0));
  let [low, high] = span;
  for (const value of [stacked, thresholds.map(({ value }) => value), ...series.map(({ values }) => values)].flat()) {
    low = Math.min(low, value ?? 0);
    high = Math.max(high, value ?? 0);
  }
  // Durations are shown in minutes and hours, so their ticks must be round in those.
  const scale = (unit === "ms" && [DAY, HOUR, MINUTE].find((length) => high >= 2 * length)) || 1;
  const ticks = getNiceTickValues(
    [low / scale, (high || (EMPTY_AXIS_MAX[unit] ?? 1)) / scale],
    height < 150 ? 4 : 5,
    unit !== "count",
    "snap125",
  ).map((tick) => tick * scale);
  return ticks.filter(
    (_, index) => (ticks[index - 1] ?? -Infinity) < (high || Infinity) && (ticks[index + 1] ?? Infinity) > low,
  );
}

"use client";

import clsx from "clsx";
import { Link } from "#components/ui/link.tsx";
import { useTimeZone } from "#components/view/preferences.ts";
import { formatBounded, formatHeadroom, formatTimeRange } from "#lib/util/pure.ts";
import { useCrosshair } from "./crosshair.ts";
import type { ChartMark, ChartSeries, Plot } from "./types.ts";

const MARK_TEXT_COLORS = { danger: "text-danger", warn: "text-warn", info: "text-accent" };

function Swatch({ series: { color, kind } }: { series: ChartSeries }) {
  const shape = kind === "bar" ? "size-2 rounded-xs border-4" : "w-3 border-t-2";
  return (
    <span
      style={{ borderColor: color }}
      className={clsx("shrink-0", shape, kind === "limit" && "border-dotted", kind === "previous" && "opacity-45")}
    />
  );
}

export function ChartLegend({ series }: { series: ChartSeries[] }) {
  return (
    <ul className="mt-1 flex flex-wrap gap-x-4 text-muted text-xs leading-6">
      {series
        .filter(({ kind }) => kind !== "previous" || series.length <= 3)
        .map((entry) => (
          <li key={entry.label} className="flex min-w-0 items-center gap-1.5">
            <Swatch series={entry} />
            {entry.href ? (
              <Link href={entry.href} className="quiet-link truncate">
                {entry.label}
              </Link>
            ) : (
              <span className="truncate">{entry.label}</span>
            )}
          </li>
        ))}
    </ul>
  );
}

/** The shared crosshair. Shows every value of its step if `active`, otherwise the value of a single series. */
export function CrosshairReadout({ plot, marks, active }: { plot: Plot; marks: ChartMark[]; active: boolean }) {
  const { times, to, series, unit, bound, isHeadroom, provisionalFrom = Infinity } = plot;
  const time = useCrosshair();
  const timeZone = useTimeZone();
  const from = times[0] ?? to;
  if (time === null || time < from || time >= to) return null;

  const step = times.findLastIndex((start) => start <= time);
  const [start, end] = [times[step] ?? from, times[step + 1] ?? to];
  const position = ((start + end) / 2 - from) / (to - from);
  const formatStepValue = (value?: number | null) =>
    isHeadroom && value != null ? formatHeadroom(value) : formatBounded(bound, unit, value);
  const side = position > 0.5 ? "right-2" : "left-2";
  const measured = series.filter(({ kind }) => kind !== "previous" && kind !== "limit");

  return (
    <div data-crosshair className="absolute inset-y-0 w-px bg-muted/60" style={{ left: `${position * 100}%` }}>
      {!active && measured.length === 1 && (
        <span className={clsx("absolute top-0 whitespace-nowrap rounded bg-surface px-1 text-xs tabular-nums", side)}>
          {formatStepValue(measured[0]?.values[step])}
        </span>
      )}
      {active && (
        <div
          role="status"
          className={clsx("popover absolute top-0 w-max max-w-[min(20rem,48vw)] px-2.5 py-2 text-xs", side)}
        >
          <p className="mb-1 text-muted">
            {formatTimeRange(start, end, timeZone)}
            {end > provisionalFrom && " · still arriving"}
          </p>
          {series.map((entry) => (
            <p key={entry.label} className="flex items-center gap-1.5 leading-5">
              <Swatch series={entry} />
              <span className="grow truncate pr-3">{entry.label}</span>
              <span className="whitespace-nowrap font-medium tabular-nums">{formatStepValue(entry.values[step])}</span>
            </p>
          ))}
          {marks
            .filter((mark) => mark.from < end && (mark.to > start || mark.from >= start))
            .slice(0, 4)
            .map(({ label, tone, from }) => (
              <p key={`${label} ${from}`} className={clsx("mt-1 truncate", MARK_TEXT_COLORS[tone])}>
                {label}
              </p>
            ))}
        </div>
      )}
    </div>
  );
}

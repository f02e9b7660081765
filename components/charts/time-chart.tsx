"use client";

import clsx from "clsx";
import { type KeyboardEvent, type PointerEvent, useMemo, useState } from "react";
import { useTimeZone } from "#components/view/preferences.ts";
import { assignColors, getSeriesColor } from "./colors.ts";
import { moveCrosshair } from "./crosshair.ts";
import { ChartFlags } from "./flags.tsx";
import { PLOT_INSET } from "./inset.ts";
import { mergeMarks } from "./marks.ts";
import { ChartLegend, CrosshairReadout } from "./readout.tsx";
import type { ChartMark, ChartSeries, Plot } from "./types.ts";
import { usePlotLines } from "./use-plot-lines.ts";
import { usePlotSize } from "./use-plot-size.ts";

export const CHART_HEIGHT = 168;

export interface TimeChartProps extends Plot {
  /** The chart's name, for screen readers. */
  label: string;
  marks?: ChartMark[];
  height?: number;
  /** Called with a span that was dragged over, or selected with Shift and the arrow keys. */
  onZoom?: (from: number, to: number) => void;
  legend?: boolean;
}

function applyColors(series: ChartSeries[]): ChartSeries[] {
  const colors = assignColors(
    series.filter(({ color, kind }) => !color && kind !== "limit" && kind !== "previous").map(({ label }) => label),
  );
  const getDefaultColor = ({ label }: ChartSeries) =>
    colors.has(label) ? (colors.size > 1 ? colors.get(label) : getSeriesColor(0)) : "var(--color-muted)";
  return series.map((entry) => ({ ...entry, color: entry.color ?? getDefaultColor(entry) }));
}

/** Series over time. All charts on a page share one crosshair. */
export function TimeChart({ label, marks = [], height = CHART_HEIGHT, onZoom, legend, ...plotProps }: TimeChartProps) {
  const { times, to, provisionalFrom = Infinity } = plotProps;
  const from = times[0] ?? to;
  const series = useMemo(() => applyColors(plotProps.series), [plotProps.series]);
  const plot = { ...plotProps, series };
  const [width, containerRef] = usePlotSize();
  const PlotLines = usePlotLines();
  const timeZone = useTimeZone();
  // Step indexes: `cursor` is under the pointer, and `anchor` is where the selection began.
  const [cursor, setCursor] = useState<number | null>(null);
  const [anchor, setAnchor] = useState<number | null>(null);

  const getStepStart = (step: number) => times[step] ?? to;
  const selection =
    anchor !== null && cursor !== null && anchor !== cursor
      ? { from: getStepStart(Math.min(anchor, cursor)), to: getStepStart(Math.max(anchor, cursor) + 1) }
      : null;

  const moveCursor = (step: number | null) => {
    setCursor(step);
    moveCrosshair(step === null ? null : (getStepStart(step) + getStepStart(step + 1)) / 2);
  };
  const clearCursor = () => {
    moveCursor(null);
    setAnchor(null);
  };
  const finishSelection = () => {
    setAnchor(null);
    if (!selection) return;
    moveCursor(null);
    onZoom?.(selection.from, selection.to);
  };
  const getStepIndex = (event: PointerEvent) => {
    const x = event.clientX - event.currentTarget.getBoundingClientRect().left - PLOT_INSET.left;
    const time = from + (x / (width - PLOT_INSET.left - PLOT_INSET.right)) * (to - from);
    return Math.max(
      0,
      times.findLastIndex((start) => start <= time),
    );
  };
  const onPointerDown = (event: PointerEvent) => {
    moveCursor(getStepIndex(event));
    if (!onZoom || event.button !== 0) return;
    event.currentTarget.setPointerCapture(event.pointerId);
    setAnchor(getStepIndex(event));
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "Enter") return finishSelection();
    if (event.key === "Escape") return clearCursor();
    const lastIndex = times.length - 1;
    const currentIndex = cursor ?? lastIndex;
    const nextIndex = { ArrowLeft: currentIndex - 1, ArrowRight: currentIndex + 1, Home: 0, End: lastIndex }[event.key];
    if (nextIndex === undefined) return;
    event.preventDefault();
    setAnchor(event.shiftKey && onZoom ? (anchor ?? currentIndex) : null);
    moveCursor(Math.min(lastIndex, Math.max(0, nextIndex)));
  };
  const getOverlayStyle = (timeRange: { from: number; to: number }) => {
    const toPercent = (time: number) => Math.min(1, Math.max(0, (time - from) / (to - from))) * 100;
    return { left: `${toPercent(timeRange.from)}%`, width: `${toPercent(timeRange.to) - toPercent(timeRange.from)}%` };
  };

  return (
    <div className="min-w-0">
      <div className="relative">
        <div
          ref={containerRef}
          role="application"
          aria-roledescription="chart"
          aria-label={label}
          aria-description={`Arrow keys read values.${onZoom ? " Shift with arrows selects a span, and Enter zooms to it." : ""}`}
          // biome-ignore lint/a11y/noNoninteractiveTabindex: the chart is read and zoomed by keyboard
          tabIndex={0}
          style={{ height }}
          className="relative cursor-crosshair touch-pan-y select-none rounded"
          onPointerDown={onPointerDown}
          onPointerMove={(event) => moveCursor(getStepIndex(event))}
          onPointerUp={finishSelection}
          onPointerCancel={clearCursor}
          onPointerLeave={(event) => event.pointerType === "mouse" && clearCursor()}
          onBlur={clearCursor}
          onKeyDown={onKeyDown}
        >
          <div aria-hidden className="absolute inset-0">
            {PlotLines && width > 0 ? (
              <PlotLines {...plot} width={width} height={height} timeZone={timeZone} />
            ) : (
              <div aria-busy />
            )}
          </div>
          <div className="pointer-events-none absolute" style={PLOT_INSET}>
            {provisionalFrom < to && (
              <div
                data-provisional
                style={getOverlayStyle({ from: provisionalFrom, to })}
                className="hatched absolute inset-y-0"
              />
            )}
            {mergeMarks(marks, from, to).map((mark) => (
              <div
                key={`${mark.tone} ${mark.from}`}
                data-mark={mark.tone}
                style={getOverlayStyle(mark)}
                className={clsx(
                  "absolute min-w-0.5",
                  mark.tone === "danger" ? "-top-2 h-[3px] rounded-full bg-danger" : "inset-y-0 bg-warn-mark/10",
                )}
              />
            ))}
            {selection && (
              <div
                style={getOverlayStyle(selection)}
                className="absolute inset-y-0 border-accent border-x bg-accent/15"
              />
            )}
            <CrosshairReadout plot={plot} marks={marks} active={cursor !== null} />
          </div>
        </div>
        {width > 0 && <ChartFlags marks={marks} from={from} to={to} width={width} />}
      </div>
      {(legend ?? series.length > 1) && <ChartLegend series={series} />}
    </div>
  );
}

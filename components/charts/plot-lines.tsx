"use client";

import { memo, useId } from "react";
import {
  Area,
  CartesianGrid,
  ComposedChart,
  Line,
  ReferenceLine,
  useXAxisScale,
  useYAxisScale,
  XAxis,
  YAxis,
} from "recharts";
import { formatValue } from "#lib/util/pure.ts";
import { formatTick, getTimeTicks, getValueTicks } from "./axes.ts";
import { PLOT_INSET } from "./inset.ts";
import type { ChartSeries, Plot } from "./types.ts";

/** Ticks are plain `text` elements, because Recharts measures each word of its own, which forces a layout. */
const TICK_STYLE = { fill: "var(--color-muted)", fontSize: 11 };
const STATIC_LINE_PROPS = { isAnimationActive: false, activeDot: false, dot: false, strokeWidth: 1.5 } as const;

interface Step {
  index: number;
  start: number;
  end: number;
  middle: number;
}

interface PlotLinesProps extends Plot {
  width: number;
  height: number;
  timeZone: string;
}

/** The part of a chart that Recharts draws. It does not react to the pointer, so it renders only with new data. */
export const PlotLines = memo(function PlotLines({ width, height, timeZone, ...plot }: PlotLinesProps) {
  const { times, to, series, unit, thresholds = [], provisionalFrom = Infinity } = plot;
  const from = times[0] ?? to;
  const steps = times.map((start, index): Step => {
    const end = times[index + 1] ?? to;
    return { index, start, end, middle: (start + end) / 2 };
  });
  const lastCompleteIndex = steps.findLastIndex(({ end }) => end <= provisionalFrom);
  const gradientId = useId();
  const ticks = getValueTicks(plot, height);
  const [low = 0, high = 1] = [ticks[0], ticks.at(-1)];
  const isNearTop = (value: number) => high - value < (high - low) / 6;

  const renderSeries = ({ label, values, color, kind }: ChartSeries) => {
    const getValue = ({ index }: Step) => values[index];
    if (kind === "bar") return null;
    if (kind === "limit") {
      return (
        <Line
          key={label}
          {...STATIC_LINE_PROPS}
          dataKey={getValue}
          stroke={color}
          type="step"
          strokeWidth={1}
          strokeDasharray="6 3"
        />
      );
    }
    if (kind === "previous")
      return (
        <Line key={label} {...STATIC_LINE_PROPS} dataKey={getValue} stroke={color} strokeWidth={1} opacity={0.45} />
      );
    const getCompleteValue = ({ index }: Step) => (index <= lastCompleteIndex ? values[index] : null);
    const getProvisionalValue = ({ index }: Step) => (index >= lastCompleteIndex ? values[index] : null);
    return [
      <Area
        key={label}
        {...STATIC_LINE_PROPS}
        dataKey={getCompleteValue}
        stroke={color}
        fill={kind === "area" ? `url(#${gradientId})` : "none"}
        fillOpacity={1}
      />,
      lastCompleteIndex < steps.length - 1 && (
        <Line
          key={`${label} unfinished`}
          {...STATIC_LINE_PROPS}
          dataKey={getProvisionalValue}
          stroke={color}
          strokeDasharray="2 3"
        />
      ),
    ];
  };

  return (
    <ComposedChart
      width={width}
      height={height}
      data={steps}
      margin={{ top: PLOT_INSET.top, right: PLOT_INSET.right, bottom: 0, left: 0 }}
      accessibilityLayer={false}
      className="pointer-events-none tabular-nums"
    >
      <linearGradient id={gradientId} x2={0} y2={1} color={series.find(({ kind }) => kind === "area")?.color}>
        <stop stopColor="currentColor" stopOpacity={0.26} />
        <stop offset={1} stopColor="currentColor" stopOpacity={0.02} />
      </linearGradient>
      <CartesianGrid vertical={false} stroke="var(--color-line)" strokeOpacity={0.7} syncWithTicks />
      <XAxis
        dataKey="middle"
        type="number"
        domain={[from, to]}
        height={PLOT_INSET.bottom}
        ticks={getTimeTicks(from, to, width - PLOT_INSET.left, timeZone)}
        interval={0}
        tick={({ x, y, payload }) => (
          <text x={x} y={y} dy="0.71em" textAnchor="middle" {...TICK_STYLE}>
            {formatTick(payload.value, timeZone)}
          </text>
        )}
        tickLine={false}
        axisLine={false}
      />
      <YAxis
        width={PLOT_INSET.left}
        domain={[low, high]}
        ticks={ticks}
        interval={0}
        tick={({ x, y, payload }) => (
          <text x={x} y={y} dy="0.355em" textAnchor="end" {...TICK_STYLE}>
            {payload.value === 0 ? "0" : formatValue(unit, payload.value)}
          </text>
        )}
        tickSize={2}
        tickLine={false}
        axisLine={false}
      />
      <ReferenceLine y={0} stroke="var(--color-line-strong)" />
      {/* Recharts gives an axis no scale until a series uses it, and a chart of bars has no other. */}
      {series.every(({ kind }) => kind === "bar") && <Line {...STATIC_LINE_PROPS} dataKey={() => 0} stroke="none" />}
      {series.toReversed().flatMap(renderSeries)}
      <StepShapes steps={steps} series={series} lastComplete={lastCompleteIndex} />
      {thresholds.map(({ value, label }) => (
        <ReferenceLine
          key={label}
          y={value}
          stroke="var(--color-warn-mark)"
          strokeDasharray="6 3"
          label={{ value: label, position: isNearTop(value) ? "insideTopLeft" : "insideBottomLeft", ...TICK_STYLE }}
        />
      ))}
    </ComposedChart>
  );
});

/** Bars as wide as their steps, and a dot for each value between two gaps, which a line cannot show. */
function StepShapes({ steps, series, lastComplete }: { steps: Step[]; series: ChartSeries[]; lastComplete: number }) {
  const [scaleX, scaleY] = [useXAxisScale(), useYAxisScale()];
  if (!scaleX || !scaleY) return null;
  const getX = (time: number) => scaleX(time) ?? 0;
  const getY = (value: number) => scaleY(value) ?? 0;
  const stack = steps.map(() => 0);

  const buildBarPath = ({ index, start, end }: Step, value: number) => {
    const base = stack[index] ?? 0;
    stack[index] = base + value;
    const width = getX(end) - getX(start);
    const gap = Math.min(1, width / 8);
    return `M${getX(start) + gap},${getY(base)}v${Math.min(-1, getY(base + value) - getY(base))}h${width - 2 * gap}V${getY(base)}z`;
  };

  return series.map(({ label, values, color, kind }) => {
    if (kind === "previous") return null;
    if (kind === "bar") {
      const bars = steps.map((step) => (values[step.index] ? buildBarPath(step, values[step.index] ?? 0) : ""));
      return (
        <g key={label} fill={color} data-bars>
          <path d={bars.slice(0, lastComplete + 1).join("")} />
          <path d={bars.slice(lastComplete + 1).join("")} opacity={0.5} />
        </g>
      );
    }
    return steps
      .filter(({ index }) => values[index] != null && values[index - 1] == null && values[index + 1] == null)
      .map(({ index, middle }) => (
        <circle key={`${label} ${index}`} cx={getX(middle)} cy={getY(values[index] ?? 0)} r={2.5} fill={color} />
      ));
  });
}

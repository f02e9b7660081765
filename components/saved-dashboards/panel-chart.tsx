"use client";

import { useCallback, useMemo, useState } from "react";
import { assignColors } from "#components/charts/colors.ts";
import { ChartLegend } from "#components/charts/readout.tsx";
import { TimeChart, type TimeChartProps } from "#components/charts/time-chart.tsx";
import type { Plot } from "#components/charts/types.ts";
import { buildGroupedPlot } from "#components/dashboard/grouped-plot.ts";
import { useTimeZone } from "#components/view/preferences.ts";
import type { MetricsPanelData } from "#lib/analysis/index.ts";
import type { Dimension } from "#lib/model/index.ts";
import { METRICS, type MetricName } from "#lib/query/pure.ts";
import { MINUTE, parseDuration } from "#lib/util/pure.ts";

/** What only a logged-in user gets. A display link has none of it. */
export interface PanelInteractions extends Pick<TimeChartProps, "marks" | "onZoom"> {
  getDetailLink?: (dimension: Dimension, value: string | null) => string | undefined;
}

/** Builds one series for each metric and group. */
function buildPanelPlot(data: MetricsPanelData, timeZone: string, getLink: PanelInteractions["getDetailLink"]): Plot {
  const { metrics, group_by, step, style } = data;
  const range = { from: 0, to: 0, step, stepMs: parseDuration(step) ?? MINUTE, timeZone, refresh: false as const };
  const options = { getDetailLink: getLink ?? (() => undefined), kind: style === "bar" ? style : undefined };
  const buildPlot = (metric: MetricName) =>
    buildGroupedPlot({ ...data, range, query: { metrics, group_by } }, metric, options);
  const plot = buildPlot(metrics[0] ?? "attempts");
  if (metrics.length === 1) return plot;
  const series = metrics.flatMap((metric) =>
    buildPlot(metric).series.map((entry) => ({
      ...entry,
      label: group_by.length > 0 ? `${entry.label} · ${METRICS[metric].label}` : entry.label,
    })),
  );
  const colors = assignColors(series.map(({ label }) => label));
  return { ...plot, series: series.map((entry) => ({ ...entry, color: colors.get(entry.label) })) };
}

/** A chart that fills the height that its legend leaves. */
export function PanelChart({
  title,
  data,
  getDetailLink,
  ...chartProps
}: { title: string; data: MetricsPanelData } & PanelInteractions) {
  const timeZone = useTimeZone();
  const plot = useMemo(() => buildPanelPlot(data, timeZone, getDetailLink), [data, timeZone, getDetailLink]);
  const [height, setHeight] = useState(0);
  const observeHeight = useCallback((element: HTMLDivElement) => {
    const observer = new ResizeObserver(() => setHeight(element.clientHeight));
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  return (
    <div className="flex h-full flex-col px-4 pt-2 pb-2">
      <div ref={observeHeight} aria-busy={height === 0} className="relative min-h-10 grow">
        <div className="absolute inset-0">
          {height > 0 && <TimeChart {...plot} {...chartProps} label={title} height={height} legend={false} />}
        </div>
      </div>
      {(data.group_by.length > 0 || data.metrics.length > 1) && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll a long legend
        <div tabIndex={0} className="max-h-13 shrink-0 overflow-y-auto">
          <ChartLegend series={plot.series} />
        </div>
      )}
    </div>
  );
}

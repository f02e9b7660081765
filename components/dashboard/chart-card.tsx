"use client";

import type { UseQueryResult } from "@tanstack/react-query";
import clsx from "clsx";
import { type ReactNode, use, useMemo } from "react";
import { CHART_HEIGHT, TimeChart } from "#components/charts/time-chart.tsx";
import type { Plot } from "#components/charts/types.ts";
import { AddToDashboard } from "#components/controls/add-to-dashboard.tsx";
import { Term } from "#components/ui/hint.tsx";
import { QueryBoundary } from "#components/ui/states.tsx";
import type { PanelInput } from "#lib/query/pure.ts";
import { ChartMarksContext } from "./chart-marks.tsx";
import { useDashboard } from "./use-dashboard.ts";

interface ChartCardProps<Data> {
  title: string;
  meaning: string;
  /** A few words beside the title. */
  note?: ReactNode;
  /** A large figure under the title. */
  headline?: ReactNode;
  query: UseQueryResult<Data>;
  /** The chart is drawn again when this or the data changes, so keep it stable. */
  plot: (data: Data) => Plot;
  /** Shown over a chart that has nothing to draw. */
  empty?: ReactNode;
  height?: number;
  legend?: boolean;
  /** The time series panel that "Add to dashboard" saves. */
  panel: Omit<Extract<PanelInput, { type: "timeseries" }>, "type" | "title"> & { title?: string };
}

/** A dashboard chart, annotated with the page's episodes and alerts. Dragging over it zooms the page's range. */
export function ChartCard<Data>({
  title,
  meaning,
  note,
  headline,
  query,
  plot,
  empty,
  height = CHART_HEIGHT,
  legend,
  panel,
}: ChartCardProps<Data>) {
  const { zoom } = useDashboard();
  const marks = use(ChartMarksContext);
  const plotData = useMemo(() => query.data && plot(query.data), [query.data, plot]);
  const isEmpty = plotData?.series.every(({ values, kind }) =>
    values.every((value) => value === null || (kind === "bar" && !value)),
  );

  return (
    <section aria-label={title} className="panel min-w-0 px-3 pt-3 pb-2 sm:px-4">
      <header className={clsx("flex items-baseline gap-2", headline ? "max-sm:-mr-2 max-sm:gap-0" : "mb-3")}>
        <h2 className={clsx("grow", headline ? "font-medium text-muted" : "font-semibold")}>
          <Term meaning={meaning}>{title}</Term>
        </h2>
        {note && <p className="whitespace-nowrap text-muted text-xs tabular-nums">{note}</p>}
        <AddToDashboard panel={{ type: "timeseries", title, ...panel }} />
      </header>
      {headline}
      <QueryBoundary query={query} height={height + (legend ? 28 : 0)}>
        {() =>
          plotData && (
            <div className="relative">
              <TimeChart {...plotData} label={title} marks={marks} onZoom={zoom} height={height} legend={legend} />
              {isEmpty && (
                <p
                  style={{ height: height - 24 }}
                  className="pointer-events-none absolute top-0 right-0 left-12 grid place-items-center text-center text-muted text-xs"
                >
                  <span className="rounded bg-surface px-2 py-1">{empty ?? "Nothing was reported in this range."}</span>
                </p>
              )}
            </div>
          )
        }
      </QueryBoundary>
    </section>
  );
}

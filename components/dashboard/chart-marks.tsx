"use client";

import { createContext, type ReactNode, useMemo } from "react";
import { useAnnotationMarks } from "#components/annotations/use-annotations.ts";
import type { ChartMark } from "#components/charts/types.ts";
import { useApi } from "#components/data/use-api.ts";
import { useIsInitialLoadDone } from "#components/data/use-initial-load.ts";
import { serializeRange } from "#components/data/use-metrics.ts";
import { useOverrideMarks } from "#components/quota/use-overrides.ts";
import { getSlowRefreshInterval } from "#components/view/range.ts";
import type { Alert } from "#lib/alerts/index.ts";
import { describeLabels, isSignal, isUrgent } from "#lib/alerts/pure.ts";
import { useDashboard } from "./use-dashboard.ts";
import { isAlertInScope, useEpisodes, usePoolScope } from "./use-incidents.ts";

/** A ticket about a forecast or an error budget lasts for days, so its mark would cover every chart. */
const isLongLived = ({ severity, conditions }: Alert) =>
  !isUrgent(severity) && conditions.some(({ metric }) => isSignal(metric));

/** Annotations, overrides, episodes and alerts as chart marks. They load after the charts. */
export function useChartMarks(): ChartMark[] {
  const { range, filter } = useDashboard();
  const hasPool = usePoolScope();
  const enabled = useIsInitialLoadDone();
  const { episodes } = useEpisodes(range, enabled);
  const annotationMarks = useAnnotationMarks(range, filter, enabled);
  const overrideMarks = useOverrideMarks(range, filter, enabled);
  const alerts = useApi<{ alerts: Alert[] }>(`/api/v1/alerts/history?${new URLSearchParams(serializeRange(range))}`, {
    refresh: getSlowRefreshInterval(range),
    enabled,
  }).data?.alerts;

  return useMemo(
    () => [
      ...annotationMarks,
      ...overrideMarks,
      ...episodes.map(
        ({ pool, title, from, to }): ChartMark => ({
          from: Date.parse(from),
          to: Date.parse(to),
          label: `${title}: ${pool}`,
          tone: "warn",
        }),
      ),
      ...(alerts ?? [])
        .filter((alert) => !isLongLived(alert) && isAlertInScope(alert, filter, hasPool))
        .map(
          (alert): ChartMark => ({
            from: Date.parse(alert.fired_at ?? alert.active_at),
            to: alert.resolved_at ? Date.parse(alert.resolved_at) : Infinity,
            label: [`Alert: ${alert.rule}`, describeLabels(alert.labels)].filter(Boolean).join(" · "),
            tone: "danger",
          }),
        ),
    ],
    [annotationMarks, overrideMarks, episodes, alerts, filter, hasPool],
  );
}

export const ChartMarksContext = createContext<ChartMark[]>([]);

/** Loads the marks once for all the charts in `children`. */
export function ChartMarksProvider({ children }: { children: ReactNode }) {
  return <ChartMarksContext value={useChartMarks()}>{children}</ChartMarksContext>;
}

"use client";

import type { ReactNode } from "react";
import type { ChartMark } from "#components/charts/types.ts";
import { useDashboard } from "#components/dashboard/use-dashboard.ts";
import { useApi } from "#components/data/use-api.ts";
import { serializeRange } from "#components/data/use-metrics.ts";
import type { PanelData } from "#lib/analysis/index.ts";
import type { PanelInput } from "#lib/query/pure.ts";
import { MINUTE, SECOND } from "#lib/util/pure.ts";
import { PanelView } from "./panel-view.tsx";

/** The refresh intervals of the panel types that do not depend on the range. */
export const STATUS_REFRESH_MS: Record<string, number> = { headroom: 5 * SECOND, slo: MINUTE };

/** A panel over the page's range and filter. */
export function LivePanel({ panel, marks, actions }: { panel: PanelInput; marks?: ChartMark[]; actions?: ReactNode }) {
  const { range, filter, zoom, getDetailLink } = useDashboard();
  const query = useApi<PanelData>("/api/v1/dashboards/panel-data", {
    // `title` and `layout` do not affect the data, so editing them sends no request.
    body: {
      panel: { ...panel, title: panel.type, layout: undefined },
      ...serializeRange(range),
      step: range.step,
      timezone: range.timeZone,
      filter,
    },
    refresh: STATUS_REFRESH_MS[panel.type] ?? range.refresh,
  });
  return (
    <PanelView
      title={panel.title}
      query={query}
      interactions={{ marks, onZoom: zoom, getDetailLink }}
      actions={actions}
    />
  );
}

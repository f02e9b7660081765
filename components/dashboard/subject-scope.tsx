"use client";

import { type ReactNode, useMemo } from "react";
import { DefaultRangeContext } from "#components/view/use-range.ts";
import type { Filter } from "#lib/model/index.ts";
import type { TimeRange } from "#lib/util/pure.ts";
import { ChartMarksProvider } from "./chart-marks.tsx";
import { DashboardScopeContext } from "./use-dashboard.ts";

/** Scopes dashboard panels to `filter` and to a fixed range, which zooming overrides. */
export function SubjectScope({ filter, from, to, children }: TimeRange & { filter: Filter; children: ReactNode }) {
  const scope = useMemo(() => ({ subject: filter, dimensions: [] }), [filter]);
  const range = useMemo(() => ({ from, to }), [from, to]);
  return (
    <DefaultRangeContext value={range}>
      <DashboardScopeContext value={scope}>
        <ChartMarksProvider>{children}</ChartMarksProvider>
      </DashboardScopeContext>
    </DefaultRangeContext>
  );
}

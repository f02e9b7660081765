"use client";

import { History } from "lucide-react";
import { type ComponentProps, useMemo } from "react";
import { AnnotationDialog } from "#components/annotations/annotation-dialog.tsx";
import { FilterChips, FilterMenu } from "#components/controls/filter-controls.tsx";
import { RangePicker } from "#components/controls/range-picker.tsx";
import { Button } from "#components/ui/button.tsx";
import { Page } from "#components/ui/page.tsx";
import { TRAFFIC_DIMENSIONS } from "#components/view/dimensions.ts";
import type { Dimension } from "#lib/model/index.ts";
import { ChartMarksProvider } from "./chart-marks.tsx";
import { RangeNotice } from "./range-notice.tsx";
import { DashboardScopeContext, useDashboard } from "./use-dashboard.ts";
import { usePreviousPeriodToggle } from "./use-previous-period.ts";

interface DashboardProps extends ComponentProps<typeof Page> {
  /** The label and value that the page is about. */
  about?: readonly [Dimension, string | null];
  dimensions?: Dimension[];
  /** Whether the page can show the previous period. */
  comparable?: boolean;
  /** Whether to load the marks of `ChartCard`. */
  marked?: boolean;
}

/** A page with a range and a filter, which its panels read through `useDashboard`. */
export function Dashboard({
  about,
  dimensions = TRAFFIC_DIMENSIONS,
  comparable = true,
  marked = true,
  actions,
  children,
  ...page
}: DashboardProps) {
  const [subjectDimension, value = null] = about ?? [];
  const scope = useMemo(
    () => ({
      subject: subjectDimension ? { [subjectDimension]: [value] } : {},
      dimensions: dimensions.filter((dimension) => dimension !== subjectDimension),
    }),
    [subjectDimension, value, dimensions],
  );
  const controls = (
    <>
      {actions}
      <Controls comparable={comparable} />
    </>
  );
  return (
    <DashboardScopeContext value={scope}>
      <Page {...page} actions={controls}>
        <FilterChips dimensions={scope.dimensions} />
        <RangeNotice />
        {marked ? <ChartMarksProvider>{children}</ChartMarksProvider> : children}
      </Page>
    </DashboardScopeContext>
  );
}

function Controls({ comparable }: { comparable: boolean }) {
  const { range, filter, dimensions } = useDashboard();
  const [previous, setPrevious] = usePreviousPeriodToggle();
  return (
    <>
      <AnnotationDialog filter={filter} />
      <FilterMenu range={range} dimensions={dimensions} activeFilter={filter} />
      {comparable && (
        <Button aria-pressed={previous} onClick={() => setPrevious(!previous)}>
          <History />
          <span className="max-sm:sr-only">Previous period</span>
        </Button>
      )}
      <RangePicker />
    </>
  );
}

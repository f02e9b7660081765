"use client";

import { useIsInitialLoadDone } from "#components/data/use-initial-load.ts";
import { useMetrics } from "#components/data/use-metrics.ts";
import { Card } from "#components/ui/card.tsx";
import { Meter } from "#components/ui/meter.tsx";
import { formatDimension } from "#components/view/dimensions.ts";
import { getPreviousRange } from "#components/view/range.ts";
import type { Dimension } from "#lib/model/index.ts";
import { formatPercent } from "#lib/util/pure.ts";
import { useLabelValue } from "./label-value.tsx";
import { findShareIncreases } from "./share-increases.ts";
import { useDashboard } from "./use-dashboard.ts";

function useShareIncreases(group_by: Dimension[], enabled: boolean) {
  const { range, filter, last } = useDashboard();
  const query = { metrics: ["attempts"], group_by, filter } as const;
  const during = useMetrics(range, query, enabled && !last).data?.rows ?? [];
  const before = useMetrics(getPreviousRange(range), query, enabled && !last).data?.rows ?? [];
  return last ? [] : group_by.flatMap((dimension) => findShareIncreases(before, during, dimension, "attempts"));
}

/** For a fixed range: the label values whose share of attempts grew most since the preceding period. */
export function ShareIncreasesCard() {
  const renderLabelValue = useLabelValue();
  const enabled = useIsInitialLoadDone();
  const shareIncreases = [
    ...useShareIncreases(["tenant"], enabled),
    ...useShareIncreases(["pool"], enabled),
    ...useShareIncreases(["workload", "route", "project"], enabled),
  ];
  if (!shareIncreases.length) return null;
  const largest = shareIncreases.sort((a, b) => b.during - b.before - (a.during - a.before)).slice(0, 4);
  return (
    <Card title="What sets this range apart" description="Share of attempts, against the period just before.">
      <ul className="grid gap-x-12 gap-y-3 sm:grid-cols-2 xl:grid-cols-4">
        {largest.map(({ dimension, value, before, during }) => (
          <li key={`${dimension} ${value}`} className="group/row grid min-w-0 gap-1">
            <span className="flex min-w-0 items-center gap-2 font-medium">
              <span className="font-normal text-muted">{formatDimension(dimension)}</span>
              {renderLabelValue(dimension, value)}
            </span>
            <Meter share={during} className="w-full" />
            <span className="text-muted text-xs tabular-nums">
              <span className="font-medium text-ink">{formatPercent(during)}</span>, up from {formatPercent(before)}
            </span>
          </li>
        ))}
      </ul>
    </Card>
  );
}

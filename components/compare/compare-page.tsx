"use client";

import { ChevronDown } from "lucide-react";
import { parseAsNativeArrayOf, parseAsString, useQueryStates } from "nuqs";
import { assignColors } from "#components/charts/colors.ts";
import { groupRows } from "#components/charts/to-series.ts";
import { DimensionTabs } from "#components/controls/dimension-tabs.tsx";
import { ValueList } from "#components/controls/value-list.tsx";
import { BoundsNote } from "#components/dashboard/bounds-note.tsx";
import { Dashboard } from "#components/dashboard/dashboard.tsx";
import { GroupedChart } from "#components/dashboard/grouped-chart.tsx";
import { useLabelLink } from "#components/dashboard/label-value.tsx";
import { NoMatch } from "#components/dashboard/no-match.tsx";
import { useDashboard } from "#components/dashboard/use-dashboard.ts";
import { usePreviousRows } from "#components/dashboard/use-previous-period.ts";
import { useMetrics } from "#components/data/use-metrics.ts";
import { Notice } from "#components/ui/badge.tsx";
import { Button } from "#components/ui/button.tsx";
import { Card } from "#components/ui/card.tsx";
import { MenuItem, Popover } from "#components/ui/popover.tsx";
import { QueryBoundary } from "#components/ui/states.tsx";
import { parseAsDimension } from "#components/view/dimension-param.ts";
import { formatDimension } from "#components/view/dimensions.ts";
import { escapeLabel, isCustomDimension, unescapeLabel } from "#lib/model/index.ts";
import { formatCount, formatLabel, formatValue } from "#lib/util/pure.ts";
import { type ComparisonSide, ComparisonTable } from "./comparison-table.tsx";
import { COMPARED_METRICS, calculateUtilisation, findUtilisationGap } from "./measures.ts";

const COMPARISON_DIMENSIONS = ["model", "provider", "pool"] as const;
const PARAMS = {
  by: parseAsDimension(COMPARISON_DIMENSIONS).withDefault("model"),
  side: parseAsNativeArrayOf(parseAsString),
};
const DEFAULT_SIDE_COUNT = 4;

export function ComparePage() {
  return (
    <Dashboard marked={false} title="Compare">
      <Comparison />
    </Dashboard>
  );
}

function Comparison() {
  const { range, filter } = useDashboard();
  const getLabelLink = useLabelLink();
  const [{ by, side: requestedSides }, setParams] = useQueryStates(PARAMS, { history: "push" });
  const scope = {
    group_by: [by],
    filter: requestedSides.length ? { ...filter, [by]: requestedSides.map(unescapeLabel) } : filter,
    order_by: "-attempts",
    limit: requestedSides.length || DEFAULT_SIDE_COUNT,
  };
  const totals = useMetrics(range, { ...scope, metrics: COMPARED_METRICS });
  const load = useMetrics(range, { ...scope, metrics: ["attempts", "rpm_headroom", "tpm_headroom"], step: range.step });

  const getPreviousRow = usePreviousRows(totals.data);

  const responseDimension = totals.data?.query.group_by?.[0] ?? by;
  const rows = totals.data?.rows ?? [];
  const steps = groupRows(load.data?.rows ?? [], (row) => row[responseDimension]);
  const colors = assignColors(rows.map((row) => formatLabel(row[responseDimension])));
  const sides = rows.map((row): ComparisonSide => {
    const value = row[responseDimension] ?? null;
    return {
      value,
      row,
      utilisation: calculateUtilisation(steps.get(value) ?? []),
      color: colors.get(formatLabel(value)),
      before: getPreviousRow?.(row),
      href: getLabelLink(responseDimension, value),
    };
  });
  const selected = requestedSides.length ? requestedSides : sides.map(({ value }) => escapeLabel(value));
  const toggleSide = (text: string) =>
    setParams({ side: selected.includes(text) ? selected.filter((other) => other !== text) : [...selected, text] });
  const picker = (
    <Button>
      {formatCount(selected.length, isCustomDimension(by) ? "value" : by)}
      <ChevronDown />
    </Button>
  );

  return (
    <>
      <div className="flex flex-wrap gap-1.5">
        <DimensionTabs
          label="Compare by"
          options={COMPARISON_DIMENSIONS.map((value) => ({ value, label: `${formatDimension(value)}s` }))}
          value={by}
          onChange={(next) => setParams({ by: next, side: null })}
        />
        <Popover label="Sides" trigger={picker}>
          <ValueList range={range} dimension={by} filter={filter}>
            {(value) => (
              <MenuItem selected={selected.includes(escapeLabel(value))} onClick={() => toggleSide(escapeLabel(value))}>
                {formatLabel(value)}
              </MenuItem>
            )}
          </ValueList>
        </Popover>
      </div>
      {load.data && <UtilisationGapNotice sides={sides} />}
      <Card flush>
        <QueryBoundary query={totals} height={730}>
          {({ bounds }) => (sides.length ? <ComparisonTable sides={sides} bounds={bounds} /> : <NoMatch />)}
        </QueryBoundary>
        <BoundsNote response={totals.data} className="border-t px-4 py-2" />
      </Card>
      {sides.length > 0 && responseDimension === by && (
        <div className="grid gap-4 lg:grid-cols-2">
          <GroupedChart
            title="Model latency p95"
            metric="latency_p95_ms"
            by={by}
            only={{ [by]: sides.map(({ value }) => value) }}
          />
          <GroupedChart
            title="First-try success"
            metric="first_try_success_rate"
            by={by}
            only={{ [by]: sides.map(({ value }) => value) }}
          />
        </div>
      )}
    </>
  );
}

function UtilisationGapNotice({ sides }: { sides: ComparisonSide[] }) {
  const pair = findUtilisationGap(sides);
  const unknown = sides.filter(({ utilisation }) => utilisation === null).map(({ value }) => formatLabel(value));
  if (pair) {
    const [busiest, idlest] = pair;
    return (
      <Notice tone="warn">
        <span className="font-semibold">This comparison is unfair: the sides ran at very different utilisation.</span>{" "}
        {formatLabel(busiest.value)} was at {formatValue("ratio", busiest.utilisation)} of its limit and{" "}
        {formatLabel(idlest.value)} at {formatValue("ratio", idlest.utilisation)}, so queueing, retries and failures say
        more about their quotas than about them. Choose a range in which both had headroom.
      </Notice>
    );
  }
  if (sides.length < 2 || !unknown.length) return null;
  return (
    <Notice>No limit is known for {unknown.join(", ")}, so the sides may have run at different utilisation.</Notice>
  );
}

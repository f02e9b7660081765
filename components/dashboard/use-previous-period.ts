import { parseAsBoolean, useQueryState } from "nuqs";
import { getEmptyValue } from "#components/charts/to-series.ts";
import { type MetricsResult, useMetrics } from "#components/data/use-metrics.ts";
import { getPreviousRange } from "#components/view/range.ts";
import { useRange } from "#components/view/use-range.ts";
import type { Filter } from "#lib/model/index.ts";
import { METRIC_NAMES, type QueryRow } from "#lib/query/pure.ts";

export const usePreviousPeriodToggle = () =>
  useQueryState("previous", parseAsBoolean.withDefault(false).withOptions({ history: "push" }));

/** A filter for the groups in a limited response, which may not have been the top groups in the previous period. */
function buildGroupFilter({ rows, query: { group_by = [], limit } }: MetricsResult): Filter {
  if (!limit) return {};
  return Object.fromEntries(group_by.map((label) => [label, [...new Set(rows.map((row) => row[label] ?? null))]]));
}

/** Runs the query of `response` over the preceding period. Returns `undefined` while the toggle is off. */
export function usePreviousPeriod(response: MetricsResult | undefined): MetricsResult | undefined {
  const [isToggledOn] = usePreviousPeriodToggle();
  const { range } = useRange();
  const enabled = isToggledOn && Boolean(response?.rows.length);
  const { metrics = [], group_by, step, filter } = response?.query ?? {};
  const { data } = useMetrics(
    getPreviousRange(response?.range ?? range),
    { metrics, group_by, step, filter: { ...filter, ...(response && enabled && buildGroupFilter(response)) } },
    enabled,
  );
  return enabled ? data : undefined;
}

const NO_TRAFFIC = Object.fromEntries(METRIC_NAMES.map((name) => [name, getEmptyValue(name)])) as QueryRow;

/** Finds, for a row of totals, its group's row in the previous period. */
export function usePreviousRows(response: MetricsResult | undefined): ((row: QueryRow) => QueryRow) | undefined {
  const previousResponse = usePreviousPeriod(response);
  if (!previousResponse) return undefined;
  const buildGroupKey = (row: QueryRow) =>
    JSON.stringify(previousResponse.query.group_by?.map((label) => row[label] ?? null));
  const rows = new Map(previousResponse.rows.map((row) => [buildGroupKey(row), row]));
  return (row) => rows.get(buildGroupKey(row)) ?? NO_TRAFFIC;
}

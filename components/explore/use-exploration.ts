import { parseAsArrayOf, parseAsString, parseAsStringLiteral, useQueryStates } from "nuqs";
import { useDashboard } from "#components/dashboard/use-dashboard.ts";
import { parseAsDimension } from "#components/view/dimension-param.ts";
import { ALL_DIMENSIONS } from "#components/view/dimensions.ts";
import type { PageRange } from "#components/view/range.ts";
import { METRIC_NAMES } from "#lib/query/pure.ts";
import { parseDuration } from "#lib/util/pure.ts";

export const EXPLORE_STEPS = ["1m", "5m", "15m", "1h", "6h", "1d"] as const;

/** More steps than this cannot be told apart on a screen. */
const MAX_STEP_COUNT = 1500;

const PARAMS = {
  metrics: parseAsArrayOf(parseAsStringLiteral(METRIC_NAMES)).withDefault(["throttle_rate", "quota_tpm"]),
  group_by: parseAsArrayOf(parseAsDimension(ALL_DIMENSIONS)).withDefault(["provider"]),
  step: parseAsStringLiteral(EXPLORE_STEPS),
  kind: parseAsStringLiteral(["line", "bar"] as const).withDefault("line"),
  sort: parseAsString.withDefault(""),
};

export const isStepAllowed = ({ from, to }: PageRange, step: string) =>
  (to - from) / (parseDuration(step) ?? 1) <= MAX_STEP_COUNT;

/** The query that the Explore page's URL describes. */
export function useExploration() {
  const { range: defaultRange, filter } = useDashboard();
  const [{ metrics: requestedMetrics, group_by: requestedGroupBy, step, kind, sort }, set] = useQueryStates(PARAMS, {
    history: "push",
  });
  const [metrics, group_by] = [[...new Set(requestedMetrics)], [...new Set(requestedGroupBy)]];
  const chosenStep = step && isStepAllowed(defaultRange, step) ? step : null;
  const range = chosenStep
    ? { ...defaultRange, step: chosenStep, stepMs: parseDuration(chosenStep) ?? 0 }
    : defaultRange;
  const sortable: string[] = [...metrics, ...group_by];
  const order_by = sortable.includes(sort.replace(/^-/, "")) ? sort : `-${metrics[0]}`;
  return { range, query: { metrics, group_by, filter, order_by }, chosenStep, kind, set };
}

export type Exploration = ReturnType<typeof useExploration>;

import type { Store } from "#lib/query/index.ts";
import { ceilTo, MINUTE } from "#lib/util/index.ts";
import { buildLabelsKey } from "../labels.ts";
import { hasHistory, listConditions } from "../rules/conditions.ts";
import type { Rule } from "../rules/schema.ts";
import type { AlertLabels, PreviewResponse } from "../types.ts";
import { getBacktestPeriod } from "./backtest.ts";
import { loadRuleEvaluator } from "./batch.ts";

const MAX_PREVIEW_GROUPS = 50;
const MAX_TRACE_POINTS = 360;

interface PreviewRequest {
  from: string;
  to: string;
  labels?: AlertLabels;
}

/** Downsamples each condition to its worst value per point: the minimum for `<` and `<=`, else the maximum. */
async function traceGroup(store: Store, rule: Rule, labels: AlertLabels, request: PreviewRequest, now: number) {
  const period = getBacktestPeriod({ from: Date.parse(request.from), to: Date.parse(request.to) }, now);
  const groupFilter = Object.fromEntries(rule.group_by.map((label) => [label, [labels[label] ?? null]]));
  const evaluator = await loadRuleEvaluator(store, { ...rule, filter: { ...rule.filter, ...groupFilter } }, period, [
    labels,
  ]);
  const groupIndex = evaluator.groups.findIndex(({ key }) => key === buildLabelsKey(labels));
  const stride = ceilTo((period.last - period.first + 1) / MAX_TRACE_POINTS, MINUTE);
  const times: number[] = [];
  const values = listConditions(rule.when).map((): (number | null)[] => []);
  for (let time = period.first; time <= period.last; time += MINUTE) {
    if ((time - period.first) % stride === 0) times.push(time);
    evaluator.readConditions(groupIndex, time).forEach(({ op, current }, index) => {
      const series = values[index] ?? [];
      const worst = series[times.length - 1] ?? null;
      const pick = op.startsWith("<") ? Math.min : Math.max;
      series[times.length - 1] = worst === null || current === null ? (worst ?? current) : pick(worst, current);
    });
  }
  return { labels, times, values };
}

/** Evaluates `rule` for every group at `now`, and traces one group over the requested range. */
export async function previewRule(
  store: Store,
  rule: Rule,
  request: PreviewRequest,
  now: number,
): Promise<PreviewResponse> {
  const evaluator = await loadRuleEvaluator(store, rule, { first: now, last: now, now }, []);
  const scoreGroup = ({ met, conditions }: PreviewResponse["groups"][number]) =>
    Number(met) * 100 + conditions.filter((condition) => condition.met).length;
  const groups = evaluator.groups
    .map(({ labels }, groupIndex) => ({
      labels,
      met: evaluator.evaluateGroup(groupIndex, now, null) === "met",
      conditions: evaluator.readConditions(groupIndex, now),
    }))
    .sort((a, b) => scoreGroup(b) - scoreGroup(a));
  const tracedLabels = request.labels ?? groups[0]?.labels;
  return {
    groups: groups.slice(0, MAX_PREVIEW_GROUPS),
    total_groups: groups.length,
    met_groups: groups.filter(({ met }) => met).length,
    trace: tracedLabels && hasHistory(rule) ? await traceGroup(store, rule, tracedLabels, request, now) : null,
  };
}

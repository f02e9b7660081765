"use client";

import { useQuery } from "@tanstack/react-query";
import { fetchJson } from "#components/data/api.ts";
import type { BacktestResponse } from "#lib/alerts/index.ts";
import { describeExpression, listConditions, type Rule, toMilliseconds, usesSignals } from "#lib/alerts/pure.ts";
import type { QueryResponse } from "#lib/query/pure.ts";
import { formatCount, type TimeRange } from "#lib/util/pure.ts";
import { buildPreviewRequest } from "../signal-charts.tsx";

const MAX_CHECKED_CONDITIONS = 4;

/** Finds why `rule` never fired in `range`, by backtesting it with one constraint after another removed. */
async function explainNoFirings(rule: Rule, range: TimeRange, signal: AbortSignal): Promise<string> {
  const wouldFire = async (changes: Partial<Rule>) => {
    const body = buildPreviewRequest({ ...rule, ...changes }, range);
    return (await fetchJson<BacktestResponse>("/api/v1/rules/backtest", { body, signal })).episodes.length > 0;
  };
  const [hasMinimum, hasPendingPeriod] = [rule.min_attempts > 1, toMilliseconds(rule.for) > 0];
  const unconstrained = { min_attempts: 0, for: "0s" };
  if ((hasMinimum || hasPendingPeriod) && (await wouldFire(unconstrained))) {
    if (hasMinimum && (!hasPendingPeriod || (await wouldFire({ min_attempts: 0 }))))
      return `The conditions were met, but the minimum of ${formatCount(rule.min_attempts, "attempt")} in the window excluded those groups.`;
    return `The conditions were met, but never for ${rule.for} without a break.`;
  }
  if (!usesSignals(rule)) {
    const { from, to } = buildPreviewRequest(rule, range);
    const metric = "queue" in rule.filter ? "queue_depth" : "attempts";
    const body = { metrics: [metric], filter: rule.filter, from, to };
    const { rows } = await fetchJson<QueryResponse>("/api/v1/query", { body, signal });
    if (!rows[0]?.[metric]) return "No traffic matches the rule's filter in this range.";
  }
  const conditions = listConditions(rule.when);
  for (const when of conditions.slice(0, MAX_CHECKED_CONDITIONS)) {
    if (conditions.length === 1 || !(await wouldFire({ ...unconstrained, when })))
      return `No group ever met this condition: ${describeExpression(when)}.`;
  }
  return "The conditions were never met by one group at the same time.";
}

export function BacktestExplanation({ rule, range }: { rule: Rule; range: TimeRange }) {
  const { data } = useQuery({
    queryKey: ["backtest explanation", buildPreviewRequest(rule, range).rule, range.to - range.from],
    queryFn: ({ signal }) => explainNoFirings(rule, range, signal),
  });
  return <p className="mt-1 min-h-5 text-muted">{data}</p>;
}

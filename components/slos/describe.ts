import { describeFilter } from "#lib/alerts/pure.ts";
import type { Indicator, Objective } from "#lib/analysis/index.ts";
import type { GroupLabels } from "#lib/model/index.ts";
import { formatHeadroom, formatLabel, UNKNOWN } from "#lib/util/pure.ts";

export const formatTarget = (target: number) => `${Number((target * 100).toPrecision(10))}%`;

/** Rounds down, so that an SLI just below its target never reads as meeting it. */
export const formatSli = (sli: number | null) => (sli === null ? UNKNOWN : `${Math.floor(sli * 1e5 + 1e-7) / 1000}%`);

export const formatBudget = (remaining: number | null) => (remaining === null ? UNKNOWN : formatHeadroom(remaining));

export const describeGroup = (labels: GroupLabels) => Object.values(labels).map(formatLabel).join(", ");

function describeIndicator(indicator: Indicator): string {
  if (indicator.type === "availability") return "requests succeed";
  if (indicator.type === "impact") return "requests are neither failed nor delayed";
  const event = indicator.metric === "e2e_ms" ? "finish" : "get their first byte";
  return `successes ${event} within ${indicator.threshold_ms.toLocaleString("en-US")} ms`;
}

export function describeObjective({ target, window, indicator, filter, group_by }: Objective): string {
  return [
    `${formatTarget(target)} of ${describeIndicator(indicator)} ${window === "month" ? "each month" : `over ${window}`}`,
    group_by.length > 0 && `for each ${group_by.join(" and ")}`,
    Object.keys(filter).length > 0 && `where ${describeFilter(filter)}`,
  ]
    .filter(Boolean)
    .join(", ");
}

"use client";

import type { ReactNode } from "react";
import { useForecasts } from "#components/advisories/use-advisories.ts";
import { MetricValue } from "#components/dashboard/metric.tsx";
import type { Trends } from "#components/dashboard/metric-charts.tsx";
import { useDashboard } from "#components/dashboard/use-dashboard.ts";
import { useApi } from "#components/data/use-api.ts";
import { serializeRange } from "#components/data/use-metrics.ts";
import { Stat, Stats } from "#components/ui/card.tsx";
import { Term } from "#components/ui/hint.tsx";
import { Link } from "#components/ui/link.tsx";
import { getSlowRefreshInterval, type PageRange } from "#components/view/range.ts";
import type { Spend } from "#lib/analysis/index.ts";
import { buildPageLink } from "#lib/model/index.ts";
import { formatMetric, METRICS } from "#lib/query/pure.ts";
import { formatCount, formatPercent, formatUsd, MINUTE } from "#lib/util/pure.ts";

export const SUMMARY_METRICS = ["impacted_requests", "impact_rate"] as const;

/** The cost of `range`, or of the month so far, as a statement counts it. */
function SpendStat({ label, range }: { label: ReactNode; range?: PageRange }) {
  const { data, isPending } = useApi<Spend>("/api/v1/spend", {
    body: { ...(range && serializeRange(range)), filter: useDashboard().filter },
    refresh: range ? getSlowRefreshInterval(range) : MINUTE,
  });
  const note = data?.unpriced_attempts
    ? `and ${formatCount(data.unpriced_attempts, "unpriced attempt")}`
    : data?.provisioned_usd && `${formatUsd(data.provisioned_usd)} of it provisioned`;
  return (
    <Stat
      label={label}
      value={
        <span aria-busy={isPending}>
          <MetricValue metric="cost_usd" value={data?.cost_usd} />
        </span>
      }
      note={note || "\u00a0"}
    />
  );
}

/** The impact and cost of the page's range, the month's cost, and the budget with the largest share spent. */
export function Summary({ trends: { totals } }: { trends: Trends }) {
  const { range, filter, filtered } = useDashboard();
  const [budget] = (useForecasts().data?.budgets ?? [])
    .flatMap(({ spent_usd, ...other }) =>
      spent_usd === null ? [] : { ...other, share: spent_usd / other.monthly_usd },
    )
    .sort((a, b) => b.share - a.share);
  const row = totals?.rows[0];
  return (
    <Stats>
      <Stat
        label={<Term meaning={METRICS.impacted_requests.meaning}>Impacted in this range</Term>}
        value={<MetricValue metric="impacted_requests" value={row?.impacted_requests} bounds={totals?.bounds} />}
        note={row?.impact_rate != null && `${formatMetric("impact_rate", row.impact_rate)} of requests`}
      />
      <SpendStat label="Spent in this range" range={range} />
      <SpendStat label={<Link href={buildPageLink("/statements", { filter })}>Spent this month</Link>} />
      {budget && !filtered && (
        <Stat
          label={<Link href="/settings/providers">Budget: {budget.name}</Link>}
          value={`${formatPercent(budget.share)} spent`}
          note={`of ${formatUsd(budget.monthly_usd)}${budget.projected_usd === null ? "" : `, forecast ${formatUsd(budget.projected_usd)}`}`}
        />
      )}
    </Stats>
  );
}

"use client";

import { ChevronRight } from "lucide-react";
import { useState } from "react";
import { useCurrentUser, useHasAllTenantAccess } from "#components/access/use-current-user.ts";
import { useForecasts } from "#components/advisories/use-advisories.ts";
import { useDashboard } from "#components/dashboard/use-dashboard.ts";
import { useEpisodes, useOpenAlerts, useOpenIncidents, usePoolScope } from "#components/dashboard/use-incidents.ts";
import { useLivePools } from "#components/data/use-live-pools.ts";
import { useMetrics } from "#components/data/use-metrics.ts";
import { Badge } from "#components/ui/badge.tsx";
import { Link } from "#components/ui/link.tsx";
import { ErrorState, Skeleton } from "#components/ui/states.tsx";
import { MoreRows } from "#components/ui/table.tsx";
import { createTrailingRange } from "#components/view/range.ts";
import { useNow } from "#components/view/use-now.ts";
import type { LivePool } from "#lib/query/index.ts";
import { formatCount, formatPercent, HOUR, MINUTE } from "#lib/util/pure.ts";
import { findProblems, RECENT_MINUTES, SYMPTOM_METRICS } from "./problems.ts";

const IDLE_AFTER_MS = 10 * MINUTE;

/** The current problems, independent of the page's range. */
export function CurrentProblems() {
  const now = useNow(MINUTE);
  const { range, filter, filtered } = useDashboard();
  const hasPool = usePoolScope();
  const live = useLivePools();
  const { query: episodesQuery, episodes } = useEpisodes(createTrailingRange(HOUR, now, range.timeZone));
  const recent = useMetrics(createTrailingRange(RECENT_MINUTES * MINUTE, now, range.timeZone), {
    metrics: SYMPTOM_METRICS,
    group_by: ["pool"],
    filter,
  });
  const { daily = [], budgets = [] } = useForecasts().data ?? {};
  const { currentUser } = useCurrentUser();
  const openIncidents = useOpenIncidents();
  const { alerts } = useOpenAlerts();
  const [limit, setLimit] = useState(3);

  const pools = live.data?.pools.filter(({ pool }) => hasPool(pool)) ?? [];
  const forecasts = { daily: daily.filter(({ pool }) => hasPool(pool)), budgets: filtered ? [] : budgets };
  const problems = findProblems(
    { pools, episodes, incidents: openIncidents.incidents, alerts, recent: recent.data?.rows ?? [], forecasts },
    now,
  );
  // "All clear" requires every query to succeed; a problem is shown as soon as its own query does.
  const queries = [live, episodesQuery, openIncidents.query, recent];
  const failedQuery = queries.find(({ error }) => error);

  return (
    <section aria-label="Right now" className="panel overflow-hidden">
      {problems.length === 0 &&
        (failedQuery?.isRefetchError ? (
          <p className="px-4 py-3">
            <Badge tone="warn">Unknown</Badge> <span className="ml-2">The current state could not be refreshed.</span>
          </p>
        ) : failedQuery?.error ? (
          <ErrorState error={failedQuery.error} retry={failedQuery.refetch} />
        ) : !currentUser || queries.some(({ isLoading }) => isLoading) ? (
          <Skeleton height={44} />
        ) : (
          <AllClear pools={pools} now={now} />
        ))}
      <ul className="divide-y">
        {problems.slice(0, limit).map(({ tone, label, subject, sentence, advice, href }) => (
          <li key={`${label} ${subject} ${href}`}>
            <Link
              href={href}
              className="flex items-start gap-x-3 gap-y-1 px-4 py-2.5 -outline-offset-2 hover:bg-subtle/60 max-sm:flex-col"
            >
              <span className="flex w-19 shrink-0">
                <Badge tone={tone}>{label}</Badge>
              </span>
              <span className="wrap-anywhere min-w-0 grow">
                <span className="font-semibold">{subject}</span> {sentence} <span className="text-muted">{advice}</span>
              </span>
              <ChevronRight className="mt-0.5 size-4 shrink-0 text-muted max-sm:hidden" />
            </Link>
          </li>
        ))}
      </ul>
      <MoreRows shown={limit} total={problems.length} onMore={() => setLimit(problems.length)} />
    </section>
  );
}

function AllClear({ pools, now }: { pools: LivePool[]; now: number }) {
  const hasAllTenantAccess = useHasAllTenantAccess();
  // The API omits `last_seen` and `gauges` for a tenant-scoped viewer.
  const active = pools.filter(
    ({ last_seen, lag_ms, gauges }) => !gauges || (last_seen && Date.parse(last_seen) > now - lag_ms - IDLE_AFTER_MS),
  );
  const closest = active.find(({ headroom }) => headroom !== null);
  const unknownLimitCount = active.filter(({ headroom }) => headroom === null).length;
  if (active.length === 0) {
    return (
      <p className="px-4 py-3">
        <Badge>No traffic</Badge> <span className="ml-2">No call has been reported in the last 10 minutes.</span>{" "}
        {hasAllTenantAccess && (
          <Link href="/sources" className="link">
            Check the sources
          </Link>
        )}
      </p>
    );
  }
  return (
    <p className="wrap-anywhere px-4 py-3">
      <Badge tone="ok">All clear</Badge> <span className="ml-2 font-semibold">Nothing needs attention.</span>{" "}
      <span className="text-muted">
        {closest?.headroom != null &&
          `Closest to a limit is ${closest.pool}, with ${formatPercent(closest.headroom)} left. `}
        {unknownLimitCount > 0 && `No limit is known for ${formatCount(unknownLimitCount, "pool")}.`}
      </span>
    </p>
  );
}

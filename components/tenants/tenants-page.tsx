"use client";

import { parseAsString, useQueryState } from "nuqs";
import { useCurrentUser } from "#components/access/use-current-user.ts";
import { useDimensionValues } from "#components/controls/value-list.tsx";
import { Dashboard } from "#components/dashboard/dashboard.tsx";
import { GroupTable } from "#components/dashboard/group-table.tsx";
import { useDashboard } from "#components/dashboard/use-dashboard.ts";
import { Button } from "#components/ui/button.tsx";
import { Card } from "#components/ui/card.tsx";
import { Input } from "#components/ui/field.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import { useDebounced } from "#components/view/use-debounced.ts";
import { formatCount, formatNumber } from "#lib/util/pure.ts";
import { AttributesCard } from "./attributes.tsx";
import { ThrottledTenantsCard, TopContributorsCard } from "./throttling-cards.tsx";

const COLUMNS = ["throttle_rate", "oldest_queue_age_ms", "failed_requests", "cost_per_task", "cost_usd"] as const;
const PAGE_SIZE = 25;

/** Matches are listed in the filter of the table's query, whose size is limited. */
const MAX_MATCHES = 2000;

export function TenantsPage() {
  const tenantScoped = Boolean(useCurrentUser().currentUser?.tenants);
  return (
    <Dashboard marked={false} title="Tenants">
      <div className="grid gap-4 lg:grid-cols-2 lg:*:only:col-span-2">
        {!tenantScoped && <TopContributorsCard />}
        <ThrottledTenantsCard />
      </div>
      <AllTenants poolShares={!tenantScoped} />
    </Dashboard>
  );
}

function AllTenants({ poolShares }: { poolShares: boolean }) {
  const { range, filter } = useDashboard();
  const [search, setSearch] = useQueryState("q", parseAsString.withDefault(""));
  const searchTerm = useDebounced(search.trim());
  const searching = searchTerm !== "";
  const { query, values } = useDimensionValues(range, "tenant", filter, searchTerm, search !== "");

  const searchInput = (
    <Input
      type="search"
      aria-label="Search tenants"
      placeholder="Search tenants"
      className="w-56 max-sm:w-40"
      value={search}
      onChange={(event) => setSearch(event.target.value)}
    />
  );
  const only = searching && query.data ? { tenant: values.slice(0, MAX_MATCHES) } : undefined;
  const description =
    searching &&
    values.length > MAX_MATCHES &&
    `The busiest ${formatNumber(MAX_MATCHES)} of ${formatCount(values.length, "tenant")} that match. Type more to narrow them.`;
  return (
    <>
      <Card title="All tenants" description={description} flush actions={searchInput}>
        {searching && !values.length ? (
          <QueryBoundary query={query}>
            {() => (
              <EmptyState
                title={`No tenant in this range matches “${searchTerm}”`}
                action={<Button onClick={() => setSearch("")}>Clear the search</Button>}
              />
            )}
          </QueryBoundary>
        ) : (
          <GroupTable by="tenant" metrics={COLUMNS} only={only} pageSize={PAGE_SIZE} poolShares={poolShares} />
        )}
      </Card>
      <AttributesCard search={searchTerm} />
    </>
  );
}

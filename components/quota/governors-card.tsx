"use client";

import { useHasAllTenantAccess } from "#components/access/use-current-user.ts";
import { PagedTable } from "#components/alerts/paged-table.tsx";
import { useApi } from "#components/data/use-api.ts";
import { Card } from "#components/ui/card.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import type { Column } from "#components/ui/table.tsx";
import type { LeaseReport } from "#lib/quota/index.ts";
import { calculateDominantShare, type QuotaAmounts } from "#lib/quota/pure.ts";
import { formatCount, formatNumber, formatPercent, formatValue, SECOND } from "#lib/util/pure.ts";

const formatRates = ({ rpm = 0, tpm = 0 }: QuotaAmounts) => `${formatNumber(rpm)} RPM · ${formatNumber(tpm)} TPM`;

const COLUMNS: Column<LeaseReport>[] = [
  { key: "name", header: "Governor", className: "wrap-anywhere font-medium", cell: ({ name }) => name },
  { key: "usage", header: "Sending", numeric: true, secondary: true, cell: ({ usage }) => formatRates(usage) },
  {
    key: "demand",
    header: "Demand",
    hint: "Its arrival rate plus its backlog, as a share of the pool's limit. Calls held by a cap are not counted.",
    numeric: true,
    cell({ demand, limits }) {
      const share = calculateDominantShare(demand, limits);
      return share === null ? `${formatNumber(demand.rpm ?? 0)} RPM` : share > 10 ? ">1,000%" : formatPercent(share);
    },
  },
  {
    key: "share",
    header: "Share",
    hint: "The part of the pool's limit that its demand was granted. It may also use spare capacity.",
    numeric: true,
    cell: ({ share }) => formatValue("ratio", share),
  },
  {
    key: "backlog",
    header: "Backlog",
    hint: "Calls in its queue.",
    numeric: true,
    cell: (row) => formatNumber(row.backlog),
  },
];

function describeFleet(leases: LeaseReport[]): string | undefined {
  const [lease] = leases;
  if (!lease) return undefined;
  const fleetSize = `${formatCount(leases.length, "governor")} now`;
  const ungovernedShare = calculateDominantShare(lease.ungoverned, lease.limits);
  if (ungovernedShare === null)
    return `${fleetSize}. No limit is known, so each increases its rate until it is throttled.`;
  return `${fleetSize}. Ungoverned traffic uses ${formatPercent(ungovernedShare)} of the limit, and is subtracted first.`;
}

/** The clients and proxies that share the quota of `pool`. */
export function GovernorsCard({ pool }: { pool: string }) {
  const enabled = useHasAllTenantAccess();
  const query = useApi<{ leases: LeaseReport[] }>(`/api/v1/leases?${new URLSearchParams({ pool })}`, {
    refresh: 3 * SECOND,
    enabled,
  });
  if (!enabled) return null;
  return (
    <Card title="Governors" description={describeFleet(query.data?.leases ?? [])} flush>
      <QueryBoundary query={query}>
        {({ leases }) => (
          <PagedTable
            label="Governors"
            columns={COLUMNS}
            rows={leases}
            rowKey={({ id }, index) => `${id} ${index}`}
            empty={
              <EmptyState title="No governor uses this pool">
                Clients and proxies that have a policy share its quota, and enforce overrides.
              </EmptyState>
            }
          />
        )}
      </QueryBoundary>
    </Card>
  );
}

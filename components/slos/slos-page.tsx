"use client";

import { useQueries } from "@tanstack/react-query";
import { useCurrentUser } from "#components/access/use-current-user.ts";
import { ManagedBadge } from "#components/configuration/managed-badge.tsx";
import { fetchJson } from "#components/data/api.ts";
import { useSloList } from "#components/data/use-lists.ts";
import { QueryWarnings } from "#components/labels/query-warnings.tsx";
import { ButtonLink } from "#components/ui/button.tsx";
import { Card } from "#components/ui/card.tsx";
import { FormError } from "#components/ui/field.tsx";
import { Link } from "#components/ui/link.tsx";
import { Page } from "#components/ui/page.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import { type Column, Table } from "#components/ui/table.tsx";
import type { StoredSlo } from "#lib/alerts/index.ts";
import type { SloStatus } from "#lib/analysis/index.ts";
import { buildSloLink } from "#lib/model/index.ts";
import { formatCount, MINUTE } from "#lib/util/pure.ts";
import { describeGroup, describeObjective } from "./describe.ts";
import { createStatusColumns } from "./status-columns.tsx";

interface SloRow {
  slo: StoredSlo;
  status?: SloStatus;
  error: Error | null;
}

const COLUMNS: Column<SloRow>[] = [
  {
    key: "name",
    header: "SLO",
    className: "wrap-anywhere",
    cell: ({ slo, status, error }) => (
      <div className="py-1">
        <Link href={buildSloLink(slo.id)} className="quiet-link font-medium">
          {slo.name}
        </Link>
        <ManagedBadge section="slos" name={slo.name} />
        <p className="text-muted text-xs">{describeObjective(slo)}</p>
        {slo.group_by.length > 0 && status?.rows[0] && (
          <p className="text-muted text-xs">
            Worst: {describeGroup(status.rows[0].labels)}. Missed by {status.groups_missed} of{" "}
            {formatCount(status.groups, "group")}.
          </p>
        )}
        <QueryWarnings warnings={status?.warnings} compact />
        <FormError error={error} />
      </div>
    ),
  },
  ...createStatusColumns<SloRow>(({ status }) => status?.rows[0]),
];

const getBudgetRank = ({ status }: SloRow) => status?.rows[0]?.error_budget_remaining ?? 2;

function SloTable({ slos }: { slos: StoredSlo[] }) {
  const queries = useQueries({
    queries: slos.map(({ id }) => ({
      queryKey: ["SLO status", id],
      queryFn: () => fetchJson<SloStatus>(`/api/v1/slos/${id}/status?limit=1`),
      refetchInterval: MINUTE,
    })),
  });
  const rows = slos.map((slo, index) => ({ slo, status: queries[index]?.data, error: queries[index]?.error ?? null }));
  return (
    <div aria-busy={queries.some(({ isPending }) => isPending) || undefined}>
      <Table
        label="SLOs"
        columns={COLUMNS}
        rows={rows.sort((a, b) => getBudgetRank(a) - getBudgetRank(b))}
        rowKey={({ slo }) => slo.id}
        empty={
          <EmptyState title="No SLOs yet">
            An SLO tracks the share of requests that succeed or are fast enough, and alerts when its error budget burns.
          </EmptyState>
        }
      />
    </div>
  );
}

export function SlosPage() {
  const { hasPermission } = useCurrentUser();
  const newButton = (
    <ButtonLink href="/slos/new" variant="primary">
      New SLO
    </ButtonLink>
  );
  return (
    <Page
      title="SLOs"
      description="Least error budget first. A request counts once, across its retries and fallbacks."
      actions={hasPermission("edit") && newButton}
    >
      <Card flush>
        <QueryBoundary query={useSloList()} height={240}>
          {({ slos }) => <SloTable slos={slos} />}
        </QueryBoundary>
      </Card>
    </Page>
  );
}

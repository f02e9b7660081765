"use client";

import { useRouter } from "next/navigation";
import { parseAsStringLiteral, useQueryState } from "nuqs";
import { useCurrentUser, useHasAllTenantAccess } from "#components/access/use-current-user.ts";
import { AddToDashboard } from "#components/controls/add-to-dashboard.tsx";
import { FilterChips } from "#components/controls/filter-controls.tsx";
import { fetchJson } from "#components/data/api.ts";
import { useApi } from "#components/data/use-api.ts";
import { useSloList } from "#components/data/use-lists.ts";
import { ButtonLink } from "#components/ui/button.tsx";
import { ConfirmButton } from "#components/ui/confirm-button.tsx";
import { Page } from "#components/ui/page.tsx";
import { QueryBoundary } from "#components/ui/states.tsx";
import { Segmented } from "#components/ui/tabs.tsx";
import { useFilter } from "#components/view/use-filter.ts";
import { usePathLabel } from "#components/view/use-path-label.ts";
import type { StoredSlo } from "#lib/alerts/index.ts";
import type { SloReport, SloStatus } from "#lib/analysis/index.ts";
import { buildPageLink, buildSloLink, type GroupLabels } from "#lib/model/index.ts";
import { MINUTE } from "#lib/util/pure.ts";
import { BurnRateAlerts } from "./burn-rate-alerts.tsx";
import { describeObjective } from "./describe.ts";
import { SloReportView } from "./slo-report.tsx";

export const SLOS_PAGE = { href: "/slos", label: "SLOs" };

const PERIODS = [
  { value: "current", label: "Current" },
  { value: "previous", label: "Previous" },
] as const;

function SloDetails({ slo }: { slo: StoredSlo }) {
  const router = useRouter();
  const { hasPermission } = useCurrentUser();
  const hasAllTenantAccess = useHasAllTenantAccess();
  const { filter: pageFilter } = useFilter();
  const [period, setPeriod] = useQueryState(
    "period",
    parseAsStringLiteral(["current", "previous"]).withDefault("current").withOptions({ history: "push" }),
  );
  // The URL selects one group, whose label values replace the SLO's own conditions on those labels.
  const groupFilter = Object.fromEntries(
    Object.entries(pageFilter).filter(([name]) => slo.group_by.some((by) => by === name)),
  );
  const { target, window, indicator } = slo;
  const group_by = Object.keys(groupFilter).length > 0 ? [] : slo.group_by;
  const objective = { target, window, indicator, group_by, filter: { ...slo.filter, ...groupFilter } };

  const isPrevious = period === "previous";
  const statusQuery = useApi<SloStatus>(`/api/v1/slos/${slo.id}/status?limit=1`, { enabled: isPrevious });
  const reportQuery = useApi<SloReport>("/api/v1/slos/preview", {
    body: { ...objective, to: isPrevious ? statusQuery.data?.from : undefined },
    enabled: !isPrevious || statusQuery.data !== undefined,
    refresh: !isPrevious && MINUTE,
  });
  const getGroupLink = (labels: GroupLabels) => {
    const filter = Object.fromEntries(Object.entries(labels).map(([name, value]) => [name, [value]]));
    return buildPageLink(buildSloLink(slo.id), { filter }, isPrevious ? { period } : {});
  };
  const deleteSlo = async () => {
    await fetchJson(`/api/v1/slos/${slo.id}`, { method: "DELETE" });
    router.push(SLOS_PAGE.href);
  };
  const actions = (
    <>
      <Segmented label="Window" options={PERIODS} value={period} onChange={setPeriod} />
      {hasPermission("edit") && (
        <>
          <ButtonLink href={`${buildSloLink(slo.id)}/edit`}>Edit</ButtonLink>
          <ConfirmButton label="Delete" title={`Delete ${slo.name}?`} action={deleteSlo} variant="secondary" size="md">
            Its burn-rate rules are deleted too.
          </ConfirmButton>
        </>
      )}
    </>
  );
  return (
    <Page
      title={slo.name}
      parent={SLOS_PAGE}
      description={`${describeObjective(slo)}. ${slo.description}`}
      actions={actions}
    >
      <FilterChips dimensions={slo.group_by} />
      <QueryBoundary query={reportQuery} height={480}>
        {(report) => (
          <SloReportView
            objective={objective}
            report={report}
            getGroupLink={getGroupLink}
            chartActions={
              <AddToDashboard panel={{ type: "slo", title: slo.name, slo: slo.name, filter: groupFilter }} />
            }
          />
        )}
      </QueryBoundary>
      {hasAllTenantAccess && <BurnRateAlerts sloName={slo.name} />}
    </Page>
  );
}

/** The path holds the SLO's id or name. */
export function SloPage() {
  const reference = usePathLabel();
  const query = useSloList();
  const slo = query.data?.slos.find(({ id, name }) => id === reference || name === reference);
  if (slo) return <SloDetails key={slo.id} slo={slo} />;
  return (
    <Page title="SLO" parent={SLOS_PAGE}>
      <QueryBoundary query={query} height={480}>
        {() => <p className="text-muted">There is no such SLO. It may have been renamed or deleted.</p>}
      </QueryBoundary>
    </Page>
  );
}

"use client";

import { Maximize, Minimize, Pencil } from "lucide-react";
import { useParams } from "next/navigation";
import { parseAsBoolean, useQueryStates } from "nuqs";
import { lazy, Suspense, useEffect } from "react";
import { useCurrentUser } from "#components/access/use-current-user.ts";
import { FilterChips } from "#components/controls/filter-controls.tsx";
import { useChartMarks } from "#components/dashboard/chart-marks.tsx";
import { Dashboard } from "#components/dashboard/dashboard.tsx";
import { useApi } from "#components/data/use-api.ts";
import { Button } from "#components/ui/button.tsx";
import { Page } from "#components/ui/page.tsx";
import { EmptyState, QueryBoundary, Skeleton } from "#components/ui/states.tsx";
import { TRAFFIC_DIMENSIONS } from "#components/view/dimensions.ts";
import { DefaultRangeContext, useRange } from "#components/view/use-range.ts";
import { describeFilter } from "#lib/alerts/pure.ts";
import type { StoredDashboard } from "#lib/query/pure.ts";
import type { Versioned } from "#lib/util/index.ts";
import { SECOND } from "#lib/util/pure.ts";
import { DisplayLinksDialog } from "./display-links-dialog.tsx";
import { LivePanel } from "./live-panel.tsx";
import { PanelGrid } from "./panel-grid.tsx";
import { SavedFilterScope } from "./saved-filter-scope.tsx";

// The editor bundles zod, which viewing does not need.
const DashboardEditor = lazy(async () => ({ default: (await import("./dashboard-editor.tsx")).DashboardEditor }));

const DASHBOARDS_PAGE = { href: "/dashboards", label: "Dashboards" };
const PARAMS = { kiosk: parseAsBoolean.withDefault(false), edit: parseAsBoolean.withDefault(false) };

function Panels({ panels }: Pick<StoredDashboard, "panels">) {
  const marks = useChartMarks();
  if (panels.length === 0)
    return <EmptyState title="No panels yet">Edit this dashboard, or add any chart to it.</EmptyState>;
  return <PanelGrid panels={panels}>{(panel) => <LivePanel panel={panel} marks={marks} />}</PanelGrid>;
}

/** `data-kiosk` makes the shell hide its menu. */
function KioskFrame({ onExit, children, ...page }: Parameters<typeof Page>[0] & { onExit: () => void }) {
  const { label } = useRange();
  useEffect(() => {
    const listeners = new AbortController();
    addEventListener("keydown", ({ key }) => key === "Escape" && onExit(), { signal: listeners.signal });
    return () => listeners.abort();
  }, [onExit]);
  const exitButton = (
    <Button variant="ghost" aria-label="Exit kiosk mode" title="Exit kiosk mode (Esc)" onClick={onExit}>
      <Minimize />
    </Button>
  );
  return (
    <div data-kiosk className="*:max-w-none">
      <Page {...page} status={<span className="text-muted">{label}</span>} actions={exitButton}>
        <FilterChips dimensions={TRAFFIC_DIMENSIONS} />
        {children}
      </Page>
    </div>
  );
}

export function DashboardPage() {
  const query = useApi<Versioned<StoredDashboard>>(`/api/v1/dashboards/${useParams<{ id: string }>().id}`, {
    refresh: 30 * SECOND,
  });
  const [{ kiosk, edit }, setParams] = useQueryStates(PARAMS, { history: "push" });
  const canEdit = useCurrentUser().hasPermission("edit");
  const dashboard = query.isPlaceholderData ? undefined : query.data;
  if (!dashboard) {
    return (
      <Page title="Dashboard" parent={DASHBOARDS_PAGE}>
        <QueryBoundary query={query} height={480}>
          {() => null}
        </QueryBoundary>
      </Page>
    );
  }
  if (edit && canEdit) {
    return (
      <Suspense fallback={<Skeleton height={480} />}>
        <DashboardEditor dashboard={dashboard} onClose={() => setParams({ edit: null }, { history: "replace" })} />
      </Suspense>
    );
  }
  const { id, name, range, filter, panels } = dashboard;
  const page = {
    title: name,
    description: Object.keys(filter).length > 0 && `Only ${describeFilter(filter)}`,
    children: (
      <SavedFilterScope filter={filter}>
        <Panels panels={panels} />
      </SavedFilterScope>
    ),
  };
  const actions = (
    <>
      {canEdit && (
        <Button onClick={() => setParams({ edit: true })}>
          <Pencil />
          <span className="max-sm:sr-only">Edit</span>
        </Button>
      )}
      {canEdit && <DisplayLinksDialog dashboardId={id} />}
      <Button onClick={() => setParams({ kiosk: true })}>
        <Maximize />
        <span className="max-sm:sr-only">Kiosk</span>
      </Button>
    </>
  );
  return (
    <DefaultRangeContext value={range}>
      {kiosk ? (
        <KioskFrame {...page} onExit={() => setParams({ kiosk: null })} />
      ) : (
        <Dashboard {...page} parent={DASHBOARDS_PAGE} comparable={false} marked={false} actions={actions} />
      )}
    </DefaultRangeContext>
  );
}

"use client";

import { useQueryClient } from "@tanstack/react-query";
import { useEffect, useSyncExternalStore } from "react";
import { useApi } from "#components/data/use-api.ts";
import { Logo } from "#components/shell/logo.tsx";
import { StaleNotice } from "#components/shell/stale-notice.tsx";
import { Page } from "#components/ui/page.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import { describeRelativeRange } from "#components/view/range.ts";
import { TimeZoneContext } from "#components/view/time-zone.ts";
import type { PanelData } from "#lib/analysis/index.ts";
import type { Panel } from "#lib/query/pure.ts";
import { SECOND, UserError } from "#lib/util/pure.ts";
import { STATUS_REFRESH_MS } from "./live-panel.tsx";
import { PanelGrid } from "./panel-grid.tsx";
import { PanelView } from "./panel-view.tsx";

const REFRESH_INTERVAL_MS = 15 * SECOND;

type PanelSummary = Pick<Panel, "type" | "title" | "layout">;

interface Display {
  name: string;
  range: string;
  timezone: string;
  panels: PanelSummary[];
}

function subscribeToHash(notify: () => void) {
  addEventListener("hashchange", notify);
  return () => removeEventListener("hashchange", notify);
}

function DisplayPanel({ token, index, panel }: { token: string; index: number; panel: PanelSummary }) {
  const query = useApi<PanelData>("/api/v1/display/panel-data", {
    body: { token, index },
    refresh: STATUS_REFRESH_MS[panel.type] ?? REFRESH_INTERVAL_MS,
  });
  return <PanelView title={panel.title} query={query} />;
}

function DisplayedDashboard({ token }: { token: string }) {
  const client = useQueryClient();
  const query = useApi<Display>("/api/v1/display", { body: { token }, refresh: REFRESH_INTERVAL_MS });
  const { data, error } = query;
  // Panel data is requested by index, so it is reloaded when an edit changes the panels.
  useEffect(() => {
    if (data) return () => void client.resetQueries({ queryKey: ["/api/v1/display/panel-data"] });
  }, [client, data]);
  const isRejected = error instanceof UserError && [400, 401].includes(error.status);
  if (isRejected || !data) {
    return (
      <Page title="Display" actions={<Logo />}>
        {isRejected ? (
          <EmptyState title="This link is incomplete or has been revoked">
            Ask an editor for a new display link.
          </EmptyState>
        ) : (
          <QueryBoundary query={query} height={480}>
            {() => null}
          </QueryBoundary>
        )}
      </Page>
    );
  }
  const status = <span className="text-muted">{`${describeRelativeRange(data.range)}, ${data.timezone}`}</span>;
  return (
    <TimeZoneContext value={data.timezone}>
      <StaleNotice />
      <Page title={data.name} status={status} actions={<Logo />}>
        <PanelGrid panels={data.panels}>
          {(panel, index) => <DisplayPanel token={token} index={index} panel={panel} />}
        </PanelGrid>
      </Page>
    </TimeZoneContext>
  );
}

/** Shows the dashboard of the display link whose token is the URL's fragment. It calls only the display routes. */
export function DisplayPage() {
  const token = useSyncExternalStore(subscribeToHash, () => location.hash.slice(1));
  return (
    <main className="p-3 *:max-w-none sm:p-5">
      <DisplayedDashboard key={token} token={token} />
    </main>
  );
}

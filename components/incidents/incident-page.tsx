"use client";

import { BellOff, Check, Download, Undo2 } from "lucide-react";
import { useParams } from "next/navigation";
import { ALERT_COLUMNS } from "#components/alerts/alert-columns.tsx";
import { PagedTable } from "#components/alerts/paged-table.tsx";
import { SilenceDialog } from "#components/alerts/silence-dialog.tsx";
import { SilenceNotices } from "#components/alerts/silences-list.tsx";
import { REFRESH_INTERVAL_MS, useAlertAccess } from "#components/alerts/use-alerting.ts";
import { AnnotationDialog } from "#components/annotations/annotation-dialog.tsx";
import { IMPACT_METRICS, ImpactCharts, useTrends } from "#components/dashboard/metric-charts.tsx";
import { SubjectScope } from "#components/dashboard/subject-scope.tsx";
import { fetchJson } from "#components/data/api.ts";
import { useAction, useApi } from "#components/data/use-api.ts";
import { EpisodeDiagnosis } from "#components/episodes/diagnosis.tsx";
import { LimitCharts, TOKEN_METRICS } from "#components/pools/limit-charts.tsx";
import { OverrideDialog } from "#components/quota/override-dialog.tsx";
import { OverridesCard } from "#components/quota/overrides-card.tsx";
import { Button, ButtonLink } from "#components/ui/button.tsx";
import { Card } from "#components/ui/card.tsx";
import { FormError } from "#components/ui/field.tsx";
import { Link } from "#components/ui/link.tsx";
import { Page } from "#components/ui/page.tsx";
import { QueryBoundary } from "#components/ui/states.tsx";
import { useNow } from "#components/view/use-now.ts";
import type { IncidentDetail } from "#lib/alerts/index.ts";
import { buildPoolLink } from "#lib/model/index.ts";
import { DAY, MINUTE, type TimeRange } from "#lib/util/pure.ts";
import { ImpactStats, TrendNotice } from "./impact.tsx";
import { IncidentBadge } from "./incident-badge.tsx";
import { IncidentTimeline } from "./timeline.tsx";

const PARENT = { href: "/incidents", label: "Incidents" };
const CHARTED_METRICS = [...IMPACT_METRICS, ...TOKEN_METRICS];
const CHART_PADDING_MS = 20 * MINUTE;
const MAX_CHART_RANGE_MS = 35 * DAY;
const NO_FILTER = {};

function IncidentActions({ incident, range }: { incident: IncidentDetail; range: TimeRange }) {
  const { id, state, acknowledged, pools, episode, filter } = incident;
  const { canEdit } = useAlertAccess();
  const acknowledge = useAction((method: "POST" | "DELETE") =>
    fetchJson(`/api/v1/incidents/${id}/acknowledge`, { method }),
  );
  const topTenant = episode?.contributors.find(({ label }) => label === "tenant")?.value;
  return (
    <>
      {canEdit && state !== "resolved" && (
        <>
          {!acknowledged && (
            <Button variant="primary" disabled={acknowledge.isPending} onClick={() => acknowledge.mutate("POST")}>
              <Check />
              Acknowledge
            </Button>
          )}
          <SilenceDialog
            incident={incident}
            trigger={
              <Button>
                <BellOff />
                Silence
              </Button>
            }
          />
          {pools.length > 0 && (
            <OverrideDialog filter={{ pool: pools, ...(topTenant && { tenant: [topTenant] }) }} range={range} />
          )}
        </>
      )}
      <AnnotationDialog filter={filter ?? undefined} />
      <ButtonLink href={`/api/v1/incidents/${id}/review`} download>
        <Download />
        <span className="max-sm:sr-only">Export review</span>
      </ButtonLink>
      {canEdit && state !== "resolved" && acknowledged && (
        <Button variant="ghost" disabled={acknowledge.isPending} onClick={() => acknowledge.mutate("DELETE")}>
          <Undo2 />
          Unacknowledge
        </Button>
      )}
      <FormError error={acknowledge.error} />
    </>
  );
}

function IncidentCharts({ pool }: { pool: string | undefined }) {
  const trends = useTrends(CHARTED_METRICS);
  // Limit charts aggregate all tenants, so they are hidden from a tenant-scoped viewer.
  const { hasAllTenants } = useAlertAccess();
  return (
    <>
      <ImpactCharts trends={trends} />
      {pool && hasAllTenants && <LimitCharts pool={pool} trends={trends} />}
    </>
  );
}

function IncidentView({ incident }: { incident: IncidentDetail }) {
  const { id, title, severity, started_at, resolved_at, acknowledged, pools, episode, filter, alerts, alert_count } =
    incident;
  const now = useNow(MINUTE);
  const to = Math.min(now + MINUTE, resolved_at ? Date.parse(resolved_at) + CHART_PADDING_MS : Infinity);
  const range = { from: Math.max(Date.parse(started_at) - CHART_PADDING_MS, to - MAX_CHART_RANGE_MS), to };
  const description = (
    <span className="wrap-anywhere">
      Severity {severity}
      {pools.map((pool) => (
        <span key={pool}>
          {" · "}
          <Link href={buildPoolLink(pool, range)} className="link">
            {pool}
          </Link>
        </span>
      ))}
      {acknowledged && ` · acknowledged by ${acknowledged.by}`}
    </span>
  );
  return (
    <SubjectScope filter={filter ?? NO_FILTER} {...range}>
      <Page
        title={title}
        parent={PARENT}
        status={<IncidentBadge incident={incident} />}
        description={description}
        actions={<IncidentActions incident={incident} range={range} />}
      >
        {!resolved_at && <SilenceNotices alerts={alerts} />}
        <TrendNotice incident={incident} />
        <ImpactStats incident={incident} />
        {episode && (
          <Card
            title={`Cause: ${episode.title}`}
            description={<span className="wrap-anywhere">{episode.summary}</span>}
          >
            <EpisodeDiagnosis episode={episode} />
          </Card>
        )}
        {filter && !resolved_at && <OverridesCard filter={{ pool: filter.pool }} />}
        {filter && <IncidentCharts pool={episode?.pool ?? pools[0]} />}
        <IncidentTimeline key={id} incident={incident} />
        <Card
          title="Alerts"
          description={alert_count > alerts.length && `The first ${alerts.length} of ${alert_count}.`}
          flush
        >
          <PagedTable label="Alerts" first={10} columns={ALERT_COLUMNS} rows={alerts} rowKey={(alert) => alert.id} />
        </Card>
      </Page>
    </SubjectScope>
  );
}

export function IncidentPage() {
  const { id } = useParams<{ id: string }>();
  const query = useApi<IncidentDetail>(`/api/v1/incidents/${id}`, { refresh: REFRESH_INTERVAL_MS });
  if (query.data) return <IncidentView incident={query.data} />;
  return (
    <Page title="Incident" parent={PARENT}>
      <QueryBoundary query={query}>{() => null}</QueryBoundary>
    </Page>
  );
}

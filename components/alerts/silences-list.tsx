"use client";

import { fetchJson } from "#components/data/api.ts";
import { useApi } from "#components/data/use-api.ts";
import { Badge, Notice } from "#components/ui/badge.tsx";
import { Button } from "#components/ui/button.tsx";
import { Card } from "#components/ui/card.tsx";
import { ConfirmButton } from "#components/ui/confirm-button.tsx";
import { Link } from "#components/ui/link.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import type { Column } from "#components/ui/table.tsx";
import { Time } from "#components/ui/time.tsx";
import { useNow } from "#components/view/use-now.ts";
import type { Alert, Silence } from "#lib/alerts/index.ts";
import { AlertGroupLabels } from "./badges.tsx";
import { PagedTable } from "./paged-table.tsx";
import { matchesSilence, SilenceDialog } from "./silence-dialog.tsx";
import { REFRESH_INTERVAL_MS, useAlertAccess } from "./use-alerting.ts";

const useSilences = () =>
  useApi<{ silences: Silence[] }>("/api/v1/silences", {
    refresh: REFRESH_INTERVAL_MS,
    enabled: useAlertAccess().hasAllTenants,
  });

function getSilencePhase({ starts_at, ends_at }: Silence, now: number) {
  if (Date.parse(ends_at) <= now) return "Ended";
  return Date.parse(starts_at) > now ? "Scheduled" : "Active";
}

const EndSilenceButton = ({ silence }: { silence: Silence }) => (
  <ConfirmButton
    label="End silence"
    title="End this silence?"
    action={() => fetchJson(`/api/v1/silences/${silence.id}`, { method: "DELETE" })}
  >
    The alerts that it covers will send notifications again.
  </ConfirmButton>
);

/** The active silences that cover any open alert in `alerts`. */
export function SilenceNotices({ alerts }: { alerts: Alert[] }) {
  const { canEdit } = useAlertAccess();
  const { data, dataUpdatedAt } = useSilences();
  const coversAlerts = (silence: Silence) =>
    alerts.some((alert) => alert.state !== "resolved" && matchesSilence(silence, alert));
  return data?.silences
    .filter((silence) => getSilencePhase(silence, dataUpdatedAt) === "Active" && coversAlerts(silence))
    .map((silence) => (
      <Notice key={silence.id} tone="accent">
        Silenced by {silence.created_by} until <Time value={silence.ends_at} />
        {silence.comment ? `: ${silence.comment}` : "."} {canEdit && <EndSilenceButton silence={silence} />}
      </Notice>
    ));
}

export function SilencesList() {
  const { canEdit } = useAlertAccess();
  const query = useSilences();
  // Uses the response time if it is later, so a silence that was just created or ended shows its new phase.
  const now = Math.max(useNow(), query.dataUpdatedAt);
  const columns: Column<Silence>[] = [
    {
      key: "state",
      header: "State",
      className: "w-20",
      cell: (silence) => {
        const phase = getSilencePhase(silence, now);
        return <Badge tone={phase === "Active" ? "accent" : "neutral"}>{phase}</Badge>;
      },
    },
    {
      key: "covers",
      header: "Covers",
      className: "min-w-36 py-1.5",
      cell: ({ rule, labels, incident }) => (
        <>
          <p className="wrap-anywhere font-medium">{rule ?? "Every rule"}</p>
          <p className="text-xs">
            <AlertGroupLabels labels={labels} />
            {incident && (
              <Link href={`/incidents/${incident}`} className="link ml-1">
                of one incident
              </Link>
            )}
          </p>
        </>
      ),
    },
    { key: "reason", header: "Reason", secondary: true, className: "wrap-anywhere", cell: ({ comment }) => comment },
    {
      key: "by",
      header: "By",
      secondary: true,
      className: "wrap-anywhere text-muted",
      cell: (silence) => silence.created_by,
    },
    {
      key: "from",
      header: "From",
      secondary: true,
      numeric: true,
      cell: (silence) => <Time value={silence.starts_at} />,
    },
    { key: "until", header: "Until", numeric: true, cell: (silence) => <Time value={silence.ends_at} /> },
    {
      key: "actions",
      header: "",
      numeric: true,
      cell: (silence) => canEdit && getSilencePhase(silence, now) !== "Ended" && <EndSilenceButton silence={silence} />,
    },
  ];
  return (
    <Card
      title="Silences"
      description="A silenced alert sends no notification. Ended silences are listed for a week."
      actions={canEdit && <SilenceDialog trigger={<Button>New silence</Button>} />}
      flush
    >
      <QueryBoundary query={query}>
        {({ silences }) => (
          <PagedTable
            label="Silences"
            columns={columns}
            rows={silences}
            rowKey={({ id }) => id}
            empty={
              <EmptyState title="Nothing is silenced">
                Silence an alert from its page, or ahead of planned work.
              </EmptyState>
            }
          />
        )}
      </QueryBoundary>
    </Card>
  );
}

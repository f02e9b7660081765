"use client";

import { parseAsString, useQueryState } from "nuqs";
import type { ReactNode } from "react";
import { fetchJson } from "#components/data/api.ts";
import { useAction, useApi } from "#components/data/use-api.ts";
import { Badge } from "#components/ui/badge.tsx";
import { Button } from "#components/ui/button.tsx";
import { Card } from "#components/ui/card.tsx";
import { FormError, Select } from "#components/ui/field.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import type { Column } from "#components/ui/table.tsx";
import { Time } from "#components/ui/time.tsx";
import type { Delivery } from "#lib/alerts/index.ts";
import { formatCount } from "#lib/util/pure.ts";
import { capitalizeText } from "./badges.tsx";
import { PagedTable } from "./paged-table.tsx";
import { REFRESH_INTERVAL_MS, useAlertAccess, useChannels } from "./use-alerting.ts";

function DeliveryStateBadge({ delivery: { state, log } }: { delivery: Delivery }) {
  if (state === "delivered") return <Badge tone="ok">Delivered</Badge>;
  if (state === "cancelled") return <Badge>Cancelled</Badge>;
  if (state === "failed") return <Badge tone="danger">Failed</Badge>;
  return log.length > 0 ? <Badge tone="warn">Retrying</Badge> : <Badge>Queued</Badge>;
}

function ResendButton({ delivery: { id, state, kind, alerts, log } }: { delivery: Delivery }) {
  const resend = useAction(() => fetchJson(`/api/v1/deliveries/${id}/resend`, { method: "POST" }));
  const reportsFiring = alerts > 0 && kind !== "resolved" && kind !== "acknowledged";
  const isResendable =
    state === "queued" ? log.length > 0 : reportsFiring || (state === "failed" && kind === "resolved");
  if (!useAlertAccess().canEdit || !isResendable) return null;
  return (
    <div>
      <Button size="sm" disabled={resend.isPending} onClick={() => resend.mutate()}>
        {state === "queued" ? "Retry now" : "Resend"}
      </Button>
      {resend.isSuccess && (
        <span role="status" className="ml-2 text-muted text-xs">
          Queued
        </span>
      )}
      <FormError error={resend.error} />
    </div>
  );
}

function DeliveryResult({ delivery: { log, tries, next_try_at } }: { delivery: Delivery }) {
  return (
    <div className="wrap-anywhere">
      <p>{log.at(-1)?.result}</p>
      {next_try_at && log.length > 0 && (
        <p className="text-muted text-xs">
          Next attempt <Time value={next_try_at} format="second" />
        </p>
      )}
      {log.length > 1 && (
        <details className="text-muted text-xs">
          <summary>
            {tries > log.length ? `The latest ${log.length} of ${tries} attempts` : `All ${log.length} attempts`}
          </summary>
          <ol>
            {log.map(({ at, result }) => (
              <li key={at}>
                <Time value={at} format="second" />: {result}
              </li>
            ))}
          </ol>
        </details>
      )}
    </div>
  );
}

const COLUMNS: Column<Delivery>[] = [
  {
    key: "outcome",
    header: "Outcome",
    className: "w-20",
    cell: (delivery) => <DeliveryStateBadge delivery={delivery} />,
  },
  {
    key: "message",
    header: "Notification",
    className: "wrap-anywhere min-w-32 py-1.5",
    cell: ({ kind, channel, rule, alerts }) => (
      <>
        <p>
          {capitalizeText(kind)} <span className="text-muted">to</span> <span className="font-medium">{channel}</span>
        </p>
        <p className="text-muted text-xs">{alerts > 0 && `${rule}, ${formatCount(alerts, "alert")}`}</p>
      </>
    ),
  },
  {
    key: "result",
    header: "Result",
    className: "min-w-32",
    cell: (delivery) => (
      <div className="flex flex-wrap items-start justify-between gap-x-3 gap-y-1">
        <DeliveryResult delivery={delivery} />
        <ResendButton delivery={delivery} />
      </div>
    ),
  },
  { key: "time", header: "Time", numeric: true, cell: ({ created_at }) => <Time value={created_at} format="second" /> },
];

export function DeliveriesTable({ of, empty }: { of: Record<string, string>; empty: ReactNode }) {
  const query = useApi<{ deliveries: Delivery[] }>(`/api/v1/deliveries?${new URLSearchParams(of)}`, {
    refresh: REFRESH_INTERVAL_MS,
  });
  return (
    <QueryBoundary query={query}>
      {({ deliveries }) => (
        <PagedTable label="Deliveries" columns={COLUMNS} rows={deliveries} rowKey={({ id }) => id} empty={empty} />
      )}
    </QueryBoundary>
  );
}

export function DeliveriesList() {
  const [channel, setChannel] = useQueryState("channel", parseAsString.withDefault(""));
  const channels = useChannels().data?.channels ?? [];
  const picker = (
    <Select
      aria-label="Channel"
      className="max-w-56"
      value={channel}
      onChange={(event) => setChannel(event.target.value)}
    >
      <option value="">All channels</option>
      {channels.map(({ id, name }) => (
        <option key={id} value={id}>
          {name}
        </option>
      ))}
    </Select>
  );
  return (
    <Card
      title="Deliveries"
      description="The latest 200 notifications, and the receiver's response to each."
      actions={picker}
      flush
    >
      <DeliveriesTable
        of={channel ? { channel } : {}}
        empty={<EmptyState title="Nothing has been sent">Test a channel to see a delivery here.</EmptyState>}
      />
    </Card>
  );
}

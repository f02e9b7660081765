"use client";

import { ManagedBadge } from "#components/configuration/managed-badge.tsx";
import { fetchJson } from "#components/data/api.ts";
import { Badge } from "#components/ui/badge.tsx";
import { Button, ButtonLink } from "#components/ui/button.tsx";
import { Card } from "#components/ui/card.tsx";
import { ConfirmButton } from "#components/ui/confirm-button.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import { RelativeTime } from "#components/ui/time.tsx";
import type { StoredChannel } from "#lib/alerts/index.ts";
import { describeFilter } from "#lib/alerts/pure.ts";
import type { Versioned } from "#lib/util/index.ts";
import { formatCount } from "#lib/util/pure.ts";
import { useAlertAccess, useChannels, useRules } from "../use-alerting.ts";
import { ChannelDialog } from "./channel-dialog.tsx";
import { useChannelType } from "./kinds.ts";
import { TestButton, TestResult, useChannelTest } from "./test-button.tsx";

function HealthBadge({ channel: { enabled, health } }: { channel: StoredChannel }) {
  if (health.needs_secrets) return <Badge tone="danger">Needs its secrets</Badge>;
  if (!enabled) return <Badge>Off</Badge>;
  if (health.error) return <Badge tone="danger">Failing</Badge>;
  return health.last_try_at ? <Badge tone="ok">Working</Badge> : <Badge>Untested</Badge>;
}

function ChannelUsage({ channel }: { channel: StoredChannel }) {
  const rules = useRules().data?.rules.filter(({ enabled, receivers }) => enabled && receivers.includes(channel.name));
  if (channel.type === "heartbeat") return `every ${channel.interval}`;
  if (channel.filter?.length) {
    const subject = channel.default_for.length > 0 ? `${channel.default_for.join(", ")} alerts` : "alerts";
    return `receives ${subject} where ${channel.filter.map(describeFilter).join(", or ")}`;
  }
  const defaults = channel.default_for.length > 0 && `default for ${channel.default_for.join(", ")}`;
  return [rules && `receives ${formatCount(rules.length, "rule")}`, defaults].filter(Boolean).join(" · ");
}

function ChannelRow({ channel }: { channel: Versioned<StoredChannel> }) {
  const { canEdit } = useAlertAccess();
  const test = useChannelTest(channel);
  const { id, name, type, target, health } = channel;
  const typeLabel = useChannelType(type)?.label;
  return (
    <li className="flex flex-wrap items-start justify-between gap-x-4 gap-y-1 border-t px-4 py-2.5">
      <div className="wrap-anywhere grid min-w-0 flex-1 basis-72 gap-0.5">
        <p className="flex flex-wrap items-center gap-x-2 font-medium">
          {name} <HealthBadge channel={channel} />
          <ManagedBadge section="channels" name={name} />
        </p>
        <p className="text-muted text-xs">
          {typeLabel} at {target} · <ChannelUsage channel={channel} />
        </p>
        {health.last_try_at && (
          <p className={`text-xs ${health.error ? "text-danger" : "text-muted"}`}>
            Last attempt <RelativeTime value={health.last_try_at} />
            {health.error && `: ${health.error}`}
            {health.queued > 0 && ` · ${formatCount(health.queued, "notification")} queued`}
          </p>
        )}
        <TestResult test={test} />
      </div>
      <div className="flex items-center gap-1">
        {canEdit && <TestButton test={test} size="sm" />}
        <ButtonLink variant="ghost" size="sm" href={`/alerts/deliveries?channel=${id}`}>
          Deliveries
        </ButtonLink>
        {canEdit && (
          <>
            <ChannelDialog channel={channel}>
              {(open) => (
                <Button variant="ghost" size="sm" onClick={open}>
                  Edit
                </Button>
              )}
            </ChannelDialog>
            <ConfirmButton
              label="Delete"
              title={`Delete ${name}?`}
              action={() => fetchJson(`/api/v1/channels/${id}`, { method: "DELETE" })}
            >
              Its open incidents are resolved at the receiver first. Its log of deliveries is then deleted.
            </ConfirmButton>
          </>
        )}
      </div>
    </li>
  );
}

export function ChannelsList() {
  const { canEdit } = useAlertAccess();
  const createButton = <ChannelDialog>{(open) => <Button onClick={open}>New channel</Button>}</ChannelDialog>;
  return (
    <Card
      title="Channels"
      description="Addresses and keys are stored encrypted, and never shown again."
      actions={canEdit && createButton}
      flush
    >
      <QueryBoundary query={useChannels()}>
        {({ channels }) =>
          channels.length > 0 ? (
            <ul aria-label="Channels">
              {channels.map((channel) => (
                <ChannelRow key={channel.id} channel={channel} />
              ))}
            </ul>
          ) : (
            <EmptyState title="No channels yet">
              Alerts can go to Slack, PagerDuty, email, Teams, a webhook or Alertmanager.
            </EmptyState>
          )
        }
      </QueryBoundary>
    </Card>
  );
}

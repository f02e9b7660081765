"use client";

import { Plus } from "lucide-react";
import type { ReactNode } from "react";
import { Badge, Notice } from "#components/ui/badge.tsx";
import { ButtonLink } from "#components/ui/button.tsx";
import { Page } from "#components/ui/page.tsx";
import { LinkTabs } from "#components/ui/tabs.tsx";
import { RelativeTime } from "#components/ui/time.tsx";
import { MINUTE } from "#lib/util/pure.ts";
import { UnroutedNotice } from "./unrouted-notice.tsx";
import { isChannelFailing, useAlertAccess, useAlerts, useChannels, useRules } from "./use-alerting.ts";

const STALL_THRESHOLD_MS = 2 * MINUTE;

const renderTabLabel = (label: string, count: number) => (
  <span className="flex items-center gap-1.5">
    {label}
    {count > 0 && <Badge tone="danger">{count} failing</Badge>}
  </span>
);

/** The heading and tabs of the lists, with warnings about anything that blocks notifications. */
export function AlertsFrame({ children }: { children: ReactNode }) {
  const { hasAllTenants, canEdit } = useAlertAccess();
  const { data, dataUpdatedAt } = useAlerts();
  const failingRules = useRules().data?.rules.filter(({ enabled, error }) => enabled && error) ?? [];
  const failingChannels = useChannels().data?.channels.filter(isChannelFailing) ?? [];
  const viewerTabs = [
    { href: "/alerts", label: "Alerts" },
    { href: "/incidents", label: "Incidents" },
    { href: "/alerts/annotations", label: "Annotations" },
  ];
  const configurationTabs = [
    { href: "/alerts/rules", label: renderTabLabel("Rules", failingRules.length) },
    { href: "/alerts/channels", label: renderTabLabel("Channels", failingChannels.length) },
    { href: "/alerts/silences", label: "Silences" },
    { href: "/alerts/overrides", label: "Overrides" },
    { href: "/alerts/deliveries", label: "Deliveries" },
  ];
  const createButton = (
    <ButtonLink href="/alerts/rules/new" variant="primary">
      <Plus />
      New rule
    </ButtonLink>
  );
  return (
    <Page title="Alerts" actions={canEdit && createButton}>
      <LinkTabs label="Alerting" tabs={hasAllTenants ? [...viewerTabs, ...configurationTabs] : viewerTabs} />
      {data?.evaluated_at && Date.parse(data.evaluated_at) < dataUpdatedAt - STALL_THRESHOLD_MS && (
        <Notice tone="danger">
          Rules were last evaluated <RelativeTime value={data.evaluated_at} />, so no alert is opening or closing.
          Loadline's log has the cause.
        </Notice>
      )}
      <UnroutedNotice />
      {children}
    </Page>
  );
}

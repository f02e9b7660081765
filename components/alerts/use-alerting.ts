import { useCurrentUser } from "#components/access/use-current-user.ts";
import { useApi } from "#components/data/use-api.ts";
import type { AlertsResponse, ChannelsResponse, ListedRule, StoredChannel } from "#lib/alerts/index.ts";
import type { Versioned } from "#lib/util/index.ts";
import { SECOND } from "#lib/util/pure.ts";

export const REFRESH_INTERVAL_MS = 5 * SECOND;

/** A tenant-scoped user sees those tenants' alerts, and no rules, channels or silences. */
export function useAlertAccess() {
  const { currentUser, hasPermission } = useCurrentUser();
  const hasAllTenants = currentUser !== undefined && !currentUser.tenants;
  return { hasAllTenants, canEdit: hasAllTenants && hasPermission("edit") };
}

export const useAlerts = () => useApi<AlertsResponse>("/api/v1/alerts", { refresh: REFRESH_INTERVAL_MS });

export const useRules = () =>
  useApi<{ rules: ListedRule[] }>("/api/v1/rules", {
    refresh: 3 * REFRESH_INTERVAL_MS,
    enabled: useAlertAccess().hasAllTenants,
  });

/** A 410 turns a channel off, and it counts as failing until someone turns it on or deletes it. */
export const isChannelFailing = ({ enabled, health }: StoredChannel) =>
  enabled ? health.error !== null || health.needs_secrets : Boolean(health.error?.startsWith("HTTP 410"));

export const useChannels = (refresh = REFRESH_INTERVAL_MS) =>
  useApi<Omit<ChannelsResponse, "channels"> & { channels: Versioned<StoredChannel>[] }>("/api/v1/channels", {
    refresh,
    enabled: useAlertAccess().hasAllTenants,
  });

import type { StoredSlo } from "#lib/alerts/index.ts";
import type { StoredDashboard } from "#lib/query/pure.ts";
import { useApi } from "./use-api.ts";

export const useSloList = (enabled = true) => useApi<{ slos: StoredSlo[] }>("/api/v1/slos", { enabled });

export const useDashboardList = (enabled = true) =>
  useApi<{ dashboards: StoredDashboard[] }>("/api/v1/dashboards", { enabled });

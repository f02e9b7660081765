import { dashboardSchema, type PanelInput, saveDashboard } from "#lib/query/index.ts";
import type { Services } from "../services.ts";

export const DEMO_PANELS: PanelInput[] = [
  { type: "stat", title: "Impacted requests", metrics: ["impacted_requests"] },
  { type: "stat", title: "Throttle rate", metrics: ["throttle_rate"] },
  { type: "stat", title: "Latency p95", metrics: ["latency_p95_ms"] },
  { type: "stat", title: "Cost", metrics: ["cost_usd"] },
  { type: "headroom", title: "Closest to a limit", limit: 5 },
  { type: "timeseries", title: "Charged TPM by provider", metrics: ["quota_tpm"], group_by: ["provider"] },
  { type: "slo", title: "Product experience", slo: "Product experience", limit: 5 },
  {
    type: "table",
    title: "Top spenders",
    metrics: ["cost_usd", "requests", "throttle_rate"],
    group_by: ["tenant"],
    limit: 5,
  },
];

export const saveDemoDashboard = ({ db }: Services) =>
  saveDashboard(db.orm, dashboardSchema.parse({ name: "Platform team", range: "6h", panels: DEMO_PANELS }));

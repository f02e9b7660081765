import { saveSlo, sloSchema } from "#lib/alerts/index.ts";
import { saveCommitment } from "#lib/analysis/index.ts";
import { formatIsoTime } from "#lib/util/index.ts";
import type { Services } from "../services.ts";

const SLOS = [
  { name: "API availability", target: 0.985, window: "30d" },
  { name: "Gold availability", target: 0.99, filter: { "tenant.tier": ["gold"] }, group_by: ["tenant"] },
  {
    name: "Support chat first byte",
    target: 0.99,
    window: "7d",
    filter: { workload: ["support-chat"] },
    indicator: { type: "latency", metric: "ttft_ms", threshold_ms: 1500 },
  },
  { name: "Product experience", target: 0.98, window: "month", group_by: ["project"], indicator: { type: "impact" } },
];

/** Creates the demo's SLOs, and makes `provisionedPool` a provisioned pool from `since`. */
export async function saveDemoObjectives({ db }: Services, provisionedPool: string, since: number): Promise<void> {
  for (const slo of SLOS) await saveSlo(db.orm, sloSchema.parse(slo), since);
  await saveCommitment(db.orm, {
    name: "Sweden reservation",
    pool: provisionedPool,
    hourly_usd: 0.75,
    capacity_tpm: 20_000,
    starts_on: formatIsoTime(since).slice(0, 10),
    ends_on: null,
  });
}

/** Dashboard queries over HTTP, beside ClickHouse on the raw rows: `node bench/queries.ts [attempts] [tenants]`. */
import { type BenchmarkQuery, compareQueries, SIGNALS } from "./support/compare-queries.ts";
import { withHistory } from "./support/history.ts";
import { getTenantName } from "./support/workload.ts";

const [attempts = 10_000_000, tenants] = process.argv.slice(2).map(Number);

const QUERIES: Record<string, BenchmarkQuery> = {
  "Signals by provider": { metrics: SIGNALS, group_by: ["provider"] },
  "Latency percentiles by provider": {
    metrics: ["attempts", "latency_p50_ms", "latency_p95_ms", "latency_p99_ms"],
    group_by: ["provider"],
  },
  "Top 20 tenants": { metrics: [...SIGNALS, "tpm"], group_by: ["tenant"], limit: 20 },
  "One tenant's signals": { metrics: SIGNALS, filter: { tenant: [getTenantName(3)] } },
  "Tenants on one route": { metrics: SIGNALS, group_by: ["tenant"], filter: { route: ["/search"] }, limit: 20 },
  "One tenant by model": { metrics: SIGNALS, group_by: ["model"], filter: { tenant: [getTenantName(3)] } },
  "One tenant by model, in quarter hours": {
    metrics: SIGNALS,
    group_by: ["model"],
    filter: { tenant: [getTenantName(3)] },
    step: "15m",
  },
  "Latency of the top 20 tenants on one route": {
    metrics: ["attempts", "latency_p95_ms"],
    group_by: ["tenant"],
    filter: { route: ["/search"] },
    limit: 20,
  },
  "Signals by workload": { metrics: SIGNALS, group_by: ["workload"] },
};

await withHistory({ attempts, tenants }, (history) => compareQueries(history, QUERIES));

import { splitIntoBatches } from "#lib/util/collections.ts";
import { DAY, formatIsoTime, HOUR, MINUTE } from "#lib/util/time.ts";
import { type BenchmarkHistory, withHistory } from "./support/history.ts";
import { measureMedianMs, printTable } from "./support/measure.ts";
import { generateAttempts, getTenantName } from "./support/workload.ts";

const [attempts = 10_000_000, tenants] = process.argv.slice(2).map(Number);
const POOL = "openai/main/gpt-4o";

async function timeApi({ instance, to, tenants }: BenchmarkHistory) {
  const buildRange = (length: number, run: number) => ({
    from: formatIsoTime(to - length - run * MINUTE),
    to: formatIsoTime(to - run * MINUTE),
  });
  const getJson = (path: string, query: Record<string, string>) =>
    instance.send(`/api/v1/${path}?${new URLSearchParams(query)}`);
  const postJson = (path: string, body: object) => instance.send(`/api/v1/${path}`, JSON.stringify(body));
  const [storedAttempts = []] = splitIntoBatches(
    generateAttempts({ attempts, tenants, from: to - 30 * DAY, to, seed: 30 }),
    1000,
  );
  const createLookup = (id: "provider_request_id" | "request_id" | "task_id") => (run: number) =>
    getJson("records", { q: storedAttempts[run * 90]![id] });
  const createSearch = (overrides: object) => (run: number) =>
    postJson("records", { ...buildRange(30 * DAY, run), ...overrides });
  const queryHeadroom = (run: number) =>
    postJson("query", {
      metrics: ["rpm_headroom", "tpm_headroom"],
      group_by: ["pool"],
      step: "6h",
      ...buildRange(30 * DAY, run),
    });
  const simple = {
    group_by: ["tenant"],
    window: "5m",
    min_attempts: 20,
    when: {
      all: [
        { metric: "throttle_rate", op: ">", value: 0.15 },
        { metric: "final_failure_rate", op: ">", value: 0.01 },
      ],
    },
  };

  const calls: Record<string, (run: number) => Promise<unknown>> = {
    "Look-up by provider request id": createLookup("provider_request_id"),
    "Look-up by request id": createLookup("request_id"),
    "Look-up by task id": createLookup("task_id"),
    "First page of throttled attempts": createSearch({ outcome: "throttled" }),
    "First page of a quiet tenant's attempts": createSearch({ filter: { tenant: [getTenantName(tenants - 10)] } }),
    "Live headroom": () => getJson("pools", {}),
    "Headroom by pool, 30 days": queryHeadroom,
    "One tenant by model in quarter hours, a day of 10 days ago": (run) =>
      postJson("query", {
        metrics: ["throttle_rate", "retry_amplification", "oldest_queue_age_ms", "final_failure_rate"],
        group_by: ["model"],
        filter: { tenant: [getTenantName(3)] },
        step: "15m",
        ...buildRange(DAY, run + 14_400),
      }),
    // A different day for each run, because an episode's diagnosis is cached.
    "Episodes, 24 hours": (run) => getJson("episodes", buildRange(DAY, run * 1500)),
    "Episodes, 30 days, diagnosed before": (run) => getJson("episodes", buildRange(30 * DAY, run)),
    "A pool's advisories, 30 days": (run) => getJson("advisories", { pool: POOL, ...buildRange(30 * DAY, run) }),
    "A pool's advisories, 24 hours": (run) => getJson("advisories", { pool: POOL, ...buildRange(DAY, run) }),
    "CSV of cost by tenant and day, 30 days": (run) =>
      postJson("query/csv", { metrics: ["cost_usd"], group_by: ["tenant"], step: "1d", ...buildRange(30 * DAY, run) }),
    "Capacity plan, 24 hours": (run) => postJson("capacity/plan", { pool: POOL, ...buildRange(DAY, run) }),
    "What-if, 1 hour": (run) => postJson("capacity/what-if", { pool: POOL, growth: 2, ...buildRange(HOUR, run) }),
    "What-if, 24 hours": (run) => postJson("capacity/what-if", { pool: POOL, growth: 2, ...buildRange(DAY, run) }),
    "Backtest of two signals by tenant, 7 days": (run) =>
      postJson("rules/backtest", { rule: simple, ...buildRange(7 * DAY, run) }),
    "Backtest of the built-in tenant rule, 7 days": (run) =>
      postJson("rules/backtest", { rule: "Tenant hurt", ...buildRange(7 * DAY, run) }),
    "Quota forecast": () => getJson("capacity/forecast", {}),
    "Spend of the month": () => postJson("spend", {}),
    "Statement by tenant": () => postJson("statement", {}),
    "Availability SLO by tenant, 30 days": () => postJson("slos/preview", { target: 0.99, group_by: ["tenant"] }),
    "Impact SLO, 30 days": () => postJson("slos/preview", { target: 0.99, indicator: { type: "impact" } }),
    "Latency SLO, 30 days": () =>
      postJson("slos/preview", { target: 0.99, indicator: { type: "latency", metric: "e2e_ms", threshold_ms: 5000 } }),
    "Prometheus scrape": () => instance.send("/metrics"),
  };
  const rows = [];
  for (const [name, call] of Object.entries(calls)) {
    if (name.match(process.env.ONLY ?? ""))
      rows.push({ Call: name, ms: await measureMedianMs(call, name.includes("Backtest") ? 3 : 9, 1) });
  }
  const merged = "openai/main/gpt-4o-mini";
  await postJson("merges", { pool: merged, into: POOL });
  rows.push({
    Call: "Headroom by pool, 30 days, with two pools merged",
    ms: await measureMedianMs(queryHeadroom, 9, 1),
  });
  const { status } = await instance.delete(`/api/v1/merges?pool=${merged}`);
  if (status >= 300) throw new Error("The merge could not be undone.");
  printTable("Through the API", rows);
}

await withHistory({ attempts, tenants }, async (history) => {
  const [size] = await history.instance.sql`
    select pg_database_size(current_database())::float8 as whole, pg_total_relation_size('rollups')::float8 as rollups`;
  printTable("Disk, in bytes an attempt", [
    { "In all": size?.whole / attempts, "Of which rollups": size?.rollups / attempts },
  ]);
  await timeApi(history);
});

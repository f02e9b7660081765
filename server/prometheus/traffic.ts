import { type Dimension, LIMIT_KINDS } from "#lib/model/index.ts";
import { METRICS, type MetricName, readLivePools, readTimeline, type Store } from "#lib/query/index.ts";
import { floorTo, MINUTE, SECOND } from "#lib/util/index.ts";
import type { AddGauge, GaugeSample } from "./gauges.ts";

const WINDOW_MS = 5 * MINUTE;
export const MAX_LABEL_VALUES = { pool: 200, tenant: 50, queue: 50 };

const IMPACT_METRICS: MetricName[] = [
  "throttle_rate",
  "final_failure_rate",
  "retry_amplification",
  "oldest_queue_age_ms",
];

/** Groups are sorted by the `rankBy` metrics, so `MAX_LABEL_VALUES` drops the healthy, low-traffic ones. */
const SCOPES: { label: keyof typeof MAX_LABEL_VALUES; metrics: MetricName[]; rankBy: MetricName[] }[] = [
  {
    label: "pool",
    metrics: ["rpm", ...IMPACT_METRICS, "error_rate", "quota_tpm", "demand_tpm", "latency_p95_ms", "cost_usd"],
    rankBy: ["throttled", "rpm"],
  },
  { label: "tenant", metrics: ["rpm", ...IMPACT_METRICS, "quota_tpm", "cost_usd"], rankBy: ["throttled", "rpm"] },
  { label: "queue", metrics: ["queue_depth", "oldest_queue_age_ms"], rankBy: ["oldest_queue_age_ms", "queue_depth"] },
];

/** Each group's metrics over its own latest complete minutes. */
async function readWindow(store: Store, metrics: MetricName[], group_by: Dimension[], now: number) {
  const edges: number[] = [];
  for (let edge = floorTo(now - store.lag.current.max_ms - WINDOW_MS, MINUTE); edge <= now; edge += MINUTE)
    edges.push(edge);
  const { groups } = await readTimeline(store, { metrics, edges, group_by, filter: {} }, now);
  return groups.map((group) => {
    const to = floorTo(now - group.lag_ms, MINUTE);
    return { labels: group.labels, value: (metric: MetricName) => group.getValue(metric, to - WINDOW_MS, to) };
  });
}

/** Adds the main signals by pool, tenant and queue. Returns the number of omitted groups for each label. */
async function addSignalGauges(addGauge: AddGauge, store: Store, now: number): Promise<GaugeSample[]> {
  const omitted: GaugeSample[] = [];
  for (const { label, metrics, rankBy: worst } of SCOPES) {
    const groups = (await readWindow(store, [...metrics, ...worst], [label], now))
      .filter(({ labels }) => label === "tenant" || labels[label] !== null)
      .map((group) => ({ ...group, rank: worst.map((metric) => group.value(metric) ?? 0) }))
      .sort((a, b) => a.rank.reduce((order, value, index) => order || (b.rank[index] ?? 0) - value, 0));
    const exportedGroups = groups.slice(0, MAX_LABEL_VALUES[label]);
    omitted.push([{ label }, groups.length - exportedGroups.length]);
    for (const metric of metrics) {
      const { meaning, unit } = METRICS[metric];
      const name = `${label}_${metric}`.replace(/_ms$/, "_seconds").replace(/^queue_(oldest_)?queue_/, "queue_");
      const samples = exportedGroups.map(({ labels, value }): GaugeSample => {
        const metricValue = value(metric);
        return [labels, metricValue !== null && unit === "ms" ? metricValue / SECOND : metricValue];
      });
      addGauge(name, `${meaning} Over the latest 5 complete minutes.`, samples);
    }
  }
  return omitted;
}

async function addThrottleClassGauges(addGauge: AddGauge, store: Store, now: number) {
  const groups = (await readWindow(store, ["rpm"], ["pool", "throttle_class"], now))
    .map(({ labels, value }): [GaugeSample[0], number] => [labels, value("rpm") ?? 0])
    .filter(([labels, rate]) => labels.throttle_class && rate > 0)
    .sort((a, b) => b[1] - a[1]);
  addGauge(
    "pool_throttled_rpm",
    "Throttled attempts per minute, by class. Over the latest 5 complete minutes.",
    groups.slice(0, MAX_LABEL_VALUES.pool),
  );
}

async function addHeadroomGauges(addGauge: AddGauge, store: Store, now: number): Promise<GaugeSample> {
  const allPools = await readLivePools(store, now);
  const pools = allPools.slice(0, MAX_LABEL_VALUES.pool);
  const limits = pools.flatMap(({ pool, gauges }) =>
    LIMIT_KINDS.map((limit) => ({ labels: { pool, limit }, gauge: gauges?.[limit] })),
  );
  addGauge(
    "pool_headroom",
    "Share of a limit left in the latest complete 60 seconds; negative when demand exceeds it.",
    limits.map(({ labels, gauge }) => [labels, gauge?.headroom]),
  );
  addGauge(
    "pool_limit",
    "The limit that responses last reported, else the configured one.",
    limits.map(({ labels, gauge }) => [labels, gauge?.limit?.value]),
  );
  addGauge(
    "pool_blocked",
    "1 while a pool's latest responses are billing or daily-quota errors.",
    pools.map(({ pool, blocked }) => [{ pool }, Number(blocked !== null)]),
  );
  addGauge(
    "pool_lag_seconds",
    "Steady-state ingest lag of a pool's records.",
    pools.map(({ pool, lag_ms }) => [{ pool }, lag_ms / SECOND]),
  );
  return [{ label: "pool_headroom" }, allPools.length - pools.length];
}

export async function addTrafficGauges(addGauge: AddGauge, store: Store, now: number) {
  const [headroom, signals] = await Promise.all([
    addHeadroomGauges(addGauge, store, now),
    addSignalGauges(addGauge, store, now),
    addThrottleClassGauges(addGauge, store, now),
  ]);
  addGauge("omitted_groups", "Pools, tenants and queues that the bound on label values left out.", [
    headroom,
    ...signals,
  ]);
}

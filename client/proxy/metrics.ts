import { Counter, Gauge, Histogram, Registry } from "prom-client";
import { getPoolName } from "#lib/providers/index.ts";
import { SECOND } from "#lib/util/index.ts";
import type { PoolStatus, Status } from "../api/types.ts";
import type { NativeRecord } from "../ship/records.ts";

/** Callers choose the model name, so further pools are counted as `(other)`. */
const MAX_POOL_LABELS = 200;

const POOL_GAUGES: [name: string, help: string, getValue: (pool: PoolStatus) => number][] = [
  ["queue_depth", "Calls in the queue", ({ depth }) => depth],
  ["queue_oldest_age_seconds", "Age of the oldest queued call", ({ oldest_age_ms }) => oldest_age_ms / SECOND],
  ["in_flight", "Governed calls that await the provider", ({ in_flight }) => in_flight],
  ["quota_share", "The part of the pool that this proxy may use", ({ share }) => share],
];

/** The proxy's own Prometheus metrics. They name no tenant. */
export function createProxyMetrics(getStatus: () => Status) {
  const registry = new Registry();
  const configure = (name: string, help: string, ...labelNames: string[]) => ({
    name: `loadline_proxy_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const attempts = new Counter(configure("attempts_total", "Attempts sent upstream, by HTTP status", "pool", "status"));
  const refusals = new Counter(
    configure("refused_total", "Calls that the governor refused or dropped", "pool", "reason"),
  );
  const queueDelay = new Histogram({
    ...configure("queue_delay_seconds", "Time in the queue before an attempt", "pool"),
    buckets: [0.01, 0.1, 0.5, 1, 5, 10, 30, 60, 300],
  });
  const shipped = new Counter(configure("records_total", "Records by the result of shipping them", "result"));
  const buffered = new Gauge(configure("records_buffered", "Records that Loadline has not acknowledged yet"));
  const leaseState = new Gauge(configure("lease_state", "1 for the current state of the quota lease", "state"));
  const overrides = new Gauge(configure("overrides", "Active overrides that the proxy enforces"));
  const poolGauges = POOL_GAUGES.map(([name, help, getValue]) => ({
    gauge: new Gauge(configure(name, help, "pool")),
    getValue,
  }));
  const poolLabels = new Set<string>();

  return {
    contentType: registry.contentType,
    countRecord(record: NativeRecord): void {
      if ("type" in record) return;
      const poolName = getPoolName(record);
      if (poolLabels.size < MAX_POOL_LABELS) poolLabels.add(poolName);
      const pool = poolLabels.has(poolName) ? poolName : "(other)";
      if (record.refused) {
        refusals.inc({ pool, reason: record.refused });
        return;
      }
      attempts.inc({ pool, status: record.status ?? "none" });
      if (record.queue_delay_ms !== undefined) queueDelay.observe({ pool }, record.queue_delay_ms / SECOND);
    },
    renderMetrics(): Promise<string> {
      const { shipping, lease, pools } = getStatus();
      for (const metric of [shipped, leaseState, ...poolGauges.map(({ gauge }) => gauge)]) metric.reset();
      for (const result of ["sent", "dropped", "rejected"] as const) shipped.inc({ result }, shipping[result]);
      buffered.set(shipping.buffered);
      if (lease) leaseState.set({ state: lease.state }, 1);
      overrides.set(lease?.overrides ?? 0);
      for (const status of pools.slice(0, MAX_POOL_LABELS))
        for (const { gauge, getValue } of poolGauges) gauge.set({ pool: status.pool }, getValue(status));
      return registry.metrics();
    },
  };
}

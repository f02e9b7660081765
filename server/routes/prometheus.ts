import { Counter, Registry } from "prom-client";
import manifest from "#package.json" with { type: "json" };
import { createGaugeAdder, type GaugeSample } from "../prometheus/gauges.ts";
import { addAlertingGauges, addStorageGauges } from "../prometheus/health.ts";
import { addTrafficGauges } from "../prometheus/traffic.ts";
import { defineRawRoute } from "../route.ts";
import type { Services } from "../services.ts";

const { version } = manifest;

/** A part that fails is omitted and flagged in `scrape_success`, so a database outage does not fail the scrape. */
async function collectMetrics(
  { db, secret, store, ingest, sink, log, instruments, counters }: Services,
  now: number,
): Promise<string> {
  const registry = new Registry();
  const addGauge = createGaugeAdder(registry);
  const parts = {
    traffic: addTrafficGauges(addGauge, store, now),
    alerting: addAlertingGauges(addGauge, { db, secret }, now),
    database: addStorageGauges(addGauge, db.sql, now),
  };
  const outcomes = Object.entries(parts).map(async ([part, collection]): Promise<GaugeSample> => {
    try {
      await collection;
      return [{ part }, 1];
    } catch (err) {
      log.warn({ err, part }, "Metrics could not be read");
      return [{ part }, 0];
    }
  });
  addGauge("scrape_success", "1 if that part of these metrics could be read.", await Promise.all(outcomes));
  addGauge("build_info", "Always 1; its label is Loadline's version.", [[{ version }, 1]]);
  addGauge("writer_waiting_records", "Records received by this replica and not yet committed.", sink.pendingRows);

  const records = new Counter({
    name: "loadline_ingest_records_total",
    help: "Records that this replica received, by format and outcome.",
    labelNames: ["format", "outcome"],
    registers: [registry],
  });
  for (const [format, counts] of ingest.counters.totals) {
    for (const [outcome, count] of Object.entries(counts)) records.inc({ format, outcome }, count);
  }
  new Counter({
    name: "loadline_cross_partition_writes_total",
    help: "Writes that ran again with all write partitions locked, because a call was reported under tenants of two.",
    registers: [registry],
  }).inc(sink.transactions.crossPartitionCount);
  counters.registerMetrics(registry);
  return Registry.merge([registry, instruments.getRegistry()]).metrics();
}

export const prometheusRoutes = [
  defineRawRoute({
    method: "GET",
    path: "/metrics",
    summary: "Get headroom, the main signals and Loadline's own health in Prometheus's text format",
    access: "read",
    responseTypes: ["text/plain"],
    async handler({ services, now, response }) {
      const text = await collectMetrics(services, now);
      response.writeHead(200, { "content-type": Registry.PROMETHEUS_CONTENT_TYPE, "cache-control": "no-store" });
      response.end(text);
    },
  }),
];

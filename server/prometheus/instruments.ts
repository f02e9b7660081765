import type { ServerResponse } from "node:http";
import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import { SECOND } from "#lib/util/index.ts";

const DURATION_BUCKETS_SECONDS = [0.005, 0.025, 0.1, 0.5, 2.5, 10];

/** Gauges with a counter's `_total` suffix, which promtool rejects. prom-client also exports each without it. */
const MISNAMED_GAUGES = ["handles", "requests", "resources"].map((kind) => `nodejs_active_${kind}_total`);

/** Creates this process's HTTP and background job metrics. */
export function createInstruments() {
  const registry = new Registry();
  const registers = [registry];
  const responseCount = new Counter({
    name: "loadline_http_replies_total",
    help: "API responses, by route and status.",
    labelNames: ["route", "status"],
    registers,
  });
  const responseDuration = new Histogram({
    name: "loadline_http_reply_seconds",
    help: "Time from an API request's arrival to the end of its response.",
    labelNames: ["route"],
    buckets: DURATION_BUCKETS_SECONDS,
    registers,
  });
  // Not `job`, which Prometheus sets as a target label.
  const labelNames = ["task"];
  const jobDuration = new Histogram({
    name: "loadline_job_run_seconds",
    help: "Runs of background jobs, rule evaluation and delivery among them.",
    labelNames,
    buckets: DURATION_BUCKETS_SECONDS,
    registers,
  });
  const jobFailures = new Counter({
    name: "loadline_job_failures_total",
    help: "Runs that failed.",
    labelNames,
    registers,
  });
  const jobSuccess = new Gauge({
    name: "loadline_job_success_timestamp_seconds",
    help: "When a job last ran without failing on this replica.",
    labelNames,
    registers,
  });
  let collectsDefaultMetrics = false;

  return {
    timeResponse(route: string, response: ServerResponse) {
      const started = performance.now();
      response.once("finish", () => {
        responseCount.inc({ route, status: response.statusCode });
        responseDuration.observe({ route }, (performance.now() - started) / SECOND);
      });
    },
    async timeJob(task: string, runJob: () => Promise<unknown>) {
      const stopTimer = jobDuration.startTimer({ task });
      let failed = true;
      try {
        await runJob();
        failed = false;
        jobSuccess.setToCurrentTime({ task });
      } finally {
        jobFailures.inc({ task }, Number(failed));
        stopTimer();
      }
    },
    /** Event loop monitoring needs a timer, so default metrics start on the first scrape. */
    getRegistry(): Registry {
      if (!collectsDefaultMetrics) {
        collectDefaultMetrics({ register: registry });
        for (const name of MISNAMED_GAUGES) registry.removeSingleMetric(name);
        collectsDefaultMetrics = true;
      }
      return registry;
    },
  };
}

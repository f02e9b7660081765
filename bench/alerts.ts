/** The duration of an evaluation cycle of 1,000 rules, and the time from a record to its webhook: `node bench/alerts.ts`. */
import { setTimeout as sleep } from "node:timers/promises";
import { splitIntoBatches } from "#lib/util/collections.ts";
import { HOUR, SECOND } from "#lib/util/time.ts";
import { startReceiver } from "#test/lib/alerts/receiver.ts";
import { type BenchmarkInstance, withInstance } from "./support/instance.ts";
import { calculateNearestRank, printTable, runConcurrently } from "./support/measure.ts";
import { generateAttempts, toNdjson } from "./support/workload.ts";

const RULE_COUNT = 1000;
const PROBE_COUNT = 40;

async function measureCycleMs(instance: BenchmarkInstance): Promise<number> {
  const readJobMetrics = async () => {
    const text = await instance.send("/metrics");
    return ["sum", "count"].map((part) =>
      Number(text.match(`job_run_seconds_${part}\\{task="evaluate rules"\\} (\\S+)`)?.[1]),
    );
  };
  await sleep(6 * SECOND);
  const [sum = 0, count = 0] = await readJobMetrics();
  await sleep(20 * SECOND);
  const [laterSum = 0, laterCount = 0] = await readJobMetrics();
  return ((laterSum - sum) * SECOND) / (laterCount - count);
}

/** Probes are spread over the evaluator's 5-second cycle, and each uses its own pool. */
async function measureAlertDelays(instance: BenchmarkInstance): Promise<number[]> {
  const receiver = await startReceiver();
  await instance.post("/api/v1/channels", { name: "hook", type: "webhook", url: receiver.url });
  const when = { metric: "throttled", op: ">", value: 0 };
  const rule = { name: "Probe", group_by: ["pool"], filter: { provider: ["probe"] }, window: "5m", when };
  await instance.post("/api/v1/rules", { ...rule, channels: ["hook"] });
  const sentAt = new Map<string, number>();
  for (let probe = 0; probe < PROBE_COUNT; probe++) {
    sentAt.set(`probe/default/${probe}`, Date.now());
    await instance.post("/api/v1/ingest", { provider: "probe", model: String(probe), status: 429 });
    await sleep(370);
  }
  while (receiver.received.length < PROBE_COUNT) await sleep(100);
  receiver.close();
  return receiver.received.map(({ at, body }) => at - sentAt.get(body.commonLabels.pool)!);
}

await withInstance(async (instance) => {
  const traffic = generateAttempts({ attempts: 200_000, from: Date.now() - HOUR, to: Date.now() });
  await runConcurrently(splitIntoBatches(traffic, 2500), 4, (batch) =>
    instance.send("/api/v1/ingest", toNdjson(batch)),
  );
  await instance.waitForRollups();
  const rules = Array.from({ length: RULE_COUNT }, (_, index) => ({
    name: `Rule ${index}`,
    group_by: ["tenant"],
    window: `${5 * (1 + (index % 6))}m`,
    min_attempts: 20,
    when: {
      at_least: 2,
      of: [
        { metric: "throttle_rate", op: ">", value: 0.1 + index / 10_000 },
        { metric: "oldest_queue_age_ms", op: ">", value: 1500 + index },
        { metric: "final_failure_rate", op: ">", value: 0.05 },
      ],
    },
  }));
  await instance.send("/api/v1/rules/apply", JSON.stringify({ rules }));
  const cycleMs = await measureCycleMs(instance);
  const delays = await measureAlertDelays(instance);
  printTable(`With ${RULE_COUNT} rules by tenant, over 200,000 attempts in the last hour`, [
    { Measure: "One evaluation cycle", ms: cycleMs },
    { Measure: "Record to webhook, p50", ms: calculateNearestRank(delays, 50) },
    { Measure: "Record to webhook, p95", ms: calculateNearestRank(delays, 95) },
  ]);
});

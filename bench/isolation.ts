/** Health checks, ingest and alerts while the largest permitted reads run together: `node bench/isolation.ts [seconds]`. */
import { setTimeout as sleep } from "node:timers/promises";
import { splitIntoBatches } from "#lib/util/collections.ts";
import { DAY, floorTo, formatIsoTime, HOUR, MINUTE, SECOND } from "#lib/util/time.ts";
import { ADMIN_KEY } from "#test/support/api.ts";
import { type BenchmarkInstance, withInstance } from "./support/instance.ts";
import { calculateNearestRank, runConcurrently } from "./support/measure.ts";
import { compareReleases } from "./support/releases.ts";
import { generateAttempts, toNdjson } from "./support/workload.ts";

const DURATION_MS = Number(process.argv[2] ?? 40) * SECOND;
/** Nearly as many as one what-if may replay, all on one pool. */
const ATTEMPTS = 280_000;
const TENANTS = 500;
const MAX_CELLS = 5_000_000;

const end = floorTo(Date.now(), HOUR) - HOUR;
const createRange = (lengthMs: number) => ({ from: formatIsoTime(end - lengthMs), to: formatIsoTime(end) });
const createLargestQuery = (metrics: readonly string[]) => ({
  metrics,
  group_by: ["tenant"],
  step: "1m",
  ...createRange(Math.floor(MAX_CELLS / TENANTS / (metrics.length + 2)) * MINUTE),
});
const TENANT_RULE = {
  group_by: ["tenant"],
  window: "5m",
  when: {
    all: [
      { metric: "throttle_rate", op: ">", value: 0.15 },
      { metric: "final_failure_rate", op: ">", value: 0.01 },
    ],
  },
};
/** A request is abandoned this long after the benchmark's end. */
const GRACE_PERIOD_MS = 30 * SECOND;

async function listReads(instance: BenchmarkInstance): Promise<[name: string, path: string, body: object][]> {
  const metrics = (await instance.get("/api/v1/metrics")).body.metrics.map(({ name }: { name: string }) => name);
  return [
    ["Query of every metric", "query", createLargestQuery(metrics)],
    ["CSV export", "query/csv", createLargestQuery(["attempts", "cost_usd"])],
    ["Backtest by tenant over 35 days", "rules/backtest", { rule: TENANT_RULE, ...createRange(35 * DAY) }],
    ["What-if", "capacity/what-if", { pool: "openai/main/gpt-4o", ...createRange(2 * DAY) }],
  ];
}

async function loadTraffic(instance: BenchmarkInstance): Promise<void> {
  const attempts = generateAttempts({ attempts: ATTEMPTS, seed: 1, from: end - 2 * DAY, to: end }).map((attempt) => ({
    ...attempt,
    provider: "openai",
    account: "main",
    model: "gpt-4o",
  }));
  await runConcurrently(splitIntoBatches(attempts, 2000), 2, (batch) =>
    instance.send("/api/v1/ingest", toNdjson(batch)),
  );
  await instance.waitForRollups();
}

async function measureIsolation(instance: BenchmarkInstance): Promise<Record<string, number>> {
  await loadTraffic(instance);
  const reads = await listReads(instance);
  const deadline = performance.now() + DURATION_MS;
  const timeout = AbortSignal.timeout(DURATION_MS + GRACE_PERIOD_MS);
  let failureCount = 0;

  /** Repeats a request until the deadline or its first failure, and returns the durations, that of a failure included. */
  async function repeatRequest(path: string, body: object | null, pauseMs: number, onText?: (text: string) => void) {
    const durations: number[] = [];
    const headers = { authorization: `Bearer ${ADMIN_KEY}` };
    const options = { headers, signal: timeout, ...(body && { method: "POST", body: JSON.stringify(body) }) };
    for (; performance.now() < deadline; await sleep(pauseMs)) {
      const start = performance.now();
      try {
        const response = await fetch(`${instance.url}${path}`, options);
        if (!response.ok) throw new Error(`status ${response.status}: ${await response.text()}`);
        if (onText) onText(await response.text());
        else await response.body?.pipeTo(new WritableStream());
        durations.push(performance.now() - start);
      } catch (error) {
        console.error(`${path} failed: ${(error as Error).message}`);
        failureCount++;
        return [...durations, performance.now() - start];
      }
    }
    return durations;
  }

  const evaluationTimes = new Set<number>();
  let peakMemoryBytes = 0;
  const [health, ingest, , ...readDurations] = await Promise.all([
    repeatRequest("/healthz", null, 20, () => {
      peakMemoryBytes = instance.readPeakMemoryBytes();
    }),
    repeatRequest("/api/v1/ingest", { provider: "probe", model: "probe", status: 200 }, 50),
    repeatRequest("/metrics", null, SECOND, (text) =>
      evaluationTimes.add(Number(/^loadline_alert_evaluation_timestamp_seconds\S* (\S+)/m.exec(text)?.[1])),
    ),
    ...reads.map(([, path, body]) => repeatRequest(`/api/v1/${path}`, body, 0)),
  ]);
  const endSeconds = (performance.timeOrigin + deadline) / SECOND;
  const evaluationGaps = [...evaluationTimes].map((time, index, times) => (times[index + 1] ?? endSeconds) - time);
  return {
    "/healthz p99, ms": calculateNearestRank(health, 99),
    "Ingest of one record, p99, ms": calculateNearestRank(ingest, 99),
    "Ingest of one record, maximum, ms": calculateNearestRank(ingest, 100),
    "Longest gap between rule evaluations, due every 5 s": Math.max(...evaluationGaps),
    "Peak memory, MB": instance.child.signalCode ? peakMemoryBytes / 1e6 : instance.readPeakMemoryBytes() / 1e6,
    ...Object.fromEntries(
      reads.map(([name], index) => [`${name}, median, s`, calculateNearestRank(readDurations[index]!, 50) / SECOND]),
    ),
    "Failed or abandoned requests": failureCount,
  };
}

await compareReleases("While the largest permitted reads run together", ({ environment }) =>
  withInstance(measureIsolation, undefined, environment),
);

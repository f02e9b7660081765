/** Ingest into an empty and a full database, and queries meanwhile: `node bench/full-database.ts [attempts]`. */
import { setTimeout as sleep } from "node:timers/promises";
import { splitIntoBatches } from "#lib/util/collections.ts";
import { DAY, formatIsoTime, MINUTE, SECOND } from "#lib/util/time.ts";
import { withHistory } from "./support/history.ts";
import { type BenchmarkInstance, withInstance } from "./support/instance.ts";
import { calculateNearestRank, measureMs, printTable, runConcurrently } from "./support/measure.ts";
import { generateAttempts, toNdjson } from "./support/workload.ts";

const attempts = Number(process.argv[2] ?? 10_000_000);
const SENT_ATTEMPTS = 500_000;

async function ingestWhileQuerying(instance: BenchmarkInstance) {
  // New ids on every run, since a history may be kept between runs.
  const traffic = generateAttempts({
    attempts: SENT_ATTEMPTS,
    from: Date.now() - MINUTE,
    to: Date.now(),
    seed: Date.now() % 2 ** 31,
  });
  const bodies = Array.from(splitIntoBatches(traffic, 1000), toNdjson);
  let rate: number | undefined;
  const sending = measureMs(() => runConcurrently(bodies, 8, (body) => instance.send("/api/v1/ingest", body))).then(
    (elapsedMs) => {
      rate = (SENT_ATTEMPTS * SECOND) / elapsedMs;
    },
  );
  const times = [];
  for (; rate === undefined; await Promise.race([sleep(SECOND), sending])) {
    const range = { from: formatIsoTime(Date.now() - 7 * DAY), to: formatIsoTime(Date.now() + MINUTE), step: "1h" };
    const metrics = ["throttle_rate", "retry_amplification", "oldest_queue_age_ms", "final_failure_rate"];
    times.push(await measureMs(() => instance.query({ metrics, group_by: ["provider"], ...range })));
  }
  return {
    "Attempts a second": rate,
    "Query p50, ms": calculateNearestRank(times, 50),
    "Query p95, ms": calculateNearestRank(times, 95),
  };
}

printTable("Peak ingest, with 7 days of signals by provider asked for once a second", [
  { Database: "Empty", ...(await withInstance(ingestWhileQuerying)) },
  {
    Database: `${attempts.toLocaleString("en")} attempts`,
    ...(await withHistory({ attempts }, ({ instance }) => ingestWhileQuerying(instance))),
  },
]);

/** What five custom labels cost: `node bench/labels.ts [scale] [ingest|queries ...]`. */
import { splitIntoBatches } from "#lib/util/collections.ts";
import { DAY, floorTo, HOUR, MINUTE, SECOND } from "#lib/util/time.ts";
import { compareQueries, SIGNALS } from "./support/compare-queries.ts";
import { withHistory } from "./support/history.ts";
import { withInstance } from "./support/instance.ts";
import { calculateNearestRank, measureMs, runConcurrently } from "./support/measure.ts";
import { runRequestedParts, scaleCount } from "./support/parts.ts";
import { type BenchmarkRelease, compareReleases } from "./support/releases.ts";
import { generateAttempts, getTenantName, toNdjson } from "./support/workload.ts";

const BATCH_SIZE = 1000;
const RUN_COUNT = Number(process.env.RUNS ?? 3);
const INGESTED_ATTEMPTS = scaleCount(600_000);
/** The second has the density of 10 million attempts in 30 days, at which the rollup builder costs most an attempt. */
const TRAFFIC_DURATIONS_MS = { "Live traffic": MINUTE, Backfill: (INGESTED_ATTEMPTS / 10_000_000) * 30 * DAY };

/** Returns the attempts a second that `release` stores, until the hours that have ended have their rollups. */
function measureIngestRate({ environment }: BenchmarkRelease, labels: boolean, durationMs: number): Promise<number> {
  const to = durationMs === MINUTE ? Date.now() : floorTo(Date.now() - HOUR, DAY);
  const attempts = generateAttempts({ attempts: INGESTED_ATTEMPTS, labels, from: to - durationMs, to });
  const bodies = Array.from(splitIntoBatches(attempts, BATCH_SIZE), toNdjson);
  return withInstance(
    async (instance) => {
      const elapsedMs = await measureMs(async () => {
        await runConcurrently(bodies, 8, (body) => instance.send("/api/v1/ingest", body));
        // A day is built only 10 s after its last write, and that wait is not work.
        await instance.waitForRollups(60);
      });
      return (INGESTED_ATTEMPTS * SECOND) / elapsedMs;
    },
    undefined,
    environment,
  );
}

const benchmarkIngest = () =>
  compareReleases(`Ingest with all rollups, in attempts a second: the median of ${RUN_COUNT} runs`, async (release) => {
    const figures: Record<string, number> = {};
    for (const [name, durationMs] of Object.entries(TRAFFIC_DURATIONS_MS)) {
      const runs: { plain: number; labelled: number }[] = [];
      while (runs.length < RUN_COUNT) {
        const plain = await measureIngestRate(release, false, durationMs);
        runs.push({ plain, labelled: await measureIngestRate(release, true, durationMs) });
      }
      const calculateMedian = (getValue: (run: (typeof runs)[number]) => number) =>
        calculateNearestRank(runs.map(getValue), 50);
      figures[`${name}, no labels`] = calculateMedian(({ plain }) => plain);
      figures[`${name}, five labels`] = calculateMedian(({ labelled }) => labelled);
      figures[`${name}, cost in %`] = calculateMedian(({ plain, labelled }) => 100 * (1 - labelled / plain));
    }
    return figures;
  });

const ONE_ENVIRONMENT = { "labels.environment": ["environment-0"] };

const benchmarkQueries = () =>
  withHistory({ attempts: scaleCount(10_000_000), labels: true }, (history) =>
    compareQueries(history, {
      "Signals by service": { metrics: SIGNALS, group_by: ["labels.service"] },
      "One environment's signals by provider": { metrics: SIGNALS, group_by: ["provider"], filter: ONE_ENVIRONMENT },
      "One service's latency": { metrics: ["attempts", "latency_p95_ms"], filter: { "labels.service": ["service-1"] } },
      "Top 20 tenants of one environment": {
        metrics: SIGNALS,
        group_by: ["tenant"],
        filter: ONE_ENVIRONMENT,
        limit: 20,
      },
      "One tenant by service": {
        metrics: SIGNALS,
        group_by: ["labels.service"],
        filter: { tenant: [getTenantName(3)] },
      },
      "One environment by service": { metrics: SIGNALS, group_by: ["labels.service"], filter: ONE_ENVIRONMENT },
    }),
  );

await runRequestedParts({ ingest: benchmarkIngest, queries: benchmarkQueries });

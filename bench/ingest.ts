/** Ingest beside PostgreSQL's own limits: `node bench/ingest.ts [attempts]`. */
import { setTimeout as sleep } from "node:timers/promises";
import { createPool } from "#db/connect.ts";
import { splitIntoBatches } from "#lib/util/collections.ts";
import { DAY, formatIsoTime, MINUTE, SECOND } from "#lib/util/time.ts";
import { type BenchmarkInstance, withInstance } from "./support/instance.ts";
import { calculateNearestRank, measureMs, printTable, runConcurrently } from "./support/measure.ts";
import { copyPlain, createPlainTable, insertPlain, toCopyText } from "./support/plain-table.ts";
import { generateAttempts, toNdjson } from "./support/workload.ts";

const BATCHED_ATTEMPTS = Number(process.argv[2] ?? 600_000);
const SINGLE_ATTEMPTS = Math.ceil(BATCHED_ATTEMPTS / 8);
const BATCH_SIZE = 1000;
const COPY_BATCH_SIZE = 5000;
const COPY_CONNECTIONS = 2;
const CONNECTIONS = 64;
const RUN_COUNT = 3;
const INGEST_PATH = "/api/v1/ingest";

/** The traffic of the last minute, at whatever rate that makes. */
const generateRecentAttempts = (attempts: number, seed: number) =>
  generateAttempts({ attempts, seed, from: Date.now() - MINUTE, to: Date.now() });

const measureRate = async (count: number, task: () => Promise<unknown>) => (count * SECOND) / (await measureMs(task));

async function countStoredAttempts(instance: BenchmarkInstance, filter = {}): Promise<number> {
  const range = { from: formatIsoTime(Date.now() - DAY), to: formatIsoTime(Date.now() + 10 * MINUTE) };
  return (await instance.query({ metrics: ["attempts"], ...range, filter })).rows[0].attempts;
}

async function measureIngestRate(instance: BenchmarkInstance, bodies: Buffer[], attempts: number, connections: number) {
  const rate = await measureRate(attempts, async () => {
    await runConcurrently(bodies, connections, (body) => instance.send(INGEST_PATH, body));
    await instance.waitForRollups();
  });
  const stored = await countStoredAttempts(instance);
  if (stored !== attempts) throw new Error(`${attempts} attempts were sent, but the rollups hold ${stored}.`);
  return rate;
}

/** How long a record takes from being sent to showing in a query, while others arrive at `rate` a second. */
async function measureFreshness(instance: BenchmarkInstance, rate: number): Promise<number[]> {
  const bodies = Array.from(splitIntoBatches(generateRecentAttempts(Math.round(rate * 8), 3), BATCH_SIZE), toNdjson);
  const start = performance.now();
  let loading = true;
  const load = runConcurrently(bodies.entries(), 8, async ([index, body]) => {
    await sleep(Math.max(0, start + (index * BATCH_SIZE * SECOND) / rate - performance.now()));
    await instance.send(INGEST_PATH, body);
  }).finally(() => {
    loading = false;
  });
  const delays: number[] = [];
  while (loading) {
    const sendProbe = async () => {
      await instance.send(INGEST_PATH, JSON.stringify({ provider: "probe", model: "probe", status: 200 }));
      while ((await countStoredAttempts(instance, { provider: ["probe"] })) <= delays.length) await sleep(5);
    };
    delays.push(await measureMs(sendProbe));
    await sleep(50);
  }
  await load;
  return delays;
}

const measureCopyRate = () =>
  withInstance(async ({ sql }) => {
    await createPlainTable(sql);
    const files = Array.from(
      splitIntoBatches(generateRecentAttempts(BATCHED_ATTEMPTS, 1), COPY_BATCH_SIZE),
      toCopyText,
    );
    return measureRate(BATCHED_ATTEMPTS, () =>
      runConcurrently(files, COPY_CONNECTIONS, (file) => copyPlain(sql, file)),
    );
  });

const measureBatchedIngest = () =>
  withInstance(async (instance) => {
    const bodies = Array.from(splitIntoBatches(generateRecentAttempts(BATCHED_ATTEMPTS, 1), BATCH_SIZE), toNdjson);
    const rate = await measureIngestRate(instance, bodies, BATCHED_ATTEMPTS, 8);
    return { rate, memory: instance.readPeakMemoryBytes(), delays: await measureFreshness(instance, rate / 2) };
  });

const measureInsertRate = () =>
  withInstance(async ({ databaseUrl }) => {
    const sql = createPool(databaseUrl, { max: CONNECTIONS });
    await createPlainTable(sql);
    const attempts = [...generateRecentAttempts(Math.ceil(SINGLE_ATTEMPTS / 2), 2)];
    const rate = await measureRate(attempts.length, () =>
      runConcurrently(attempts, CONNECTIONS, (attempt) => insertPlain(sql, attempt)),
    );
    await sql.end();
    return rate;
  });

const measureSingleIngestRate = () =>
  withInstance((instance) => {
    const bodies = Array.from(splitIntoBatches(generateRecentAttempts(SINGLE_ATTEMPTS, 2), 1), toNdjson);
    return measureIngestRate(instance, bodies, SINGLE_ATTEMPTS, CONNECTIONS);
  });

/** Each measurement directly follows its reference, so that a change in the machine's speed affects both. */
const measureRun = async () => ({
  copy: await measureCopyRate(),
  batched: await measureBatchedIngest(),
  insert: await measureInsertRate(),
  single: await measureSingleIngestRate(),
});

type Run = Awaited<ReturnType<typeof measureRun>>;
const runs: Run[] = [];
while (runs.length < RUN_COUNT) runs.push(await measureRun());

const calculateMedian = (getValue: (run: Run) => number) => calculateNearestRank(runs.map(getValue), 50);

function compareRates(getRate: (run: Run) => number, reference: string, getReferenceRate: (run: Run) => number) {
  const getRatio = (run: Run) => getRate(run) / getReferenceRate(run);
  return {
    Loadline: calculateMedian(getRate),
    Reference: reference,
    "Its rate": calculateMedian(getReferenceRate),
    Ratio: calculateMedian(getRatio),
    "Each run's ratio": runs.map((run) => getRatio(run).toFixed(2)).join(", "),
  };
}

printTable(`Ingest, in attempts a second: the median of ${RUN_COUNT} runs`, [
  {
    Measure: `${BATCHED_ATTEMPTS} in batches of ${BATCH_SIZE}`,
    ...compareRates(
      (run) => run.batched.rate,
      `COPY, five indexes, ${COPY_CONNECTIONS} connections`,
      (run) => run.copy,
    ),
  },
  {
    Measure: `${SINGLE_ATTEMPTS}, one a POST, ${CONNECTIONS} connections`,
    ...compareRates(
      (run) => run.single,
      "One INSERT a row",
      (run) => run.insert,
    ),
  },
]);
printTable(`Under load: the median of ${RUN_COUNT} runs`, [
  { Measure: "Server memory at peak ingest, MB", Loadline: calculateMedian((run) => run.batched.memory / 1e6) },
  ...[50, 99].map((percent) => ({
    Measure: `Record to query result at half of peak, p${percent}, ms`,
    Loadline: calculateMedian((run) => calculateNearestRank(run.batched.delays, percent)),
  })),
]);

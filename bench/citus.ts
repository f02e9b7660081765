/** Citus with two workers against one PostgreSQL on the same cores: `node bench/citus.ts [attempts]`. */
import { createPool } from "#db/connect.ts";
import { splitIntoBatches } from "#lib/util/collections.ts";
import { MINUTE, SECOND } from "#lib/util/time.ts";
import { registerCitusNodes, startCitusNodes, startTemporaryCluster } from "#test/support/citus.ts";
import { withInstance } from "./support/instance.ts";
import { measureMedianMs, measureMs, printTable, runConcurrently } from "./support/measure.ts";
import { generateAttempts, toNdjson } from "./support/workload.ts";

const ATTEMPT_COUNT = Number(process.argv[2] ?? 200_000);
const WARM_UP_ATTEMPTS = 100_000;
const ID_FIELDS = ["provider_request_id", "request_id", "task_id"] as const;

const generateTraffic = (attempts: number, seed: number) =>
  generateAttempts({ attempts, seed, from: Date.now() - MINUTE, to: Date.now() });

async function startCitus(stack: AsyncDisposableStack): Promise<string> {
  const { coordinatorUrl, workerHosts } = await startCitusNodes(stack, true);
  const hosts = [new URL(coordinatorUrl).host, ...workerHosts];
  const pools = hosts.map((host) => createPool(Object.assign(new URL(coordinatorUrl), { host }).href));
  for (const sql of pools) await sql`create extension citus`;
  await registerCitusNodes(pools[0]!, hosts);
  await Promise.all(pools.map((sql) => sql.end()));
  return coordinatorUrl;
}

/** Returns the ingest rate and the look-up rate for each kind of id, per second. */
async function measureRates(startDatabase: (stack: AsyncDisposableStack) => Promise<string>) {
  await using stack = new AsyncDisposableStack();
  const environment = { DATABASE_URL: await startDatabase(stack) };
  return await withInstance(
    async (instance) => {
      const sendAttempts = (attempts: number, seed: number) => {
        const bodies = Array.from(splitIntoBatches(generateTraffic(attempts, seed), 1000), toNdjson);
        return measureMs(() => runConcurrently(bodies, 8, (body) => instance.send("/api/v1/ingest", body)));
      };
      await sendAttempts(WARM_UP_ATTEMPTS, 1);
      const rates = new Map([["Attempts ingested", (ATTEMPT_COUNT * SECOND) / (await sendAttempts(ATTEMPT_COUNT, 2))]]);
      const stored = generateTraffic(ATTEMPT_COUNT, 2).take(1000).toArray();
      for (const field of ID_FIELDS) {
        const lookUpId = async (run: number) => {
          const { records } = JSON.parse(await instance.send(`/api/v1/records?q=${stored[run * 10]![field]}`));
          if (records.length === 0) throw new Error(`A stored ${field} was not found.`);
        };
        rates.set(`Look-ups by ${field}`, SECOND / (await measureMedianMs(lookUpId, 51, 20)));
      }
      return rates;
    },
    undefined,
    environment,
  );
}

const single = await measureRates((stack) => startTemporaryCluster(stack, { citus: false, durable: true }));
const citus = await measureRates(startCitus);
printTable(
  "Per second",
  Array.from(citus, ([name, rate]) => ({
    Measure: name,
    "One PostgreSQL": single.get(name)!,
    Citus: rate,
    Ratio: rate / single.get(name)!,
  })),
);

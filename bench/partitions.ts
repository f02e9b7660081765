/** Four write partitions against one, with a distant database: `node bench/partitions.ts`. */
import { setTimeout as sleep } from "node:timers/promises";
import { createPool } from "#db/connect.ts";
import { LOCKS, WRITE_SHARD_COUNT } from "#db/locks.ts";
import { hashScope } from "#lib/storage/encoding/keys.ts";
import { splitIntoBatches } from "#lib/util/collections.ts";
import { MINUTE, SECOND } from "#lib/util/time.ts";
import { startTemporaryCluster } from "#test/support/citus.ts";
import { startInstance } from "./support/instance.ts";
import { startLatencyProxy } from "./support/latency-proxy.ts";
import { measureMs, printTable, runConcurrently } from "./support/measure.ts";
import { generateAttempts, getTenantName, toNdjson } from "./support/workload.ts";

const ROUND_TRIP_MS = 5;
const SENDERS_PER_REPLICA = 8;
const TENANT_COUNT = 64;
const SAMPLE_INTERVAL_MS = 20;

/** One tenant of each of four partitions. */
const OWN_TENANTS = [0, 1, 2, 3].map((index) =>
  Array.from({ length: TENANT_COUNT }, (_, rank) => getTenantName(rank)).find((name) => hashScope(name) % 4 === index),
);

interface Scenario {
  replicaCount: number;
  batchSize: number;
  /** Each replica receives the tenants of one partition, which is the best case. */
  routesByTenant: boolean;
  attempts: number;
}

const SCENARIOS: Record<string, Scenario> = {
  "1 replica, batches of 1,000": { replicaCount: 1, batchSize: 1000, routesByTenant: false, attempts: 80_000 },
  "4 replicas, batches of 20": { replicaCount: 4, batchSize: 20, routesByTenant: false, attempts: 8000 },
  "4 replicas, batches of 20, each with its own tenant": {
    replicaCount: 4,
    batchSize: 20,
    routesByTenant: true,
    attempts: 8000,
  },
};

function buildBodies({ replicaCount, batchSize, routesByTenant, attempts }: Scenario, seed: number): Buffer[][] {
  return Array.from({ length: replicaCount }, (_, replica) => {
    const range = { from: Date.now() - MINUTE, to: Date.now() };
    const traffic = generateAttempts({
      ...range,
      attempts: attempts / replicaCount,
      tenants: TENANT_COUNT,
      seed: seed + replica,
    });
    const routed = traffic.map((attempt) => (routesByTenant ? { ...attempt, tenant: OWN_TENANTS[replica] } : attempt));
    return Array.from(splitIntoBatches(routed, batchSize), toNdjson);
  });
}

/** Samples `pg_locks` during `task`, and returns the share of the writes' time under a lock that every writer needs. */
async function measureSerialShare(url: string, task: Promise<unknown>): Promise<number> {
  const sql = createPool(url, { max: 1 });
  let [writing, serial] = [0, 0];
  while ((await Promise.race([task.then(() => "done"), sleep(SAMPLE_INTERVAL_MS)])) !== "done") {
    const holders = await sql<{ shards: number; holds_series: boolean }[]>`
      select count(*) filter (where objid::int8 >= ${LOCKS.firstShard})::int as shards, bool_or(objid = ${LOCKS.series}) as holds_series
      from pg_locks where locktype = 'advisory' and granted group by pid`;
    writing += holders.filter(({ shards }) => shards > 0).length;
    if (holders.some(({ shards, holds_series }) => holds_series || shards === WRITE_SHARD_COUNT)) serial++;
  }
  await sql.end();
  return serial / writing;
}

async function measureScenario(scenario: Scenario, partitionCount: number) {
  await using stack = new AsyncDisposableStack();
  const url = await startTemporaryCluster(stack, { citus: false, durable: true });
  const DATABASE_URL = await startLatencyProxy(stack, url, ROUND_TRIP_MS);
  const environment = { DATABASE_URL, LOADLINE_WRITE_PARTITIONS: String(partitionCount) };
  const replicas = await Promise.all(
    Array.from({ length: scenario.replicaCount }, () => startInstance(undefined, environment)),
  );
  stack.defer(async () => void (await Promise.all(replicas.map((replica) => replica.stop()))));
  const sendBodies = (bodies: Buffer[][]) =>
    Promise.all(
      replicas.map((replica, index) =>
        runConcurrently(bodies[index]!, SENDERS_PER_REPLICA, (body) => replica.send("/api/v1/ingest", body)),
      ),
    );
  await sendBodies(buildBodies(scenario, 100));
  const bodies = buildBodies(scenario, 200);
  const elapsedMs = measureMs(() => sendBodies(bodies));
  const serialShare = await measureSerialShare(url, elapsedMs);
  return { rate: (scenario.attempts * SECOND) / (await elapsedMs), serialShare };
}

const rows = [];
for (const [name, scenario] of Object.entries(SCENARIOS)) {
  const [one, four] = [await measureScenario(scenario, 1), await measureScenario(scenario, 4)];
  rows.push({
    Scenario: name,
    "1 partition": one.rate,
    "4 partitions": four.rate,
    Ratio: four.rate / one.rate,
    "Serial share with 4, %": 100 * four.serialShare,
  });
}
printTable(`Attempts a second, with ${ROUND_TRIP_MS} ms added to each database round trip`, rows);

/**
 * Runs many governors in this process against a real server, and measures the load of their leases:
 * `node bench/fleet/thousand-governors.ts [COUNT]`. The provider is simulated in-process, and no records are shipped.
 */
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Governor } from "#client/govern/governor.ts";
import type { LeaseConnection } from "#client/govern/lease-client.ts";
import { parsePolicy } from "#client/govern/policy-schema.ts";
import { LoadlineConnection } from "#client/ship/connection.ts";
import { SeededRandom } from "#lib/simulator/random.ts";
import { sumBy } from "#lib/util/statistics.ts";
import { SECOND } from "#lib/util/time.ts";
import { createInProcessProvider, offerLoad } from "#test/client/fleet/in-process-provider.ts";
import { ADMIN_KEY } from "#test/support/api.ts";
import { type BenchmarkInstance, withInstance } from "../support/instance.ts";
import { calculateNearestRank, printTable } from "../support/measure.ts";

const GOVERNOR_COUNT = Number(process.argv[2] ?? 1000);
const RPM = 12_000;
const [IDLE_SECONDS, WARM_UP_SECONDS, MEASURED_SECONDS] = [8, 20, 30];
const CLOCK_TICKS_PER_SECOND = 100;

/** User and system time, or NaN on platforms other than Linux. */
function readCpuSeconds(pid: number | undefined): number {
  if (process.platform !== "linux") return Number.NaN;
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]!.split(" ").slice(11, 13);
  return (Number(user) + Number(system)) / CLOCK_TICKS_PER_SECOND;
}

async function readCounters({ sql, child }: BenchmarkInstance) {
  const [row] = await sql`
    select (select array_agg(pid) from pg_stat_activity where backend_type <> 'autovacuum worker') as pids,
      (select xact_commit::float8 from pg_stat_database where datname = current_database()) as transactions,
      (select (n_tup_ins + n_tup_upd)::float8 from pg_stat_user_tables where relname = 'quota_leases') as writes,
      (pg_current_wal_lsn() - '0/0')::float8 as wal_bytes`;
  return {
    "Transactions/s": row!.transactions,
    "Lease rows written/s": row!.writes,
    "WAL, kB/s": row!.wal_bytes / 1000,
    "PostgreSQL, % of a core": 100 * sumBy<number>(row!.pids, readCpuSeconds),
    "Server, % of a core": 100 * readCpuSeconds(child.pid),
  } as Record<string, number>;
}

async function measureLoad(instance: BenchmarkInstance, seconds: number): Promise<Record<string, number>> {
  const [before, start] = [await readCounters(instance), performance.now()];
  await sleep(seconds * SECOND);
  const [after, elapsedSeconds] = [await readCounters(instance), (performance.now() - start) / SECOND];
  return Object.fromEntries(
    Object.entries(after).map(([name, value]) => [name, (value - before[name]!) / elapsedSeconds]),
  );
}

await withInstance(async (instance) => {
  const idleLoad = await measureLoad(instance, IDLE_SECONDS);
  const provider = createInProcessProvider({ limits: { rpm: RPM } });
  const connection = new LoadlineConnection({ url: instance.url, key: ADMIN_KEY });
  const renewalLatencies: number[] = [];
  const timedConnection: LeaseConnection = {
    origin: connection.origin,
    emitWarning: (kind, problem) => connection.emitWarning(kind, problem),
    sendRequest(...request) {
      const start = performance.now();
      return connection.sendRequest(...request).finally(() => renewalLatencies.push(performance.now() - start));
    },
  };
  // Demand follows Zipf's law.
  const weights = Array.from({ length: GOVERNOR_COUNT }, (_, index) => 1 / (index + 1));
  const rpmPerWeight = (2 * RPM) / sumBy(weights, (weight) => weight);
  const random = new SeededRandom(1);
  const fleet = [];
  for (const [index, weight] of weights.entries()) {
    const governor = new Governor(parsePolicy({ queue: { deadline: "20s" } }), () => {}, timedConnection);
    const sendCall = () => provider.sendCall(governor, { tenant: `tenant-${index}` });
    fleet.push({ governor, stopTraffic: offerLoad(sendCall, weight * rpmPerWeight, random) });
    if (index % 10 === 0) await sleep(20);
  }
  await sleep(WARM_UP_SECONDS * SECOND);

  renewalLatencies.length = 0;
  const [callsBefore, start] = [provider.counts.calls, performance.now()];
  const fleetLoad = await measureLoad(instance, MEASURED_SECONDS);
  const elapsedSeconds = (performance.now() - start) / SECOND;
  const [table] = await instance.sql`select pg_total_relation_size('quota_leases')::float8 as bytes`;
  printTable(`${GOVERNOR_COUNT} governors that offer twice a limit of ${RPM} RPM`, [
    {
      "429s, %": (100 * provider.counts.throttled) / provider.counts.calls,
      "Quota used, %": (100 * 60 * (provider.counts.calls - callsBefore)) / (RPM * elapsedSeconds),
      "Renewals/s": renewalLatencies.length / elapsedSeconds,
      "Renewal p50, ms": calculateNearestRank(renewalLatencies, 50),
      "Renewal p99, ms": calculateNearestRank(renewalLatencies, 99),
      "Governors without a lease": fleet.filter(({ governor }) => governor.lease?.state !== "shared").length,
      "Lease table, MB": table!.bytes / 1e6,
    },
  ]);
  printTable("Load", [
    { Governors: 0, ...idleLoad },
    { Governors: GOVERNOR_COUNT, ...fleetLoad },
  ]);
  for (const { governor, stopTraffic } of fleet) {
    stopTraffic();
    governor.shutDown();
  }
  await Promise.all(fleet.map(({ governor }) => governor.lease?.close()));
});

import { readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { getClusterPaths } from "#db/cluster/data-directory.ts";
import { findFreePort } from "#db/cluster/free-port.ts";
import { readPostmaster } from "#db/cluster/postmaster.ts";
import { createPool } from "#db/connect.ts";
import { SeededRandom } from "#lib/simulator/random.ts";
import { SECRET } from "#test/support/api.ts";
import {
  createTemporaryDirectory,
  FAULT_TEST_TIMEOUT_MS,
  getClusterUrl,
  POLL_OPTIONS,
  startSenders,
  startServerProcess,
} from "./support.ts";
import { startWorkloads } from "./workloads.ts";

const ROUNDS = Number(process.env.KILL_ROUNDS ?? 4);
const KILL_TARGETS = ["Loadline", "PostgreSQL", "both", "the postmaster alone"] as const;

function killProcess(pid: number) {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // The process has already exited.
  }
}

test(`${ROUNDS} rounds of kill -9 during ingest, imports, repricing and lease renewals lose nothing that was acknowledged, and count nothing twice`, {
  timeout: FAULT_TEST_TIMEOUT_MS * ROUNDS,
}, async () => {
  const directory = createTemporaryDirectory();
  const env = {
    NODE_COMPILE_CACHE: createTemporaryDirectory(),
    LOADLINE_SECRET: SECRET,
    LOADLINE_DATA_DIR: directory,
    PORT: String(await findFreePort()),
  };
  const random = new SeededRandom(Number(process.env.SEED ?? 8));
  let server = await startServerProcess(env);
  const senders = startSenders(server);
  const workloads = startWorkloads(server);
  const interruptions = { imports: 0, repricing: 0, leases: 0 };

  for (let round = 0; round < ROUNDS; round++) {
    const target = KILL_TARGETS[round % KILL_TARGETS.length];
    await senders.waitForProgress();
    const sql = createPool(await getClusterUrl(directory), { max: 1 });
    const listBackends = () =>
      sql`select pid, state <> 'idle' and query like '%and received_at >=%' as is_repricing
        from pg_stat_activity where pid <> pg_backend_pid()`;
    await expect
      .poll(async () => (await listBackends()).some(({ is_repricing }) => is_repricing), {
        ...POLL_OPTIONS,
        interval: 10,
      })
      .toBe(true);
    await sleep(random.next() * 150);
    // Otherwise the next server would run no repricing until the killed one's lease as leader expires.
    if (target === "Loadline" || target === "both") await sql`delete from leader_lease`;
    const backends = await listBackends();
    interruptions.repricing += Number(backends.some(({ is_repricing }) => is_repricing));
    for (const workload of workloads.pending) interruptions[workload]++;
    void sql.end({ timeout: 0 });
    if (target === "Loadline" || target === "both") server.child.kill("SIGKILL");
    if (target !== "Loadline") killProcess(readPostmaster(directory)!.pid);
    if (target === "PostgreSQL" || target === "both") for (const { pid } of backends) killProcess(pid);
    if (target === "both") {
      // After a restart of the machine or container, another program may have the dead server's pid.
      const { pid } = getClusterPaths(directory);
      writeFileSync(pid, readFileSync(pid, "utf8").replace(/^\d+/, String(process.pid)));
    }
    if (server.child.killed) {
      await server.exited;
      server = await startServerProcess(env);
    }
    // Responses that were already in flight do not prove recovery.
    await senders.waitForProgress();
  }

  await senders.waitForProgress();
  await senders.stop();
  await workloads.expectExactResults();
  const records = await senders.expectExactlyOnce(await getClusterUrl(directory));
  if (process.env.KILL_ROUNDS) console.log(`${records} acknowledged records survived ${ROUNDS} rounds`, interruptions);
  expect(Math.min(...Object.values(interruptions))).toBeGreaterThan(0);
  expect(senders.statuses).toContain(503);
  expect((await server.stop()).code).toBe(0);
  expect(readPostmaster(directory)).toBeUndefined();
});

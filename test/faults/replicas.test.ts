import { once } from "node:events";
import { request } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { createPool } from "#db/connect.ts";
import { SECOND } from "#lib/util/time.ts";
import { ADMIN_KEY } from "#test/support/api.ts";
import { createEmptyDatabase, querySql } from "#test/support/database.ts";
import { type LoadlineProcess, runLoadline } from "#test/support/process.ts";
import {
  BASE_RECORD,
  FAULT_TEST_TIMEOUT_MS,
  getEvaluationCount,
  POLL_OPTIONS,
  startSenders,
  startServerProcess,
  watchThrottling,
} from "./support.ts";

async function createDatabaseUrl() {
  const db = await createEmptyDatabase();
  onTestFinished(db.close);
  return db.url;
}

test("replicas migrate together, share the writes, and one evaluates at a time", {
  timeout: FAULT_TEST_TIMEOUT_MS,
}, async () => {
  const url = await createDatabaseUrl();
  const replicas = await Promise.all([
    startServerProcess({ DATABASE_URL: url }),
    startServerProcess({ DATABASE_URL: url }),
  ]);
  const getNotifications = await watchThrottling(replicas[0], "hurt");

  // Each batch goes to both at once, as when a sender times out and tries another replica.
  const post = async (path: string, body: unknown) =>
    (await Promise.all(replicas.map((replica) => replica.post(path, body))))[0]!;
  const senders = startSenders({ ...replicas[0], post });
  for (let iteration = 0; iteration < 3; iteration++) await senders.waitForProgress();
  await senders.stop();
  await senders.expectExactlyOnce(url);

  await expect
    .poll(async () => (await Promise.all(replicas.map(getEvaluationCount))).filter(Boolean), POLL_OPTIONS)
    .toHaveLength(1);
  const [leader, standby] = (await getEvaluationCount(replicas[0]))
    ? replicas
    : (replicas.toReversed() as typeof replicas);

  async function expectFailover(next: LoadlineProcess, injectFault: () => void, name: string) {
    const [cycleCount, start] = [await getEvaluationCount(next), performance.now()];
    injectFault();
    await expect.poll(() => getEvaluationCount(next), { ...POLL_OPTIONS, interval: 500 }).toBeGreaterThan(cycleCount);
    if (process.env.LONG_TESTS) console.log(`${name}: ${((performance.now() - start) / SECOND).toFixed(1)} s`);
  }
  await expectFailover(standby, () => leader.child.kill("SIGSTOP"), "Failover from a frozen replica");
  leader.child.kill("SIGCONT");
  await leader.post("/api/v1/ingest", { ...BASE_RECORD, tenant: "hurt", status: 429 });
  await expect.poll(getNotifications, POLL_OPTIONS).toEqual(["firing"]);
  await expectFailover(leader, () => standby.child.kill("SIGKILL"), "Failover from a killed replica");
  expect(getNotifications()).not.toContain("resolved");
});

test("a replica frozen in mid-commit loses the writer lock, and stores its batch once when it resumes", {
  timeout: FAULT_TEST_TIMEOUT_MS,
}, async () => {
  const url = await createDatabaseUrl();
  const [frozen, healthy] = await Promise.all([
    startServerProcess({ DATABASE_URL: url }),
    startServerProcess({ DATABASE_URL: url }),
  ]);
  const sql = createPool(url);
  onTestFinished(() => sql.end());
  await frozen.post("/api/v1/ingest", BASE_RECORD);

  // The table lock holds the replica at the start of its COPY, where no timeout of PostgreSQL's would end the session.
  const { frozenResponse } = await sql.begin(async (tx) => {
    await tx`lock table only records in share mode`;
    const frozenResponse = frozen.post("/api/v1/ingest", [BASE_RECORD, BASE_RECORD]);
    const listBlockedCopies = () => sql`
      select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock' and query like 'copy %'`;
    await expect.poll(listBlockedCopies, POLL_OPTIONS).toHaveLength(1);
    frozen.child.kill("SIGSTOP");
    return { frozenResponse };
  });
  const start = performance.now();
  expect((await healthy.post("/api/v1/ingest", BASE_RECORD)).status).toBe(200);
  if (process.env.LONG_TESTS) console.log(`Write delay: ${((performance.now() - start) / SECOND).toFixed(1)} s`);

  frozen.child.kill("SIGCONT");
  expect(await frozenResponse).toMatchObject({ status: 200, body: { accepted: 2 } });
  expect(await sql`select from records`).toHaveLength(4);
  expect((await runLoadline(["verify"], { DATABASE_URL: url })).code).toBe(0);
});

test("SIGTERM finishes an upload in progress, and loses nothing", { timeout: FAULT_TEST_TIMEOUT_MS }, async () => {
  const url = await createDatabaseUrl();
  const server = await startServerProcess({ DATABASE_URL: url });
  const senders = startSenders(server);
  const headers = { authorization: `Bearer ${ADMIN_KEY}`, expect: "100-continue" };
  await senders.waitForProgress();
  const upload = request(`${server.url}/api/v1/ingest`, { method: "POST", headers });
  await once(upload, "continue");

  server.child.kill("SIGTERM");
  await expect.poll(() => server.output.stderr, POLL_OPTIONS).toContain("Finishing the work in progress");
  const [response] = await once(upload.end(JSON.stringify({ ...BASE_RECORD, id: "last" })), "response");
  expect(response.resume().statusCode).toBe(200);
  expect((await server.exited).code).toBe(0);

  await senders.stop();
  await senders.expectExactlyOnce(url);
  expect(await querySql(url, "select from records where id = 'last'")).toHaveLength(1);
});

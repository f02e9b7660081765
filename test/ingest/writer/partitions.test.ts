import { afterAll, beforeAll, expect, test } from "vitest";
import { connectDatabase } from "#db/connect.ts";
import { LOCKS } from "#db/locks.ts";
import { hashScope } from "#lib/storage/encoding/keys.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";
import { createAttempt, expectVerified, queryMetrics, sendRecords, setUpEmptyServer } from "#test/support/traffic.ts";

const server = setUpEmptyServer({ env: { LOADLINE_WRITE_PARTITIONS: "4" } });
let replica: TestServer;
beforeAll(async () => {
  replica = await startTestServer({ db: connectDatabase(server.db.url), env: { LOADLINE_WRITE_PARTITIONS: "2" } });
});
afterAll(() => replica.close());

/** By partition index, a tenant in it. */
const TENANTS = [0, 1, 2, 3].map((index) =>
  Array.from({ length: 100 }, (_, number) => `tenant-${number}`).find((tenant) => hashScope(tenant) % 4 === index),
);

const countAttempts = async () => (await queryMetrics(server, ["attempts"]))[0].attempts;
const countBlockedSessions = async () =>
  (await server.db.sql`select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`)
    .length;

/** Runs `callback` while another session holds the first shard, and returns its result after the release. */
const withFirstShardLocked = <Result>(callback: () => Promise<Result>) =>
  server.db.sql.begin(async (tx) => {
    await tx`select pg_advisory_xact_lock(${LOCKS.firstShard})`;
    return { result: await callback() };
  });

test("a blocked partition delays only its own tenants", async () => {
  const records = TENANTS.map((tenant, index) => createAttempt(index, { tenant }));
  const { result } = await withFirstShardLocked(async () => {
    const response = sendRecords(server, records);
    await expect.poll(countAttempts).toBe(3);
    await sendRecords(replica, [createAttempt(9, { tenant: TENANTS[1] })]);
    return { response };
  });
  expect(await result.response).toMatchObject({ accepted: 4 });
  expect(await countAttempts()).toBe(5);
});

test("a batch that a retry would count twice commits atomically", async () => {
  const records = TENANTS.map((tenant) => createAttempt(0, { tenant, ts: undefined }));
  const { result } = await withFirstShardLocked(async () => {
    const response = sendRecords(server, records);
    await expect.poll(countBlockedSessions).toBe(1);
    expect(await server.db.sql`select from records`).toHaveLength(0);
    return { response };
  });
  expect(await result.response).toMatchObject({ accepted: 4 });
});

test("a call that two partitions write at once counts once", async () => {
  await sendRecords(server, [createAttempt(0)]);
  // The table lock stops each write after its lookups, so neither can find the other's row.
  const { responses } = await server.db.sql.begin(async (tx) => {
    await tx`lock table rollups in share mode`;
    const responses = [];
    for (const [index, target] of [server, replica].entries()) {
      responses.push(sendRecords(target, [createAttempt(1, { tenant: TENANTS[index], provider_request_id: "req_1" })]));
      await expect.poll(countBlockedSessions).toBe(index + 1);
    }
    return { responses };
  });
  expect(await Promise.all(responses)).toMatchObject([{ accepted: 1 }, { duplicates: 1 }]);
  expect(await countAttempts()).toBe(2);
  expect((await replica.get("/metrics")).body).toContain("loadline_cross_partition_writes_total 1\n");
  await expectVerified(server);
});

test("a call stored under another partition's tenant is merged, with its request and task", async () => {
  const call = { provider_request_id: "req_2", request_id: "request", task_id: "task" };
  await sendRecords(server, [createAttempt(0, { ...call, tenant: TENANTS[2] })]);
  await sendRecords(server, [createAttempt(5, { tenant: TENANTS[2], provider_request_id: "req_3" })]);
  expect(await sendRecords(server, [createAttempt(1, { ...call, tenant: TENANTS[3] })])).toMatchObject({
    duplicates: 1,
  });
  expect(await queryMetrics(server, ["attempts", "requests", "tasks"])).toEqual([
    { attempts: 2, requests: 2, tasks: 2 },
  ]);
  await expectVerified(server);
});

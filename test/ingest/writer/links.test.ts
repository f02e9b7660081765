import { expect, test } from "vitest";
import { MAX_LINKED_ATTEMPTS } from "#ingest/writer/reaggregate-requests.ts";
import { hashId } from "#lib/storage/encoding/keys.ts";
import { DAY, formatIsoTime, HOUR, SECOND } from "#lib/util/time.ts";
import {
  createAttempt,
  expectVerified,
  queryMetrics,
  sendRecords,
  setUpEmptyServer,
  T0,
} from "#test/support/traffic.ts";

const server = setUpEmptyServer();
const lastWeek = { from: formatIsoTime(T0 - 7 * DAY), to: formatIsoTime(T0 + HOUR) };
const getDayOffsetSeconds = (days: number) => (-days * DAY) / SECOND;

test("a success a day later corrects a failed request and its task", async () => {
  await sendRecords(server, [
    createAttempt(getDayOffsetSeconds(1), { status: 500, request_id: "r", task_id: "t", cost_usd: 1 }),
  ]);
  const metrics = ["requests", "failed_requests", "tasks", "cost_per_task"];
  expect(await queryMetrics(server, metrics, lastWeek)).toEqual([
    { requests: 1, failed_requests: 1, tasks: 1, cost_per_task: null },
  ]);
  await sendRecords(server, [createAttempt(0, { request_id: "r", cost_usd: 2 })]);
  expect(await queryMetrics(server, metrics, lastWeek)).toEqual([
    { requests: 1, failed_requests: 0, tasks: 1, cost_per_task: 3 },
  ]);
});

test.each([1, 40])("an id is one task while it recurs daily, with %i calls a day", async (calls) => {
  const createDailyAttempts = (ago: number) =>
    Array.from({ length: calls }, (_, index) => createAttempt(getDayOffsetSeconds(ago) + index, { task_id: "t" }));
  for (const ago of [5, 0, 4, 1, 3]) await sendRecords(server, createDailyAttempts(ago));
  expect(await queryMetrics(server, ["tasks"], lastWeek)).toEqual([{ tasks: 2 }]);
  await sendRecords(server, createDailyAttempts(2));
  expect(await queryMetrics(server, ["tasks"], lastWeek)).toEqual([{ tasks: 1 }]);
  await expectVerified(server);
});

test("a long task is not read again, and still follows merges of its first and latest calls", async () => {
  const calls = Array.from({ length: 3000 }, (_, index) =>
    createAttempt(100 + index / 10, { id: `${index}`, task_id: "all", cost_usd: 0.01 }),
  );
  for (let index = 0; index < calls.length; index += 500) await sendRecords(server, calls.slice(index, index + 500));
  const [{ records }] = await server.db
    .sql`select sum((summaries->0->'summary'->>'records')::int)::int as records from task_days`;
  expect(records).toBe(3000);

  await sendRecords(server, [
    createAttempt(99, { id: "0", task_id: "another" }),
    createAttempt(399.85, { id: "2999", status: 500 }),
  ]);
  expect(await queryMetrics(server, ["tasks", "accepted_tasks"])).toEqual([{ tasks: 2, accepted_tasks: 1 }]);
  await sendRecords(server, [createAttempt(300, { id: "2999" })]);
  expect((await queryMetrics(server, ["accepted_tasks", "cost_per_task"]))[0]).toEqual({
    accepted_tasks: 2,
    cost_per_task: 15,
  });
  await expectVerified(server);
});

test("past its limit, a request id no longer links", async () => {
  const attempts = Array.from({ length: MAX_LINKED_ATTEMPTS + 30 }, (_, index) =>
    createAttempt(index, { request_id: "constant" }),
  );
  for (const batch of [attempts.slice(0, 990), attempts.slice(990, 1010), attempts.slice(1010)])
    await sendRecords(server, batch);
  expect(await queryMetrics(server, ["attempts", "requests"])).toEqual([{ attempts: attempts.length, requests: 31 }]);
  await expectVerified(server);
});

test("ids whose hashes collide are not merged", async () => {
  let collidingIndex = 0;
  while (hashId("id", `tenant ${collidingIndex}`) !== hashId("id", "acme")) collidingIndex++;
  for (const tenant of ["acme", `tenant ${collidingIndex}`]) {
    await sendRecords(
      server,
      Array.from({ length: 40 }, (_, index) =>
        createAttempt(index, { tenant, request_id: "id", attempt: index + 1, task_id: "id" }),
      ),
    );
  }
  expect(await queryMetrics(server, ["attempts", "requests", "tasks"])).toEqual([
    { attempts: 80, requests: 2, tasks: 2 },
  ]);
  await expectVerified(server);
});

test("stored hashes never change", () => {
  expect([hashId("req_1", "openai"), hashId("顧客", null)]).toMatchInlineSnapshot(`
    [
      2583452958634764,
      4143299291602944,
    ]
  `);
});

import { expect, test } from "vitest";
import { LabelBudget, NEW_PER_DAY } from "#ingest/writer/label-budget.ts";
import { runQuery } from "#lib/query/metrics/query.ts";
import { querySchema } from "#lib/query/metrics/query-schema.ts";
import { buildRollups } from "#lib/storage/rollups/build.ts";
import { formatIsoTime, HOUR } from "#lib/util/time.ts";
import {
  createAttempt,
  expectVerified,
  queryMetrics,
  sendRecords,
  setUpEmptyServer,
  T0,
} from "#test/support/traffic.ts";

const server = setUpEmptyServer();

/** Sets the admin key's budget for `dimension` to `remaining` new values, as if another replica had used the rest. */
async function setRemainingBudget(dimension: string, limit: number, remaining: number) {
  await server.db.sql`
    insert into label_budgets values (floor(extract(epoch from now()) / 86400), 0, ${dimension}, ${limit - remaining})
    on conflict (day, sender, dimension) do update set requested = excluded.requested`;
}

test("a label past its limit is (other) in groups, exact in filters, and harms no other label", async () => {
  await setRemainingBudget("labels.user", NEW_PER_DAY.label, 1);
  const createCall = (seconds: number, user: string, fields: object = {}) =>
    createAttempt(seconds, { labels: { user, environment: "prod" }, input_tokens: seconds, cost_usd: 1, ...fields });
  const links = { request_id: "r", task_id: "t" };
  await sendRecords(server, [
    createCall(1, "u1"),
    createCall(50, "u2"),
    createCall(3, "u3", { ...links, attempt: 1, status: 429 }),
    createCall(64, "u3", { ...links, attempt: 2 }),
  ]);

  for (const _ of ["base tier", "derived tiers"]) {
    expect(await queryMetrics(server, ["attempts"], { group_by: ["labels.user"] })).toEqual([
      { "labels.user": "(other)", attempts: 3 },
      { "labels.user": "u1", attempts: 1 },
    ]);
    expect(await queryMetrics(server, ["attempts"], { group_by: ["labels.environment"] })).toEqual([
      { "labels.environment": "prod", attempts: 4 },
    ]);
    const metrics = ["attempts", "throttled", "requests", "cost_per_task", "tokens_max"];
    const filter = { "labels.user": ["u1", "u3"] };
    expect(await queryMetrics(server, metrics, { filter, group_by: ["labels.user"] })).toEqual([
      { "labels.user": "u1", attempts: 1, throttled: 0, requests: 1, cost_per_task: 1, tokens_max: 1 },
      { "labels.user": "u3", attempts: 2, throttled: 1, requests: 1, cost_per_task: 2, tokens_max: 64 },
    ]);
    expect(
      await queryMetrics(server, ["attempts", "requests"], { filter: { "labels.user": { not: ["u3"] } } }),
    ).toEqual([{ attempts: 2, requests: 2 }]);
    expect(await queryMetrics(server, ["tokens_max"], { filter: { "labels.user": { not: ["u3"] } } })).toEqual([
      { tokens_max: 50 },
    ]);
    const withOverflow = { filter: { "labels.user": ["u3", "(other)"] }, group_by: ["labels.user"] };
    expect(await queryMetrics(server, ["tokens_max"], withOverflow)).toEqual([
      { "labels.user": "(other)", tokens_max: 50 },
      { "labels.user": "u3", tokens_max: 64 },
    ]);
    await buildRollups(server.services.store, Infinity);
  }
  const range = { from: formatIsoTime(T0), to: formatIsoTime(T0 + HOUR) };
  const readWarnings = async (query: object) =>
    (await server.post("/api/v1/query", { metrics: ["attempts"], ...range, ...query })).body.warnings;
  expect(await readWarnings({ group_by: ["labels.user"] })).toEqual([
    { code: "overflow_group", dimension: "labels.user", message: expect.stringContaining("(other)") },
  ]);
  expect(await readWarnings({ group_by: ["labels.environment"], filter: { "labels.user": "u3" } })).toEqual([]);
  const searchUsers = async (values: string[]) =>
    (await server.post("/api/v1/records", { filter: { "labels.user": values } })).body.records.map(
      ({ labels }: { labels: { user: string } }) => labels.user,
    );
  expect(await searchUsers(["u2"])).toEqual(["u2"]);
  expect(await searchUsers(["(other)"])).toEqual(["u3", "u2", "u3"]);
  await expectVerified(server);
});

test("a new tenant after the limit has exact totals and records, also for its own reader", async () => {
  await setRemainingBudget("tenant", NEW_PER_DAY.tenant, 0);
  await sendRecords(server, [
    ...Array.from({ length: 50 }, (_, index) => createAttempt(index, { tenant: "newcomer", status: 429 })),
    createAttempt(1, { tenant: "another" }),
  ]);
  await buildRollups(server.services.store, Infinity);

  expect(await queryMetrics(server, ["attempts"], { group_by: ["tenant"] })).toEqual([
    { tenant: "(other)", attempts: 51 },
  ]);
  const expected = [{ tenant: "newcomer", attempts: 50, throttled: 50 }];
  const query = { group_by: ["tenant"] };
  expect(await queryMetrics(server, ["attempts", "throttled"], { ...query, filter: { tenant: "newcomer" } })).toEqual(
    expected,
  );

  const { key } = (await server.post("/api/v1/keys", { name: "reader", scopes: ["read"], tenants: ["newcomer"] })).body;
  const reader = {
    ...server,
    post: (path: string, body: unknown) => server.post(path, body, { key }),
  } as typeof server;
  expect(await queryMetrics(reader, ["attempts", "throttled"], query)).toEqual(expected);
  expect((await reader.post("/api/v1/records", {})).body.records).toHaveLength(50);
});

test("a label whose name is past the limit is (other) in groups and exact in filters", async () => {
  await setRemainingBudget("labels", NEW_PER_DAY.names, 1);
  await sendRecords(server, [createAttempt(1, { labels: { listed: "a", unlisted: "b" } }), createAttempt(2)]);

  expect(await queryMetrics(server, ["attempts"], { group_by: ["labels.listed", "labels.unlisted"] })).toEqual([
    { "labels.listed": "a", "labels.unlisted": "(other)", attempts: 1 },
    { "labels.listed": null, "labels.unlisted": null, attempts: 1 },
  ]);
  expect(await queryMetrics(server, ["attempts"], { filter: { "labels.unlisted": "b" } })).toEqual([{ attempts: 1 }]);
  await expectVerified(server);
});

test("past the limit of combinations, the route is replaced and the tenant is kept", async () => {
  const { store, sink } = server.services;
  Object.assign(sink, { budget: new LabelBudget(store.sql, store.dictionary) });
  await setRemainingBudget("tenant", NEW_PER_DAY.tenant, 10);
  await setRemainingBudget("combinations", NEW_PER_DAY.combinations, 1);
  await sendRecords(
    server,
    ["/a", "/b"].map((route) => createAttempt(1, { tenant: "acme", route })),
  );

  expect(await queryMetrics(server, ["attempts"], { group_by: ["tenant", "route"] })).toEqual([
    { tenant: "acme", route: "(other)", attempts: 1 },
    { tenant: "acme", route: "/a", attempts: 1 },
  ]);
  expect(await queryMetrics(server, ["attempts"], { filter: { route: "/b" } })).toEqual([{ attempts: 1 }]);
});

test("a filter on an overflowed value reports the size of the matching tasks to checkReadSize", async () => {
  await setRemainingBudget("labels.session", NEW_PER_DAY.label, 0);
  await sendRecords(server, [
    createAttempt(0, { task_id: "long", labels: { session: "s1" } }),
    ...Array.from({ length: 99 }, (_, index) => createAttempt(2 * 3600 + index, { task_id: "long" })),
  ]);
  const checkReadSize = (_byteCount: number, valueCount: number) => {
    if (valueCount > 5000) throw new Error("valueCount is over 5000");
  };
  const range = { from: formatIsoTime(T0), to: formatIsoTime(T0 + HOUR) };
  const readMetric = (metric: string) => {
    const query = querySchema.parse({ metrics: [metric], ...range, filter: { "labels.session": "s1" } });
    return runQuery({ ...server.services.store, checkReadSize }, query, Date.now());
  };
  expect((await readMetric("attempts")).rows).toEqual([{ attempts: 1 }]);
  await expect(readMetric("tasks")).rejects.toThrow("valueCount is over 5000");
});

import { expect, test } from "vitest";
import { syncStore } from "#lib/query/store.ts";
import { SeededRandom } from "#lib/simulator/random.ts";
import { applyRetention } from "#lib/storage/maintenance/retention.ts";
import { buildRollups } from "#lib/storage/rollups/build.ts";
import { DAY, floorTo, formatIsoTime, HOUR, MINUTE } from "#lib/util/time.ts";
import {
  createAttempt,
  expectVerified,
  queryMetrics,
  sendRecords,
  setUpEmptyServer,
  T0,
} from "#test/support/traffic.ts";

const server = setUpEmptyServer();
const START = floorTo(T0, DAY) - 10 * DAY;
const RANGE = { from: formatIsoTime(START), to: formatIsoTime(START + 2 * DAY) };

/** Records over two days. `version` occurs in some quarter hours only, and some records have no labels. */
function generateRecords(count: number) {
  const random = new SeededRandom(7);
  return Array.from({ length: count }, (_, index) => {
    const hour = random.pickElement([0, 1, 5, 30]);
    const minute = random.nextInteger(0, 59);
    const labels: Record<string, string> = {};
    if (hour !== 5 && random.nextBoolean(0.9)) labels.environment = random.pickElement(["prod", "dev", 'a "b" \\c']);
    if (hour === 1 && minute < 20) labels.version = random.pickElement(["1", "2"]);
    if (hour !== 5 && random.nextBoolean(0.3)) Object.assign(labels, { constructor: "own" });
    return {
      id: `call ${index}`,
      ts: START + hour * HOUR + minute * MINUTE,
      provider: random.pickElement(["openai", "anthropic"]),
      model: "m",
      tenant: random.pickElement(["acme", "globex", "initech"]),
      status: random.pickElement([200, 200, 200, 429, 503]),
      input_tokens: random.nextInteger(1, 5000),
      labels,
    };
  });
}

type SampleRecord = ReturnType<typeof generateRecords>[number];
type Conditions = Record<string, (string | null)[] | { not: (string | null)[] }>;

const readDimension = (record: SampleRecord, dimension: string) =>
  dimension.startsWith("labels.")
    ? (new Map(Object.entries(record.labels)).get(dimension.slice(7)) ?? null)
    : String(record[dimension as keyof SampleRecord]);

const matchesConditions = (record: SampleRecord, filter: Conditions) =>
  Object.entries(filter).every(([dimension, condition]) => {
    const value = readDimension(record, dimension);
    return Array.isArray(condition) ? condition.includes(value) : !condition.not.includes(value);
  });

const QUERIES: [group_by: string[], filter: Conditions][] = [
  [["labels.environment"], {}],
  [["labels.version", "provider"], {}],
  [["labels.constructor", "status"], {}],
  [["labels.absent"], {}],
  [["tenant"], { "labels.environment": ["prod", null] }],
  [["labels.environment"], { tenant: ["acme"] }],
  [["labels.environment", "labels.version"], { status: ["200", "503"] }],
  [["provider"], { "labels.environment": { not: ['a "b" \\c'] } }],
  [["status", "tenant"], {}],
];

async function expectNaiveResults(records: SampleRecord[]) {
  for (const [group_by, filter] of QUERIES) {
    const groups = Map.groupBy(
      records.filter((record) => matchesConditions(record, filter)),
      (record) => JSON.stringify(group_by.map((dimension) => readDimension(record, dimension))),
    );
    const expected = Array.from(groups.values(), (group) => {
      const successTokens = group.filter(({ status }) => status === 200).map(({ input_tokens }) => input_tokens);
      return {
        ...Object.fromEntries(group_by.map((dimension) => [dimension, readDimension(group[0]!, dimension)])),
        attempts: group.length,
        tokens_max: successTokens.length === 0 ? null : Math.max(...successTokens),
      };
    });
    const rows = await queryMetrics(server, ["attempts", "tokens_max"], { ...RANGE, group_by, filter });
    expect(new Set(rows), JSON.stringify([group_by, filter])).toEqual(new Set(expected));
  }
}

test("a request and its task count under the labels of the first attempt", async () => {
  const links = { request_id: "r", task_id: "t", cost_usd: 1 };
  await sendRecords(server, [createAttempt(2, { ...links, attempt: 2, labels: { feature: "retry" } })]);
  await sendRecords(server, [createAttempt(1, { ...links, attempt: 1, status: 429, labels: { feature: "search" } })]);

  expect(
    await queryMetrics(server, ["attempts", "requests", "cost_per_task"], { group_by: ["labels.feature"] }),
  ).toEqual([
    { "labels.feature": "retry", attempts: 1, requests: 0, cost_per_task: null },
    { "labels.feature": "search", attempts: 1, requests: 1, cost_per_task: 2 },
  ]);
  await expectVerified(server);
});

test("a duplicate that adds a label moves the call and its maximum to that label", async () => {
  await sendRecords(server, [
    createAttempt(1, { id: "a", input_tokens: 900, labels: { service: "api" } }),
    createAttempt(2, { id: "b", input_tokens: 5, labels: { service: "api" } }),
  ]);
  await sendRecords(server, [createAttempt(1, { id: "a", input_tokens: 900, labels: { environment: "prod" } })]);
  await buildRollups(server.services.store, Infinity);

  const query = { group_by: ["labels.environment"] };
  const expected = [
    { "labels.environment": "prod", attempts: 1, tokens_max: 900 },
    { "labels.environment": null, attempts: 1, tokens_max: 5 },
  ];
  for (const filter of [{}, { "labels.service": "api" }])
    expect(await queryMetrics(server, ["attempts", "tokens_max"], { ...query, filter })).toEqual(expected);
});

test("queues that differ only in a custom label add up, and two senders' samples of one queue do not", async () => {
  const createSample = (environment: string, depth: number) => ({
    type: "queue",
    ts: T0,
    queue: "jobs",
    depth,
    labels: { environment },
  });
  const { key } = (await server.post("/api/v1/keys", { name: "sampler", scopes: ["ingest"] })).body;
  await sendRecords(server, [createSample("prod", 7), createSample("dev", 3)]);
  await server.post("/api/v1/ingest", [createSample("prod", 6)], { key });

  for (const _ of ["base tier", "derived tiers"]) {
    expect(await queryMetrics(server, ["queue_depth"], { filter: { "labels.environment": "prod" } })).toEqual([
      { queue_depth: 7 },
    ]);
    expect(await queryMetrics(server, ["queue_depth"])).toEqual([{ queue_depth: 10 }]);
    await buildRollups(server.services.store, Infinity);
  }
});

test("sender is the key's name, and status and sender apply to attempt metrics only", async () => {
  const { key } = (await server.post("/api/v1/keys", { name: "gateway", scopes: ["ingest"] })).body;
  await server.post("/api/v1/ingest", [createAttempt(1, { status: 429 }), createAttempt(2)], { key });
  await sendRecords(server, [createAttempt(3, { status: null, error: "timeout" })]);

  expect(await queryMetrics(server, ["attempts"], { group_by: ["sender", "status"] })).toEqual([
    { sender: "admin key or login", status: null, attempts: 1 },
    { sender: "gateway", status: "200", attempts: 1 },
    { sender: "gateway", status: "429", attempts: 1 },
  ]);
  const filter = { sender: ["gateway"], status: [429] };
  expect((await server.post("/api/v1/records", { filter })).body.records).toMatchObject([{ status: 429 }]);
  const refused = await server.post("/api/v1/query", { ...RANGE, metrics: ["requests"], group_by: ["status"] });
  expect(refused.body.error.message).toMatch(/requests cannot be grouped or filtered by status/);
});

test.each([
  [{ labels: { "": "x" } }, /a name must be/],
  [{ labels: { user: { id: 1 } } }, /must be text, a number or a boolean/],
  [{ labels: { user: "x".repeat(201) } }, /at most 200 characters/],
  [{ labels: Object.fromEntries(Array.from({ length: 21 }, (_, index) => [`l${index}`, "x"])) }, /at most 20 names/],
])("rejects invalid labels: %#", async (fields, message) => {
  const { body } = await server.post("/api/v1/ingest", [createAttempt(1, fields)]);
  expect(body.errors).toEqual([{ index: 0, field: "labels", message: expect.stringMatching(message) }]);
});

test("results equal a naive computation from the base tier, from derived tiers, and past raw retention", async () => {
  const { store } = server.services;
  const records = generateRecords(600);
  await sendRecords(server, records);
  await expectNaiveResults(records);
  for (const [, filter] of QUERIES) {
    const { body } = await server.post("/api/v1/records", { ...RANGE, filter, limit: 1000 });
    expect(body.records).toHaveLength(records.filter((record) => matchesConditions(record, filter)).length);
  }

  await buildRollups(store, Infinity);
  await expectNaiveResults(records);
  await expectVerified(server);

  for (const _ of ["publish", "delete"]) await applyRetention(store, { rawDays: 2, rollupDays: 30 }, Date.now());
  await syncStore(store, Date.now());
  expect(await server.db.sql`select from records`).toHaveLength(0);
  await expectNaiveResults(records);
});

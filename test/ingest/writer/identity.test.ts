import { describe, expect, onTestFinished, test } from "vitest";
import { hashId } from "#lib/storage/encoding/keys.ts";
import { startTestServer } from "#test/support/server.ts";
import {
  createAttempt,
  deleteTraffic,
  expectVerified,
  generatePermutations,
  queryMetrics,
  sendRecords,
  setUpEmptyServer,
  T0,
} from "#test/support/traffic.ts";
import { buildSpanExport, type TestSpan } from "./spans.ts";

const server = setUpEmptyServer();

const sendWithKey = async (key: string, records: object[]) =>
  (await server.post("/api/v1/ingest", records, { key })).body;
const countAttempts = async () => (await queryMetrics(server, ["attempts"]))[0].attempts;
const lookUpRecords = async (q: string, options = {}) =>
  (await server.get(`/api/v1/records?q=${q}`, options)).body.records;

/** Sends each of `items` in its own request, in every order. */
async function expectInAnyOrder<Item>(
  items: Item[],
  send: (item: Item) => Promise<unknown>,
  expected: Record<string, number>,
) {
  for (const order of generatePermutations(items)) {
    await deleteTraffic(server);
    for (const item of [...order, order[0]!]) await send(item);
    expect(await queryMetrics(server, Object.keys(expected)), JSON.stringify(order)).toEqual([expected]);
  }
  await expectVerified(server);
}

describe("scopes", () => {
  test("an id is scoped by tenant and provider, and an absent tenant is a scope of its own", async () => {
    const scopes = [{ tenant: "acme" }, { tenant: "globex" }, {}, { tenant: "acme", provider: "azure" }];
    const records = scopes.map((scope) => createAttempt(0, { id: "7", ...scope }));
    expect(await sendRecords(server, records)).toMatchObject({ accepted: 4 });
    expect(await sendRecords(server, records)).toMatchObject({ duplicates: 4 });
  });

  test("a tenant-scoped key neither changes nor reads another tenant's call", async () => {
    const key = await server.createKey(["ingest", "read"], ["acme"]);
    const call = { provider_request_id: "req_1" };
    await sendRecords(server, [createAttempt(1, { ...call, tenant: "globex", route: "/secret" })]);
    await sendRecords(server, [createAttempt(1, { provider_request_id: "req_2", route: "/secret" })]);
    const response = await sendWithKey(key, [
      createAttempt(0, call),
      createAttempt(0, { provider_request_id: "req_2" }),
    ]);
    expect(response).toMatchObject({ accepted: 2, duplicates: 0 });
    expect(await lookUpRecords("req_1", { key })).toMatchObject([{ tenant: "acme", route: null }]);
    expect(
      await sendRecords(server, [createAttempt(2, { provider_request_id: "req_2", tenant: "acme" })]),
    ).toMatchObject({ duplicates: 1 });
    expect(await queryMetrics(server, ["attempts"], { group_by: ["tenant"] })).toEqual([
      { tenant: "acme", attempts: 2 },
      { tenant: "globex", attempts: 1 },
    ]);
  });

  test("a body's positions are scoped by the sending key", async () => {
    const keys = await Promise.all(
      [["acme"], ["globex"], undefined, undefined].map((tenants) => server.createKey(["ingest"], tenants)),
    );
    for (const key of [...keys, ...keys]) await sendWithKey(key, [createAttempt(0)]);
    expect(await countAttempts()).toBe(4);
  });

  test("a fallback may restart at attempt 1", async () => {
    const link = { request_id: "r", attempt: 1 };
    await sendRecords(server, [
      createAttempt(0, { ...link, status: 429 }),
      createAttempt(1, { ...link, provider: "azure" }),
    ]);
    expect(await queryMetrics(server, ["attempts", "requests", "fallback_success_rate"])).toEqual([
      { attempts: 2, requests: 1, fallback_success_rate: 1 },
    ]);
  });
});

describe("several keys", () => {
  const sendRecord = (record: object) => sendRecords(server, [record]);
  const link = { request_id: "r", attempt: 1 };

  test("records that share any key are one call", async () => {
    const records = [{ id: "a" }, { id: "a", provider_request_id: "p" }, { provider_request_id: "p", ...link }, link];
    await expectInAnyOrder(
      records.map((keys, index) => createAttempt(index, keys)),
      sendRecord,
      { attempts: 1 },
    );
  });

  test("stacked retries stay apart, and a record with only their attempt number joins the nearest", async () => {
    const records = [
      createAttempt(0, { ...link, provider_request_id: "p1", input_tokens: 1 }),
      createAttempt(10, { ...link, provider_request_id: "p2" }),
      createAttempt(9, { ...link, input_tokens: 100 }),
    ];
    await expectInAnyOrder(records, sendRecord, { attempts: 2, input_tokens: 101 });
  });

  test("look-up finds a call by each id of each of its records", async () => {
    for (const id of ["first", "second"])
      await sendRecord(createAttempt(0, { id, provider_request_id: "p", tenant: "acme" }));
    for (const q of ["first", "second", "p"]) expect(await lookUpRecords(q)).toMatchObject([{ reporters: 2 }]);
  });

  test("thousands of records with a constant id or attempt key are stored in linear time", async () => {
    const buildRecords = (getKeys: (index: number) => object) =>
      Array.from({ length: 2000 }, (_, index) => createAttempt(index, getKeys(index)));
    for (let round = 0; round < 2; round++) {
      await sendRecords(
        server,
        buildRecords((index) => ({ provider_request_id: "constant", id: `a${index}` })),
      );
      await sendRecords(
        server,
        buildRecords((index) => ({ ...link, id: `b${index}` })),
      );
    }
    expect(await countAttempts()).toBe(2001);
    await expectVerified(server);
  });
});

test("adding or removing an alias does not change a record's identity", async () => {
  const records = [{ id: "a" }, { provider_request_id: "p" }, { request_id: "r", attempt: 1 }, {}].map((keys) =>
    createAttempt(0, { provider: "Corp-Gateway", ...keys }),
  );
  await sendRecords(server, records.slice(0, 3));
  await server.post("/api/v1/aliases", { alias: "corp-gateway", provider: "azure" });
  expect(await sendRecords(server, records)).toMatchObject({ duplicates: 3 });
  expect(await sendRecords(server, [createAttempt(1, { provider: "azure", provider_request_id: "p" })])).toMatchObject({
    duplicates: 1,
  });
  await server.delete("/api/v1/aliases?alias=corp-gateway");
  expect(await sendRecords(server, records)).toMatchObject({ duplicates: 4 });
  expect(await countAttempts()).toBe(4);
});

test("a record stored under the keys of 0.2.0 counts once when it is resent", async () => {
  const upgraded = await startTestServer();
  onTestFinished(upgraded.close);
  await upgraded.db.sql`insert into legacy_keys values (${T0})`;
  const records = [{ id: "a" }, { id: "b", provider_request_id: "p" }].map((keys) =>
    createAttempt(0, { tenant: "acme", ...keys }),
  );
  await sendRecords(upgraded, records);
  const legacyKeys: Record<string, number> = { a: hashId("a", null), b: hashId("p", "openai") };
  // Citus does not allow an update of `key`.
  const stored = await upgraded.db.sql`select to_jsonb(records) as row from records`;
  await upgraded.db.sql`delete from records`;
  const legacyRows = stored.map(({ row }) => ({ ...row, second_key: null, key: legacyKeys[row.id] }));
  await upgraded.db.sql`
    insert into records select * from json_populate_recordset(null::records, ${JSON.stringify(legacyRows)}::text::json)`;
  expect(await sendRecords(upgraded, records)).toMatchObject({ accepted: 0, duplicates: 2 });
});

describe("spans", () => {
  const sendSpan = async (span: TestSpan) =>
    expect((await server.post("/v1/traces", buildSpanExport([span]))).body).toEqual({});
  const usage = { input: 1234, output: 87 };

  test("nested spans count once, with the innermost usage, beside a retry and a guardrail", async () => {
    const spans = [
      { id: 1, start: 0, end: 900, scope: "outer", input: 200, output: 87 },
      { id: 2, parent: 1, start: 1, end: 100, scope: "inner", status: 429 },
      { id: 3, parent: 1, start: 300, end: 800, scope: "inner", ...usage },
      { id: 4, parent: 1, start: 810, end: 890, scope: "inner", model: "guard", input: 10, output: 1 },
    ];
    await expectInAnyOrder(spans, sendSpan, { attempts: 3, throttled: 1, input_tokens: 1244 });
  });

  test("two parallel calls that two instrumentations each report are two calls", async () => {
    const spans = [0, 1].flatMap((call) => [
      { id: 1 + call, parent: 9, start: call, end: 900, scope: "langchain", model: "gpt-4o", ...usage },
      { id: 3 + call, parent: 9, start: 6 + call, end: 894, scope: "openai", model: "gpt-4o-2024-08-06", ...usage },
    ]);
    await expectInAnyOrder(spans, sendSpan, { attempts: 2, input_tokens: 2468 });
  });

  test("consecutive equal calls through two libraries are two calls", async () => {
    const spans = [
      { id: 1, parent: 9, start: 0, end: 500, scope: "langchain", ...usage },
      { id: 2, parent: 9, start: 500, end: 1000, scope: "openai", ...usage },
    ];
    await expectInAnyOrder(spans, sendSpan, { attempts: 2 });
  });
});

// Citus drops the SQLSTATE of a worker's error in a COPY, so there it cannot be told from an outage.
test.skipIf(process.env.TEST_CITUS_WORKERS)(
  "a record that the database refuses is rejected, and the others of its body are stored",
  async () => {
    const { sql } = server.db;
    await sql`alter table records add constraint no_poison check (id <> 'poison')`;
    onTestFinished(async () => void (await sql`alter table records drop constraint no_poison`));
    const records = [{}, { model: null }, {}, { id: "poison" }, {}].map((fields, index) =>
      createAttempt(index, fields),
    );
    const { status, body } = await server.post("/api/v1/ingest", records);
    expect([status, body]).toMatchObject([200, { accepted: 3, rejected: 2, errors: [{ index: 1 }, { index: 3 }] }]);
    expect((await server.post("/api/v1/ingest", records[3])).status).toBe(400);
    await expectVerified(server);
  },
);

import { EventEmitter } from "node:events";
import type { ServerResponse } from "node:http";
import { WritableStream } from "node:stream/web";
import { parse } from "csv-parse/sync";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { METRIC_NAMES } from "#lib/query/metrics/catalogue.ts";
import { runQuery } from "#lib/query/metrics/query.ts";
import { querySchema } from "#lib/query/metrics/query-schema.ts";
import { formatIsoTime, HOUR } from "#lib/util/time.ts";
import { ReadPool, type ReadPoolLimits } from "#server/reads/pool.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";
import { createAttempt, sendRecords, T0 } from "#test/support/traffic.ts";

const TENANT_COUNT = 500;
const createQuery = (metrics: readonly string[], hours: number) => ({
  metrics,
  from: formatIsoTime(T0 - (hours - 1) * HOUR),
  to: formatIsoTime(T0 + HOUR),
  step: "1m",
  group_by: ["tenant"],
});
/** 300,000 cells, which is too many for the event loop. */
const LARGE_QUERY = createQuery(["attempts", "input_tokens", "cost_usd"], 2);

let server: TestServer;
beforeAll(async () => {
  server = await startTestServer();
  const createRecord = (_, index) => createAttempt(index, { tenant: `=tenant ${index}`, input_tokens: index });
  await sendRecords(server, Array.from({ length: TENANT_COUNT }, createRecord));
});
afterAll(() => server.close());

function createPool(limits: ReadPoolLimits) {
  const pool = new ReadPool(server.services.store, { databaseUrl: server.db.url, logLevel: "silent" }, limits);
  onTestFinished(() => pool.close());
  return pool;
}

/** Starts an export whose receiver takes one chunk and then stalls. */
function startStalledExport(pool: ReadPool) {
  const response = new EventEmitter() as ServerResponse;
  const started = Promise.withResolvers<void>();
  const sink = new WritableStream<string>({ write: () => new Promise(() => started.resolve()) });
  const now = Date.now();
  const query = querySchema.parse(LARGE_QUERY);
  const finished = pool
    .runInWorker({ response, now }, "writeQueryResponse", query, "csv", now, sink)
    .catch((error) => error);
  return { response, started: started.promise, finished };
}

test("streams a large response from a worker, equal to the one computed in process", async () => {
  const { status, headers, body } = await server.post("/api/v1/query", LARGE_QUERY);
  expect([status, headers.get("transfer-encoding")]).toEqual([200, "chunked"]);
  const expected = await runQuery(server.services.store, querySchema.parse(LARGE_QUERY), Date.now());
  expect(body.rows).toHaveLength(TENANT_COUNT * 120);
  expect(JSON.stringify(body.rows)).toBe(JSON.stringify(expected.rows));
  expect(body).toMatchObject({ from: expected.from, to: expected.to, groups: TENANT_COUNT, bounds: {} });
});

test("streams a large CSV with one header, and escapes formulas in every chunk", async () => {
  const rows = parse((await server.post("/api/v1/query/csv", LARGE_QUERY)).body, { columns: true, bom: true }) as any[];
  expect(rows).toHaveLength(TENANT_COUNT * 120);
  expect(rows.filter(({ tenant }) => !tenant.startsWith("'=tenant"))).toEqual([]);
  expect(rows.reduce((total, row) => total + Number(row.attempts), 0)).toBe(TENANT_COUNT);
});

test("a worker keeps a tenant-scoped caller to its tenants, and sees a setting saved a moment ago", async () => {
  const key = await server.createKey(["read"], ["=tenant 7"]);
  const query = { ...createQuery(["attempts", "rpm_headroom"], 24 * 40), group_by: ["tenant", "pool"] };
  await server.post("/api/v1/limits", { pool: "openai/default/gpt-4o", rpm: 120 });
  const { body, headers } = await server.post("/api/v1/query", query, { key });
  expect(headers.get("transfer-encoding")).toBe("chunked");
  expect(new Set(body.rows.map((row) => row.tenant))).toEqual(new Set(["=tenant 7"]));
  expect(body.rows.filter((row) => row.attempts > 0)).toMatchObject([{ attempts: 1, rpm_headroom: 0.5 }]);
});

test.each(["/api/v1/query", "/api/v1/query/csv"])("%s refuses too many cells, and names the factors", async (path) => {
  const { status, body } = await server.post(path, createQuery(METRIC_NAMES, 16));
  expect(status).toBe(400);
  expect(body.error.message).toMatch(/^500 groups × 960 steps × \d+ columns are more than 5,000,000 cells/);
});

test("a limit brings a query within the cell limit", async () => {
  const { status, body } = await server.post("/api/v1/query", { ...createQuery(METRIC_NAMES, 16), limit: 1 });
  expect([status, body.rows.length, body.groups]).toEqual([200, 960, TENANT_COUNT]);
});

test("cancels a read whose caller has left, and frees its worker for a queued one", async () => {
  const pool = createPool({});
  const [first, second] = [startStalledExport(pool), startStalledExport(pool)];
  await Promise.all([first.started, second.started]);
  const queued = startStalledExport(pool);
  expect((await server.get("/healthz")).status).toBe(200);
  first.response.emit("close");
  expect(await first.finished).toMatchObject({ code: "cancelled" });
  await queued.started;
});

test("ends a read at its timeout", async () => {
  expect(await startStalledExport(createPool({ timeoutMs: 300 })).finished).toMatchObject({
    status: 504,
    code: "timeout",
  });
});

test("a read that exhausts its worker's heap fails alone", async () => {
  expect(await startStalledExport(createPool({ heapMb: 8 })).finished).toMatchObject({
    status: 400,
    message: expect.stringContaining("more than 8 MB of memory"),
  });
  expect((await server.get("/healthz")).status).toBe(200);
});

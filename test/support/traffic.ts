import { afterAll, beforeAll, beforeEach, expect } from "vitest";
import { verifyRollups } from "#lib/storage/maintenance/verify.ts";
import { floorTo, formatIsoTime, HOUR, MINUTE } from "#lib/util/time.ts";
import { startTestServer, type TestServer, type TestServerOptions } from "./server.ts";

/** A whole hour that is safely in the past. */
export const T0 = floorTo(Date.now(), HOUR) - 3 * HOUR;

/** A successful native record, `seconds` after T0. */
export const createAttempt = (seconds: number, fields: object = {}) => ({
  ts: T0 + Math.round(seconds * 1000),
  provider: "openai",
  model: "gpt-4o",
  status: 200,
  ...fields,
});

/** Sends records that must all be valid. */
export async function sendRecords(server: TestServer, records: object[]) {
  const { status, body } = await server.post("/api/v1/ingest", records);
  expect({ status, errors: body.errors }).toEqual({ status: 200, errors: [] });
  return body;
}

/** The rows of a query, by default over the hour from T0. */
export async function queryMetrics(server: TestServer, metrics: string[], overrides: object = {}) {
  const { body } = await server.post("/api/v1/query", {
    metrics,
    from: formatIsoTime(T0),
    to: formatIsoTime(T0 + 60 * MINUTE),
    ...overrides,
  });
  expect(body.error).toBeUndefined();
  return body.rows;
}

export async function deleteTraffic(server: TestServer) {
  await server.db
    .sql`delete from records; delete from rollups; delete from stale_buckets; delete from task_days; delete from record_links; delete from imports`.simple();
}

export async function expectVerified(server: TestServer) {
  expect((await verifyRollups(server.services.store)).differences).toEqual([]);
}

/** Asserts equality up to floating-point error, or within 2% for a percentile. */
export function expectMetric(name: string, actual: unknown, expected: number | null, description = "") {
  const tolerance = Math.abs(expected ?? 0) * (/_p\d\d/.test(name) ? 0.02 : 1e-9) + 1e-12;
  const isClose = typeof actual === "number" && expected !== null && Math.abs(actual - expected) <= tolerance;
  if (!isClose) expect(actual, `${name} ${description}`).toBe(expected);
}

/** One server for a file's tests, emptied before each. */
export function setUpEmptyServer(options?: TestServerOptions): TestServer {
  const server = {} as TestServer;
  beforeAll(async () => {
    Object.assign(server, await startTestServer(options));
  });
  beforeEach(() => deleteTraffic(server));
  afterAll(() => server.close());
  return server;
}

export function* generatePermutations<Item>(items: Item[]): Generator<Item[]> {
  if (items.length === 0) yield [];
  for (const item of items)
    for (const rest of generatePermutations(items.filter((other) => other !== item))) yield [item, ...rest];
}

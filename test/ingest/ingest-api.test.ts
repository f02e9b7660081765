import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { RequestBodyReader } from "#ingest/http/body.ts";
import { UnavailableError } from "#lib/util/errors.ts";
import { sendError } from "#server/http.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";
import { queryTotals, RECENT_TIME } from "./support.ts";

let app: TestServer;
beforeAll(async () => {
  app = await startTestServer();
});
afterAll(() => app.close());

const postRecords = (body: unknown, options = {}) => app.post("/api/v1/ingest", body, options);
const createRecord = (tenant: string, overrides = {}) => ({
  provider: "openai",
  model: "gpt-4o",
  status: 200,
  tenant,
  ...overrides,
});
const toNdjson = (records: unknown[]) => records.map((record) => JSON.stringify(record)).join("\n");
const countAttempts = async (tenant: string) => (await queryTotals(app, ["attempts"], { tenant: [tenant] })).attempts;

test("accepts an object, an array and NDJSON, gzipped or not, with any content type", async () => {
  const two = [createRecord("shapes"), createRecord("shapes")];
  expect((await postRecords(two[0])).body).toEqual({ accepted: 1, duplicates: 0, rejected: 0, errors: [] });
  await postRecords(two);
  await postRecords(`\uFEFF${toNdjson(two)}\r\n\r\n`, {
    headers: { "content-type": "application/x-www-form-urlencoded" },
  });
  await postRecords(gzipSync(toNdjson(two)), { headers: { "content-encoding": "gzip" } });
  await postRecords(gzipSync(JSON.stringify(two)));
  expect(await countAttempts("shapes")).toBe(9);
});

test("lists invalid records by index and accepts the others", async () => {
  const { status, body } = await postRecords(
    `${toNdjson([createRecord("mixed"), createRecord("mixed", { model: null })])}\n{"cut\n${toNdjson([createRecord("mixed")])}`,
  );
  expect(status).toBe(200);
  expect(body).toMatchObject({
    accepted: 2,
    rejected: 2,
    errors: [
      { index: 1, field: "model", message: "model is required" },
      { index: 2, field: null },
    ],
  });
});

test("a body with nothing usable is a 400 with the same fields, and 100 errors at most", async () => {
  const { status, body } = await postRecords(Array(150).fill({}));
  expect([status, body.accepted, body.rejected, body.errors.length]).toEqual([400, 0, 150, 100]);
  expect(body.error.message).toMatch(/provider is required/);
  for (const empty of ["", "[]", "\n"]) expect((await postRecords(empty)).status).toBe(400);
});

test("a resent batch counts once, gzipped or not; two equal lines in it count twice", async () => {
  const body = toNdjson([
    createRecord("resent", { ts: RECENT_TIME }),
    createRecord("resent", { ts: RECENT_TIME, id: "-" }),
  ]);
  expect((await postRecords(body)).body).toMatchObject({ accepted: 2, duplicates: 0 });
  expect((await postRecords(gzipSync(body))).body).toMatchObject({ accepted: 0, duplicates: 2 });
  expect(await countAttempts("resent")).toBe(2);
});

test("writes a large body in slices, and retries a full sink once a slice is committed", async () => {
  const write = app.services.sink.write.bind(app.services.sink);
  const spy = vi.spyOn(app.services.sink, "write");
  spy.mockImplementationOnce(write).mockRejectedValueOnce(new UnavailableError("Full"));
  expect((await postRecords(Array(5001).fill(createRecord("large")))).body.accepted).toBe(5001);
  spy.mockRejectedValueOnce(new UnavailableError("Full"));
  const { status, headers } = await postRecords(createRecord("large"));
  spy.mockRestore();
  expect([status, headers.get("retry-after"), await countAttempts("large")]).toEqual([503, "1", 5001]);
});

test("a tenant-scoped key writes only its tenant", async () => {
  const key = await app.createKey(["ingest"], ["mine"]);
  const { body } = await postRecords([createRecord("mine"), createRecord(""), createRecord("theirs")], { key });
  expect(body).toMatchObject({ accepted: 2, errors: [{ index: 2, field: "tenant" }] });
  expect([await countAttempts("mine"), await countAttempts("theirs")]).toEqual([2, 0]);
});

test("rejects oversized and malformed bodies with the cause", async () => {
  const getErrorSummary = async (body: unknown, options = {}) => {
    const response = await postRecords(body, options);
    return `${response.status} ${response.body.error.message}`;
  };
  const huge = Buffer.alloc(64 * 2 ** 20 + 1, " ");
  expect(await getErrorSummary(huge)).toMatch(/^413 .*64 MiB/);
  expect(await getErrorSummary(gzipSync(huge, { level: 1 }))).toMatch(/^413 .*64 MiB/);
  expect(await getErrorSummary(gzipSync(toNdjson([createRecord("x")])).subarray(0, 30))).toMatch(/^400 .*gzip/);
  expect(await getErrorSummary("x", { headers: { "content-encoding": "snappy" } })).toMatch(/^415 .*gzip/);
  expect(await getErrorSummary("[".repeat(1_000_000))).toMatch(/^400 .*nested/);
  expect(await getErrorSummary(Buffer.from(`\uFEFF${toNdjson([createRecord("x")])}`, "utf16le"))).toMatch(
    /^400 .*UTF-8/,
  );
  expect(await getErrorSummary(createRecord("a\0"))).toMatch(/^400 .*NUL/);
  expect(await getErrorSummary('{"provider":"a","model":"b","status":200,"latency_ms":1e999}')).toMatch(
    /^400 .*latency_ms/,
  );
  expect((await postRecords(createRecord("after", { error: "a\0\ud800b" }))).status).toBe(200);
});

describe("the memory budget for request bodies", () => {
  const bodyReader = new RequestBodyReader({ totalBytes: 200_000, stallMs: 150 });
  const server = createServer((incoming, response) => {
    bodyReader.readBody(incoming, async () => void response.end()).catch((error) => sendError(response, error));
  });
  beforeAll(() => once(server.listen(0, "127.0.0.1"), "listening"));
  afterAll(() => void server.close().closeAllConnections());

  function startUpload(declared: number, sent: number): Promise<number> {
    const { port } = server.address() as AddressInfo;
    const outgoing = request({ host: "127.0.0.1", port, method: "POST", headers: { "content-length": declared } });
    outgoing.on("error", () => {}).write(Buffer.alloc(sent, " "));
    return once(outgoing, "response").then(([response]) => response.statusCode);
  }

  test("returns 503 before reading when full, and releases a stalled upload's bytes", async () => {
    const stalled = startUpload(120_000, 100_000);
    await vi.waitFor(() => expect(bodyReader.reservedBytes).toBeGreaterThan(100_000), { interval: 5 });
    expect(await startUpload(120_000, 1)).toBe(503);
    expect(await stalled).toBe(408);
    expect(await startUpload(120_000, 120_000)).toBe(200);
    expect(bodyReader.reservedBytes).toBe(0);
  });
});

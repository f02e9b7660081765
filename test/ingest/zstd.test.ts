import { readFileSync } from "node:fs";
import { zstdCompressSync } from "node:zlib";
import { expect, test } from "vitest";
import { createAttempt, setUpEmptyServer } from "#test/support/traffic.ts";

const server = setUpEmptyServer();
const postBody = (body: Buffer, path = "/api/v1/ingest") =>
  server.post(path, body, { headers: { "content-encoding": "zstd" } });
const compressRecords = (first: number) =>
  zstdCompressSync(
    Array.from({ length: 100 }, (_, index) => `${JSON.stringify(createAttempt(first + index))}\n`).join(""),
  );

test("accepts a zstd body, with one frame or several", async () => {
  expect((await postBody(compressRecords(0))).body).toMatchObject({ accepted: 100 });
  expect((await postBody(Buffer.concat([compressRecords(100), compressRecords(200)]))).body).toMatchObject({
    accepted: 200,
  });
});

test("accepts OTLP compressed with zstd", async () => {
  const spans = readFileSync(new URL("../fixtures/senders/otlp-openlit.json", import.meta.url), "utf8");
  const recentSpans = spans.replace(/"\d{10}(\d{9})"/g, `"${Math.floor(Date.now() / 1000) - 60}$1"`);
  expect(await postBody(zstdCompressSync(recentSpans), "/v1/traces")).toMatchObject({ status: 200, body: {} });
  expect((await server.db.sql`select from records`).length).toBeGreaterThan(0);
});

test("rejects a truncated or oversized zstd body, and stores nothing", async () => {
  const truncated = await postBody(Buffer.concat([compressRecords(0), compressRecords(100).subarray(0, -20)]));
  expect([truncated.status, truncated.body.error.message]).toEqual([400, "The zstd data is damaged or cut off"]);
  expect((await postBody(zstdCompressSync(Buffer.alloc(65 << 20, " ")))).status).toBe(413);
  expect(await server.db.sql`select from records`).toHaveLength(0);
});

import { Agent, request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { formatIsoTime, HOUR, SECOND } from "#lib/util/time.ts";
import { ADMIN_KEY } from "#test/support/api.ts";
import { createEmptyDatabase } from "#test/support/database.ts";
import {
  BASE_RECORD,
  FAULT_TEST_TIMEOUT_MS,
  getEvaluationCount,
  getIngestStatus,
  POLL_OPTIONS,
  scrapeMetric,
  startServerProcess,
  watchThrottling,
} from "./support.ts";

const FLOOD_MS = Number(process.env.FLOOD_SECONDS ?? 6) * SECOND;
const BATCH_SIZE = 2000;
const MEMORY_BOUND = 2 ** 30;

test("ten times the load gets 503 for the excess, in bounded memory, and an alert still goes out", {
  timeout: FAULT_TEST_TIMEOUT_MS + FLOOD_MS,
}, async () => {
  const db = await createEmptyDatabase();
  onTestFinished(db.close);
  const server = await startServerProcess({ DATABASE_URL: db.url });
  const getNotifications = await watchThrottling(server, "hurt");

  // Records without a key are deduplicated by request body, so one new line makes the whole batch new.
  const ts = Date.now();
  const formatLine = (fields: object) =>
    `${JSON.stringify({ ...BASE_RECORD, ts, input_tokens: 900, latency_ms: 800, ...fields })}\n`;
  const lines = Buffer.from(
    Array.from({ length: BATCH_SIZE - 1 }, (_, index) => formatLine({ tenant: `t${index % 50}` })).join(""),
  );
  const agent = new Agent({ keepAlive: true });
  onTestFinished(() => agent.destroy());
  const statusCounts = new Map<number | string | undefined, number>();
  let sent = 0;
  function postBatch() {
    const first = formatLine({ id: `batch-${sent++}` });
    const headers = { authorization: `Bearer ${ADMIN_KEY}`, "content-length": first.length + lines.length };
    return new Promise<number | string | undefined>((resolve) => {
      const upload = request(`${server.url}/api/v1/ingest`, { method: "POST", agent, headers }, (response) =>
        resolve(response.resume().statusCode),
      );
      upload.on("error", (error) => resolve(error.message)).write(first);
      upload.end(lines);
    }).then((status) => statusCounts.set(status, (statusCounts.get(status) ?? 0) + 1));
  }

  const measureBatchMs = async (batches: number) => {
    const start = performance.now();
    await Promise.all(Array.from({ length: batches }, postBatch));
    return (performance.now() - start) / batches;
  };
  await measureBatchMs(5);
  const msPerBatch = await measureBatchMs(15);

  const [start, sentBefore, cyclesBefore] = [performance.now(), sent, await getEvaluationCount(server)];
  const pending: Promise<unknown>[] = [];
  let flooding = true;
  const flood = (async () => {
    for (; flooding; await sleep(10)) {
      while (sent - sentBefore < (10 * (performance.now() - start)) / msPerBatch) pending.push(postBatch());
    }
  })();
  onTestFinished(() => {
    flooding = false;
  });

  let memory = 0;
  await expect.poll(() => statusCounts.get(503), POLL_OPTIONS).toBeGreaterThan(0);
  const throttledRecord = { ...BASE_RECORD, id: "hurt", ts, tenant: "hurt", status: 429 };
  await expect.poll(async () => (await server.post("/api/v1/ingest", throttledRecord)).status, POLL_OPTIONS).toBe(200);
  const storedAt = performance.now();
  await expect.poll(getNotifications, POLL_OPTIONS).toEqual(["firing"]);
  const alertMs = performance.now() - storedAt;
  do {
    memory = Math.max(memory, await scrapeMetric(server, "process_resident_memory_bytes"));
    await sleep(SECOND);
  } while (performance.now() - start < FLOOD_MS);
  const cycles = (await getEvaluationCount(server)) - cyclesBefore;
  const seconds = (performance.now() - start) / SECOND;
  flooding = false;
  await flood;
  await Promise.all(pending);
  if (process.env.FLOOD_SECONDS) console.log({ msPerBatch, seconds, cycles, alertMs, memory, statusCounts });

  expect([...statusCounts.keys()].sort()).toEqual([200, 503]);
  expect(memory).toBeGreaterThan(0);
  expect(memory).toBeLessThan(MEMORY_BOUND);
  const range = { from: formatIsoTime(ts - HOUR), to: formatIsoTime(ts + HOUR) };
  const { body } = await server.post("/api/v1/query", { metrics: ["attempts"], ...range });
  expect(body.rows).toEqual([{ attempts: statusCounts.get(200)! * BATCH_SIZE + 1 }]);
  expect(await getIngestStatus(server)).toBe(200);
});

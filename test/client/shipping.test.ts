import { spawn } from "node:child_process";
import { once } from "node:events";
import { beforeAll, expect, test, vi } from "vitest";
import { createLoadline } from "#client/index.ts";
import { findFreePort } from "#db/cluster/free-port.ts";
import { PACKAGE_ROOT } from "#lib/util/package-root.ts";
import { buildClientIfStale } from "#scripts/build-client.ts";
import {
  CHAT,
  createArray,
  createOpenAiClient,
  createTestClient,
  sendCompletion,
  sendJson,
  startCollector,
  startMockServer,
} from "./support.ts";

beforeAll(buildClientIfStale);

const SAMPLE = { queue: "jobs", depth: 1 };
const createIngestResult = (accepted: number, rejected = 0, errors: object[] = []) => ({ accepted, rejected, errors });

test("ships records in batches without a flush", async () => {
  const { loadline, sink } = await createTestClient();
  createArray(1200, () => loadline.queue(SAMPLE));
  await vi.waitFor(() => expect(loadline.status().shipping).toMatchObject({ sent: 1200, buffered: 0 }), 10_000);
  expect(sink.received.map(({ body }) => JSON.parse(body).length)).toEqual([500, 500, 200]);
});

test.each([
  [503, "answered 503;"],
  [401, "check LOADLINE_KEY"],
  [404, "check LOADLINE_URL"],
  [200, "check LOADLINE_URL"],
])("keeps and retries a batch after a %i that is not an ingest result", async (status, warning) => {
  const sink = await startMockServer((response, _, index) =>
    index === 0 ? response.writeHead(status).end("<html>") : sendJson(response, 200, createIngestResult(1)),
  );
  const onError = vi.fn();
  const { loadline } = await createTestClient({ url: sink.url, onError });
  loadline.queue(SAMPLE);
  expect(await loadline.flush()).toBe(false);
  await vi.waitFor(() => expect(loadline.status().shipping).toMatchObject({ sent: 1, dropped: 0 }), 10_000);
  expect(sink.received[1].body).toBe(sink.received[0].body);
  expect(onError.mock.calls).toEqual([[expect.stringContaining(warning)]]);
});

test("rejected records are counted, explained and not sent again", async () => {
  const sink = await startMockServer((response) =>
    sendJson(response, 400, createIngestResult(0, 1, [{ field: "depth", message: "bad" }])),
  );
  const onError = vi.fn();
  const { loadline } = await createTestClient({ url: sink.url, onError });
  loadline.queue({ ...SAMPLE, depth: -1 });
  await loadline.flush();
  expect(loadline.status().shipping).toEqual({ sent: 0, buffered: 0, dropped: 0, rejected: 1 });
  expect(onError).toHaveBeenCalledWith(expect.stringContaining("depth: bad"));
});

test("while Loadline hangs, calls go on, the buffer is bounded, and what is dropped is counted", async () => {
  const [provider, hung] = [
    await startMockServer((response) => sendCompletion(response)),
    await startMockServer(() => {}),
  ];
  const onError = () => {
    throw new Error("A faulty handler");
  };
  const { loadline, fetch } = await createTestClient({ url: hung.url, max_buffered: 5, onError });
  for (const _ of createArray(8, Number))
    await createOpenAiClient(provider.url, { fetch }).chat.completions.create(CHAT);
  expect(loadline.status().shipping).toMatchObject({ buffered: 5, dropped: 3 });
  expect(await loadline.close(50)).toBe(false);
  expect(loadline.status().shipping).toMatchObject({ buffered: 0, dropped: 8 });
});

test("throws on creation for a URL with no scheme", () => {
  expect(() => createLoadline({ url: "localhost:4290" })).toThrow("LOADLINE_URL");
});

/** Runs an application that records one sample and then executes `exitScript`. */
async function runApplication(url: string, exitScript: string) {
  const script = `import { createLoadline } from "loadline/client";
    createLoadline({ onError() {} }).queue(${JSON.stringify(SAMPLE)});
    ${exitScript}`;
  const env = { ...process.env, LOADLINE_URL: url };
  const child = spawn(process.execPath, ["--input-type=module", "-e", script], {
    cwd: PACKAGE_ROOT,
    env,
    stdio: "ignore",
  });
  const [code, signal] = await once(child, "close");
  return code ?? signal;
}

const KILLED = 'const alive = setInterval(() => {}, 1000); process.kill(process.pid, "SIGTERM");';

test.each([
  ["runs out of work", "", 0],
  ["calls process.exit", "process.exit(3)", 3],
  ["throws", "throw new Error()", 1],
  ["is killed", KILLED, "SIGTERM"],
  ["handles the signal itself", `process.on("SIGTERM", () => clearInterval(alive)); ${KILLED}`, 0],
])("an application that %s ships its records, and ends as it would have", async (_, exitScript, outcome) => {
  const sink = await startCollector();
  expect(await runApplication(sink.url, exitScript)).toBe(outcome);
  expect(sink.getRecords()[0]).toMatchObject(SAMPLE);
});

test("an application still ends when Loadline is down or hangs", async () => {
  const urls = [`http://127.0.0.1:${await findFreePort()}`, (await startMockServer(() => {})).url];
  expect(await Promise.all(urls.map((url) => runApplication(url, "")))).toEqual([0, 0]);
});

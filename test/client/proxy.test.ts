import { request } from "node:http";
import { gzipSync } from "node:zlib";
import { generateText } from "ai";
import { expect, onTestFinished, test, vi } from "vitest";
import { findFreePort } from "#db/cluster/free-port.ts";
import { runLoadline, spawnLoadline } from "#test/support/process.ts";
import {
  CHAT,
  COMPLETION,
  createAiModel,
  createOpenAiClient,
  PROVIDER_KEY,
  sendCompletion,
  sendJson,
  sendRateLimit,
  startCollector,
  startMockServer,
  startTestProxy,
  writePolicyFile,
} from "./support.ts";

const postChat = (url: string, headers = {}, body = JSON.stringify(CHAT)) =>
  fetch(url, { method: "POST", headers, body });

/** Unlike `fetch`, sends the path and headers exactly as written. */
const sendRawRequest = (url: string, path: string, headers = {}, method = "GET") =>
  new Promise<number | undefined>((resolve, reject) => {
    const sent = request(url, { path, method, headers }, (response) => resolve(response.resume().statusCode));
    sent.on("error", reject).flushHeaders();
    onTestFinished(() => void sent.destroy());
  });

test("forwards the call unchanged, without label headers, to the selected upstream only", async () => {
  const [first, second] = [
    await startMockServer((response) => sendCompletion(response, { "set-cookie": ["a=1", "b=2"] })),
    await startMockServer((response) => sendCompletion(response)),
  ];
  const { url, collectRecords, sink } = await startTestProxy([`openai=${first.url}/base/`, `anthropic=${second.url}`]);
  const body = '{"model": "gpt-4o", "seed": 9223372036854775807, "stream": true}';
  const headers = {
    authorization: `Bearer ${PROVIDER_KEY}`,
    "x-loadline-tenant": Buffer.from("Müller 株式会社").toString("latin1"),
    "x-loadline-request-id": "r1",
    "x-loadline-task-id": "t1",
    "X-Loadline-Label-Cost-Center": "research",
  };
  const response = await postChat(`${url}/openai/v1/chat/completions?a=1`, headers, body);
  expect([await response.json(), response.headers.getSetCookie()]).toEqual([COMPLETION, ["a=1", "b=2"]]);
  expect(first.received).toMatchObject([
    { url: "/base/v1/chat/completions?a=1", headers: { authorization: headers.authorization } },
  ]);
  expect(first.received[0].body).toContain(body.slice(0, -1));
  expect(JSON.stringify(first.received)).not.toContain("x-loadline");
  expect(second.received).toEqual([]);
  const via = `${new URL(url).host}/openai`;
  expect(await collectRecords()).toMatchObject([
    { tenant: "Müller 株式会社", request_id: "r1", task_id: "t1", via, labels: { "cost-center": "research" } },
  ]);
  expect(JSON.stringify(sink.received)).not.toContain(PROVIDER_KEY);
});

test("passes other calls on unrecorded, and leaves redirects to the caller", async () => {
  const otherServer = await startMockServer((response) => sendCompletion(response));
  const provider = await startMockServer((response, { url, body }) =>
    url === "/v1/files" ? response.end(body) : response.writeHead(307, { location: otherServer.url }).end(),
  );
  const { url, collectRecords } = await startTestProxy([`openai=${provider.url}`]);
  expect(await (await postChat(`${url}/openai/v1/files`, {}, "content")).text()).toBe("content");
  expect(await sendRawRequest(url, "/openai/v1/models")).toBe(307);
  expect([otherServer.received, await collectRecords()]).toEqual([[], []]);
});

test("rejects paths outside its upstreams, and bodies over the limit", async () => {
  const [provider, otherServer] = [
    await startMockServer((response) => sendCompletion(response)),
    await startMockServer((response) => sendCompletion(response)),
  ];
  const { url } = await startTestProxy([`openai=${provider.url}/base`]);
  for (const path of [
    "/other/v1",
    "/openai/../admin",
    "/openai/%2e%2e/admin",
    `${otherServer.url}/openai`,
    "/constructor",
  ]) {
    expect(await sendRawRequest(url, path)).toBe(404);
  }
  expect(await sendRawRequest(url, "/openai/v1/chat/completions", { "content-length": String(65 << 20) }, "POST")).toBe(
    413,
  );
  expect([provider.received, otherServer.received]).toEqual([[], []]);
});

test("decompresses a response, and returns 502 for an unreachable upstream", async () => {
  const provider = await startMockServer((response) =>
    response
      .writeHead(200, { "content-type": "application/json", "content-encoding": "gzip" })
      .end(gzipSync(JSON.stringify(COMPLETION))),
  );
  const { url, collectRecords } = await startTestProxy([
    `openai=${provider.url}`,
    `down=http://127.0.0.1:${await findFreePort()}`,
  ]);
  expect(await (await postChat(`${url}/openai/v1/chat/completions`)).json()).toEqual(COMPLETION);
  expect((await postChat(`${url}/down/v1/chat/completions`)).status).toBe(502);
  expect(await collectRecords()).toMatchObject([
    { input_tokens: 11 },
    { provider: "down", error: expect.stringContaining("ECONNREFUSED") },
  ]);
});

test("links LiteLLM's retries, which are not numbered, but not an unknown caller's equal calls", async () => {
  const provider = await startMockServer((response, _, index) =>
    index % 3 < 2 ? sendRateLimit(response) : sendCompletion(response),
  );
  const { url, collectRecords } = await startTestProxy([`openai=${provider.url}`]);
  for (const agent of ["litellm/1.82.6", "curl/8"]) {
    for (const _ of [1, 2, 3]) await postChat(`${url}/openai/v1/chat/completions`, { "user-agent": agent });
  }
  const sent = await collectRecords();
  expect(sent.map((record) => record.attempt)).toEqual([1, 2, 3, 1, 1, 1]);
  expect(new Set(sent.map((record) => record.request_id)).size).toBe(4);
  expect(sent[0].link_guessed).toBe(true);
});

test("with a policy, absorbs the retries of a caller that ignores x-should-retry, and rejects browser requests", async () => {
  const provider = await startMockServer((response) => sendJson(response, 500, {}, { "retry-after-ms": "20" }));
  const { url } = await startTestProxy([`openai=${provider.url}`], { policy: { retry: { max_attempts: 2 } } });
  await expect(generateText({ model: createAiModel(`${url}/openai`), prompt: "Hi" })).rejects.toThrow(/3 attempts/);
  expect(await sendRawRequest(url, "/openai/v1/models", { origin: "https://example.test" })).toBe(403);
  expect(provider.received).toHaveLength(2);
});

test("the command governs by a policy file, shows its queues, and finishes its calls when stopped", async () => {
  let sendResponse = () => {};
  const [provider, sink] = [
    await startMockServer((response) => (sendResponse = () => sendCompletion(response))),
    await startCollector(),
  ];
  const policy = await writePolicyFile("pools:\n  OpenAI/default/gpt-4o-2024-08-06:\n    rpm: 100\ntenants:\n");
  const env = { LOADLINE_URL: sink.url, LOADLINE_KEY: "ingest-key", HOST: "0.0.0.0" };
  const running = spawnLoadline(
    ["proxy", "--port", "0", "--upstream", `openai=${provider.url}`, "--policy", policy],
    env,
  );
  onTestFinished(() => void running.child.kill());
  const [url] = await running.waitForOutput(/http:\/\/127\.0\.0\.1:\d+/);
  const call = createOpenAiClient(`${url}/openai`)
    .chat.completions.create(CHAT)
    .then(({ id }) => id);
  await vi.waitFor(() => expect(provider.received).toHaveLength(1), 5000);
  const status = await (await fetch(`${url}/_loadline/status`)).json();
  expect(status.pools).toMatchObject([{ pool: "openai/default/gpt-4o", limits: { rpm: 100 }, in_flight: 1 }]);
  const stopped = running.stop();
  setTimeout(sendResponse, 100);
  expect([await call, (await stopped).code]).toEqual(["chatcmpl-1", 0]);
  expect(sink.getAttempts()).toHaveLength(1);
});

test("the command names what is wrong with its options", async () => {
  const upstream = ["--upstream", "openai=http://127.0.0.1:1"];
  const cases = [
    [["--upstream", "http://127.0.0.1:1"], "NAME=URL"],
    [["--upstream", "openai=http://user:secret@127.0.0.1:1"], "no credentials"],
    [[...upstream, "--policy", await writePolicyFile("queue:\n  drop: random")], "queue.drop"],
  ] as const;
  for (const [args, message] of cases) {
    const { code, stderr } = await runLoadline(["proxy", "--port", "0", ...args]);
    expect([code, stderr.includes("secret")]).toEqual([1, false]);
    expect(stderr).toContain(message);
  }
});

import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { request } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import OpenAI from "openai";
import { OpenAIRealtimeWS } from "openai/realtime/ws";
import { ResponsesWS } from "openai/resources/responses/ws";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { WebSocketServer } from "ws";
import { readPolicyFile } from "#client/proxy/policy-file.ts";
import { findFreePort } from "#db/cluster/free-port.ts";
import { PACKAGE_ROOT } from "#lib/util/package-root.ts";
import { spawnLoadline } from "#test/support/process.ts";
import {
  CHAT,
  createArray,
  createOpenAiClient,
  formatDelta,
  PROVIDER_KEY,
  sendCompletion,
  sendJson,
  sendRateLimit,
  startCollector,
  startEventStream,
  startMockServer,
  startTestProxy,
  writePolicyFile,
} from "./support.ts";

const POOL = "openai/default/gpt-4o";
const CALLER_KEY = "made-up-caller-key";

const postChat = (proxyUrl: string, fields = {}, headers = {}) =>
  fetch(`${proxyUrl}/openai/v1/chat/completions`, {
    method: "POST",
    headers,
    body: JSON.stringify({ ...CHAT, ...fields }),
  });
const getStatus = async (proxyUrl: string) => (await fetch(`${proxyUrl}/_loadline/status`)).json();

describe("shutdown", () => {
  test("answers and records every queued call", async () => {
    const provider = await startMockServer((response) => sendCompletion(response));
    const policy = { pools: { [POOL]: { rpm: 600 } } };
    const { url, collectRecords } = await startTestProxy([`openai=${provider.url}`], { policy });
    const responses = Promise.all(createArray(150, () => postChat(url)));
    await vi.waitFor(
      async () => expect((await getStatus(url)).pools[0].depth + provider.received.length).toBe(150),
      10_000,
    );
    const records = await collectRecords();

    const dropped = (await responses).filter(({ ok }) => !ok);
    expect(dropped.length).toBe(150 - provider.received.length);
    expect(
      new Set(
        dropped.map(
          ({ status, headers }) => `${status} ${headers.get("x-loadline-refused")} ${headers.get("x-should-retry")}`,
        ),
      ),
    ).toEqual(new Set(["503 shutdown true"]));
    expect(records).toHaveLength(150);
    expect(records.filter(({ refused, final }) => refused === "shutdown" && final)).toHaveLength(dropped.length);
  });

  test("records the calls that are in flight, streaming or waiting to be retried", async () => {
    const provider = await startMockServer((response, { body }) => {
      const { user } = JSON.parse(body);
      if (user === "retrying") sendRateLimit(response, 30_000);
      if (user === "streaming") startEventStream(response).write(formatDelta("Hi"));
    });
    const { url, collectRecords } = await startTestProxy([`openai=${provider.url}`], { policy: {} });
    const calls = ["retrying", "streaming", "hanging"].map((user) =>
      postChat(url, { user, model: user, stream: user === "streaming" }).then((response) => response.text()),
    );
    const settled = Promise.allSettled(calls);
    await vi.waitFor(() => expect(provider.received).toHaveLength(3), 10_000);
    const finalRecords = (await collectRecords()).filter(({ final }) => final);
    await settled;
    expect(finalRecords.toSorted((a, b) => a.model.localeCompare(b.model))).toMatchObject([
      { model: "hanging", error: expect.stringContaining("shut down") },
      { model: "retrying", refused: "shutdown", attempt: 2 },
      { model: "streaming", error: expect.stringContaining("shut down"), partial: true },
    ]);
  });

  test("of an application records the calls in its client's queue", async () => {
    const [provider, sink] = [await startMockServer(() => {}), await startCollector()];
    const script = `import { createLoadline } from "#client/index.ts";
      const { fetch } = createLoadline({ url: "${sink.url}", policy: { pools: { "${POOL}": { concurrency: 1 } } } });
      for (let index = 0; index < 3; index++) fetch("${provider.url}/v1/chat/completions", { method: "POST", body: '${JSON.stringify(CHAT)}' });`;
    const child = spawn(process.execPath, ["--input-type=module", "--eval", script], { cwd: PACKAGE_ROOT });
    onTestFinished(() => void child.kill("SIGKILL"));
    await vi.waitFor(() => expect(provider.received).toHaveLength(1), 20_000);
    child.kill("SIGTERM");
    await once(child, "close");
    expect(sink.getAttempts()).toMatchObject(createArray(3, () => ({ refused: "shutdown", final: true })));
  });
});

test("SIGHUP applies a new policy to queued calls, and an invalid one changes nothing", async () => {
  const [provider, sink] = [await startMockServer((response) => sendCompletion(response)), await startCollector()];
  const policyPath = await writePolicyFile(`pools: { ${POOL}: { rpm: 1 } }`);
  const args = ["proxy", "--port", "0", "--upstream", `openai=${provider.url}`, "--policy", policyPath];
  const running = spawnLoadline(args, { LOADLINE_URL: sink.url });
  onTestFinished(() => void running.child.kill("SIGKILL"));
  const [url] = await running.waitForOutput(/http:\/\/127\.0\.0\.1:\d+/);
  await postChat(url);
  const queuedCall = postChat(url);

  writeFileSync(policyPath, "pools: 5");
  running.child.kill("SIGHUP");
  await vi.waitFor(() => expect(running.output.stderr).toMatch(/not reloaded.*pools/), 10_000);
  await vi.waitFor(async () => expect((await getStatus(url)).pools).toMatchObject([{ depth: 1, limits: { rpm: 1 } }]));
  writeFileSync(policyPath, `pools: { ${POOL}: { rpm: 6000 } }\ntenants: { globex: { rpm: 1 } }`);
  running.child.kill("SIGHUP");
  expect((await queuedCall).status).toBe(200);
  const sendTenantCall = async () =>
    (await postChat(url, {}, { "x-loadline-tenant": "globex" })).headers.get("x-loadline-refused");
  expect([await sendTenantCall(), await sendTenantCall()]).toEqual([null, "tenant_limit"]);
});

test("a caller key guards everything but the health checks, and is not forwarded", async () => {
  const provider = await startMockServer((response) => sendCompletion(response));
  const { url } = await startTestProxy([`openai=${provider.url}`], { callerKey: CALLER_KEY, policy: {} });
  const statuses = await Promise.all(
    ["/healthz", "/readyz", "/metrics", "/_loadline/status", "/openai/v1/models"].map(
      async (path) => (await fetch(url + path)).status,
    ),
  );
  expect(statuses).toEqual([200, 200, 401, 401, 401]);
  expect((await postChat(url, {}, { "x-loadline-key": "wrong" })).status).toBe(401);
  expect((await postChat(url, {}, { authorization: `Bearer ${CALLER_KEY}` })).status).toBe(401);

  await createOpenAiClient(`${url}/openai`).chat.completions.create(CHAT, {
    headers: { "x-loadline-key": CALLER_KEY },
  });
  expect(provider.received).toMatchObject([{ headers: { authorization: `Bearer ${PROVIDER_KEY}` } }]);
  expect(JSON.stringify(provider.received)).not.toContain(CALLER_KEY);
  const metrics = await (await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${CALLER_KEY}` } })).text();
  expect(metrics).toContain(`loadline_proxy_attempts_total{pool="${POOL}",status="200"} 1`);
  expect(metrics).toContain(`loadline_proxy_queue_depth{pool="${POOL}"} 0`);
});

test("refuses to listen off loopback without a caller key", async () => {
  await expect(startTestProxy(["openai=http://127.0.0.1:1"], { host: "0.0.0.0" })).rejects.toThrow(
    "Set LOADLINE_PROXY_KEY",
  );
});

test("a policy file keeps names that look like numbers, and may use merge keys and any line ending", async () => {
  const path = await writePolicyFile(
    "# Policy\rtenants:\r\n  007: &base { weight: 2 }\r  1.10: { <<: *base, rpm: 5 }\n",
  );
  expect(readPolicyFile(path).tenants).toEqual({ "007": { weight: 2 }, "1.10": { weight: 2, rpm: 5 } });
});

/** A WebSocket server that echoes each message on paths under `/v1`, and answers 401 on any other path. */
async function startEchoServer() {
  const handshakes: object[] = [];
  const server = new WebSocketServer({
    host: "127.0.0.1",
    port: 0,
    verifyClient: ({ req }, respond) => respond(req.url!.startsWith("/v1/"), 401, "key"),
  }).on("connection", (socket, { url, headers }) => {
    handshakes.push({ url, ...headers });
    socket.on("message", (message) => socket.send(String(message)));
  });
  await once(server, "listening");
  onTestFinished(() => server.close());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, handshakes };
}

/** Sends `path` exactly as written. */
async function sendRawRequest(proxyUrl: string, path: string, headers: Record<string, string>, body?: string) {
  const [response] = await once(
    request(proxyUrl, { path, headers, method: body ? "POST" : "GET" }).end(body),
    "response",
  );
  return { status: response.statusCode, body: await text(response) };
}

test("passes the OpenAI SDK's WebSockets through, forwards a refused handshake, and closes it at shutdown", async () => {
  const upstream = await startEchoServer();
  const { url, close } = await startTestProxy(
    [`openai=${upstream.url}`, `down=http://127.0.0.1:${await findFreePort()}`],
    { policy: {} },
  );
  const options = { apiKey: PROVIDER_KEY, defaultHeaders: { "x-loadline-tenant": "acme" } };
  const responses = new ResponsesWS(new OpenAI({ ...options, baseURL: `${url}/openai/v1` }));
  responses.send({ type: "response.create", model: "gpt-4o" });
  expect(await responses.emitted("event")).toEqual({ type: "response.create", model: "gpt-4o" });
  // The realtime client uses TLS unless the base URL's scheme is ws.
  const realtime = new OpenAIRealtimeWS(
    { model: "gpt-realtime" },
    new OpenAI({ ...options, baseURL: `${url.replace("http", "ws")}/openai/v1` }),
  );
  await once(realtime.socket, "open");
  realtime.send({ type: "response.create" });
  expect(await realtime.emitted("event")).toEqual({ type: "response.create" });
  const authorization = `Bearer ${PROVIDER_KEY}`;
  expect(upstream.handshakes).toMatchObject([
    { url: "/v1/responses", authorization },
    { url: "/v1/realtime?model=gpt-realtime", authorization },
  ]);
  expect(JSON.stringify(upstream.handshakes)).not.toContain("x-loadline-tenant");

  const upgrade = {
    connection: "Upgrade",
    upgrade: "websocket",
    "sec-websocket-version": "13",
    "sec-websocket-key": btoa("0123456789abcdef"),
  };
  expect(await sendRawRequest(url, "/openai/other", upgrade)).toEqual({ status: 401, body: "key" });
  expect((await sendRawRequest(url, "/down/v1/realtime", upgrade)).status).toBe(502);
  expect((await sendRawRequest(url, "/unknown/v1/realtime", upgrade)).status).toBe(404);
  await Promise.all([close(), once(realtime.socket, "close"), responses.emitted("close")]);
});

test("forwards a SigV4 call unchanged as an HTTP proxy, and otherwise refuses it with the reason", async () => {
  const bedrock = await startMockServer((response) =>
    sendJson(response, 200, { usage: { inputTokens: 9, outputTokens: 4 } }),
  );
  const { url, collectRecords } = await startTestProxy([`bedrock=${bedrock.url}`], {
    policy: {},
    callerKey: CALLER_KEY,
  });
  const path = "/model/amazon.nova-pro-v1%3A0/converse";
  const body = '{"messages": [{"role": "user", "content": [{"text": "Hi"}]}]}';
  const signedHeaders = {
    host: new URL(bedrock.url).host,
    "x-loadline-tenant": "acme",
    authorization: "AWS4-HMAC-SHA256 Credential=made-up, SignedHeaders=host;x-loadline-tenant, Signature=00",
  };
  const headers = { ...signedHeaders, "proxy-authorization": `Basic ${btoa(`caller:${CALLER_KEY}`)}` };
  expect(await sendRawRequest(url, `/bedrock${path}`, headers, body)).toEqual({
    status: 400,
    body: expect.stringContaining("SigV4"),
  });
  expect((await sendRawRequest(url, bedrock.url + path, headers, body)).status).toBe(200);
  expect(bedrock.received).toMatchObject([{ url: path, body, headers: signedHeaders }]);
  expect(bedrock.received[0].headers).not.toHaveProperty("proxy-authorization");
  expect(await collectRecords()).toMatchObject([{ provider: "bedrock", tenant: "acme", input_tokens: 9 }]);
});

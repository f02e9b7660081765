import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { createOpenAI } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { onTestFinished } from "vitest";
import { createLoadline, type LoadlineOptions } from "#client/index.ts";
import { parseUpstreams, startProxy } from "#client/proxy/index.ts";
import type { ProxyOptions } from "#client/proxy/server.ts";
import type { SimulatorStats } from "#lib/simulator/http/provider.ts";
import { startSimulator } from "#lib/simulator/index.ts";
import { spawnLoadline } from "#test/support/process.ts";
import type { TestServer } from "#test/support/server.ts";

export const PROVIDER_KEY = "sk-made-up-provider-key";

export interface ReceivedRequest {
  url: string;
  headers: IncomingHttpHeaders;
  body: string;
  receivedAt: number;
}

/** A local server that keeps what it receives. */
export async function startMockServer(
  handleRequest: (response: ServerResponse, received: ReceivedRequest, index: number) => unknown,
) {
  const received: ReceivedRequest[] = [];
  const server = createServer(async (request, response) => {
    const entry = {
      url: request.url!,
      headers: request.headers,
      body: await text(request),
      receivedAt: performance.now(),
    };
    handleRequest(response, entry, received.push(entry) - 1);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, received };
}

export function sendJson(response: ServerResponse, status: number, body: unknown, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}

export const COMPLETION = {
  id: "chatcmpl-1",
  object: "chat.completion",
  choices: [{ index: 0, finish_reason: "stop", message: { role: "assistant", content: "Hi" } }],
  usage: { prompt_tokens: 11, completion_tokens: 5, total_tokens: 16 },
};

export const sendCompletion = (response: ServerResponse, headers = {}) => sendJson(response, 200, COMPLETION, headers);

export function sendRateLimit(response: ServerResponse, retryAfterMs = 20) {
  const message = "Rate limit reached for gpt-4o on requests per min (RPM): Limit 500, Used 500, Requested 1.";
  sendJson(
    response,
    429,
    { error: { message, code: "rate_limit_exceeded" } },
    { "retry-after-ms": String(retryAfterMs) },
  );
}

export const startEventStream = (response: ServerResponse) =>
  response.writeHead(200, { "content-type": "text/event-stream" });
export const formatEvent = (data: Record<string, unknown>) =>
  `${data.type ? `event: ${data.type}\n` : ""}data: ${JSON.stringify(data)}\n\n`;
export const formatDelta = (content: string) => formatEvent({ choices: [{ index: 0, delta: { content } }] });

/** A mock ingest endpoint, for tests that inspect the shipped records. */
export async function startCollector() {
  const isIngestRequest = ({ url }: ReceivedRequest) => url === "/api/v1/ingest";
  const server = await startMockServer((response, request) =>
    isIngestRequest(request)
      ? sendJson(response, 200, { accepted: JSON.parse(request.body).length, duplicates: 0, rejected: 0, errors: [] })
      : sendJson(response, 404, {}),
  );
  const getRecords = () => server.received.filter(isIngestRequest).flatMap(({ body }) => JSON.parse(body));
  return { ...server, getRecords, getAttempts: () => getRecords().filter((record) => !record.type) };
}

/** `collectRecords()` closes the client and returns its attempt records. */
export async function createTestClient(options: LoadlineOptions = {}) {
  const sink = await startCollector();
  const loadline = createLoadline({
    url: sink.url,
    key: "ingest-key",
    ...options,
    policy: options.policy && { shared: false, ...options.policy },
  });
  onTestFinished(async () => void (await loadline.close()));
  return { loadline, fetch: loadline.fetch, sink, collectRecords: () => loadline.close().then(sink.getAttempts) };
}

export async function writePolicyFile(content: string) {
  const directory = await mkdtemp(join(tmpdir(), "loadline-policy-"));
  onTestFinished(() => rm(directory, { recursive: true }));
  writeFileSync(join(directory, "policy.yaml"), content);
  return join(directory, "policy.yaml");
}

export async function startTestProxy(upstreams: string[], options: Partial<ProxyOptions> = {}) {
  const sink = await startCollector();
  const address = { host: "127.0.0.1", port: 0, upstreams: parseUpstreams(upstreams) };
  const running = await startProxy({ ...address, url: sink.url, ...options });
  let closed: Promise<void> | undefined;
  const close = () => (closed ??= running.close(500));
  onTestFinished(close);
  return { url: running.url, sink, close, collectRecords: () => close().then(sink.getAttempts) };
}

/** The base URL and `fetch` that lead to `upstream` through the client or the proxy. */
export async function startSender(senderKind: string, upstream: string, name: string, options: LoadlineOptions = {}) {
  if (senderKind === "client") return { ...(await createTestClient(options)), url: upstream };
  const running = await startTestProxy([`${name}=${upstream}`], options);
  return { ...running, url: `${running.url}/${name}`, fetch: undefined };
}

/** `loadline simulate`, as a process. */
export async function spawnSimulator(...args: string[]) {
  const running = spawnLoadline(["simulate", "--port", "0", "--latency-ms", "5", "--ms-per-token", "0", ...args]);
  onTestFinished(async () => void (await running.stop()));
  const [url] = await running.waitForOutput(/http:\/\/127\.0\.0\.1:\d+/);
  return { url, getStats: async (): Promise<SimulatorStats> => (await fetch(`${url}/stats`)).json() };
}

/** Loadline's figures for the last half hour. */
export async function queryTotals(server: Pick<TestServer, "post">, metrics: string[], filter = {}) {
  const [from, to] = [-30, 2].map((minutes) => new Date(Date.now() + minutes * 60_000));
  return (await server.post("/api/v1/query", { metrics, from, to, filter })).body.rows[0];
}

export async function startTestSimulator(options: Parameters<typeof startSimulator>[0] = {}) {
  const running = await startSimulator(options);
  onTestFinished(() => running.close());
  return running;
}

type SdkOptions = { fetch?: typeof fetch; maxRetries?: number; timeout?: number };

export const createOpenAiClient = (url: string, options: SdkOptions = {}) =>
  new OpenAI({ apiKey: PROVIDER_KEY, baseURL: `${url}/v1`, ...options });
export const createAnthropicClient = (url: string, options: SdkOptions = {}) =>
  new Anthropic({ apiKey: PROVIDER_KEY, baseURL: url, ...options });
export const createAiModel = (url: string, fetch?: typeof globalThis.fetch) =>
  createOpenAI({ apiKey: PROVIDER_KEY, baseURL: `${url}/v1`, fetch }).chat("gpt-4o");

export const CHAT = { model: "gpt-4o", messages: [{ role: "user" as const, content: "Say hello, please." }] };
export const MESSAGE = { ...CHAT, model: "claude-sonnet-4-6", max_tokens: 100 };

export const createArray = <T>(count: number, createItem: (index: number) => T) =>
  Array.from({ length: count }, (_, index) => createItem(index));

export async function collectStream<T>(stream: AsyncIterable<T>): Promise<T[]> {
  const items: T[] = [];
  for await (const item of stream) items.push(item);
  return items;
}

import { execFile } from "node:child_process";
import type { ServerResponse } from "node:http";
import { join } from "node:path";
import { promisify } from "node:util";
import { crc32 } from "node:zlib";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { describeCall } from "#client/call/call.ts";
import { PACKAGE_ROOT } from "#lib/util/package-root.ts";
import { ADMIN_KEY } from "#test/support/api.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";
import {
  formatDelta,
  formatEvent,
  queryTotals,
  sendCompletion,
  sendJson,
  spawnSimulator,
  startEventStream,
  startMockServer,
} from "../support.ts";

const PYTHON = process.env.TEST_PYTHON;

/** Encodes one frame of `application/vnd.amazon.eventstream`. */
function encodeAwsEvent(type: string, payload: object, kind = "event") {
  const encodeInteger = (value: number) => Buffer.from(new Uint32Array([value]).buffer).swap32();
  const appendChecksum = (bytes: Buffer) => Buffer.concat([bytes, encodeInteger(crc32(bytes))]);
  const encodeHeader = (name: string, value: string) =>
    Buffer.from([name.length, ...Buffer.from(name), 7, 0, value.length, ...Buffer.from(value)]);
  const headers = Buffer.concat([encodeHeader(`:${kind}-type`, type), encodeHeader(":message-type", kind)]);
  const body = Buffer.from(JSON.stringify(payload));
  const prelude = Buffer.concat([encodeInteger(16 + headers.length + body.length), encodeInteger(headers.length)]);
  return appendChecksum(Buffer.concat([appendChecksum(prelude), headers, body]));
}

const sendAwsEvents = (response: ServerResponse, ...frames: Buffer[]) =>
  response.writeHead(200, { "content-type": "application/vnd.amazon.eventstream" }).end(Buffer.concat(frames));

describe.runIf(PYTHON)("the Python package", () => {
  let server: TestServer;
  beforeAll(async () => {
    server = await startTestServer();
  });
  afterAll(() => server.close());

  /** Runs a scenario of app.py. Its records pass through a relay, which checks that nothing private is in them. */
  async function runScenario(
    scenario: string,
    providerUrl: string,
    { failedSendCount = 0, input = [] as unknown[] } = {},
  ) {
    const relay = await startMockServer(async (response, { body }, index) =>
      index < failedSendCount
        ? sendJson(response, 503, {})
        : sendJson(response, 200, (await server.post("/api/v1/ingest", body)).body),
    );
    const paths = [join(PACKAGE_ROOT, "client/python"), process.env.PYTHONPATH ?? []].flat();
    const env = {
      PYTHONPATH: paths.join(":"),
      PYTHONDONTWRITEBYTECODE: "1",
      LOADLINE_URL: relay.url,
      LOADLINE_KEY: ADMIN_KEY,
    };
    const { stdout, stderr } = await promisify(execFile)(
      PYTHON!,
      [join(import.meta.dirname, "app.py"), scenario, providerUrl, JSON.stringify(input)],
      { env },
    );
    expect(relay.received.map(({ body }) => body).join()).not.toMatch(/CANARY|private words/);
    if (failedSendCount === 0) expect(stderr).not.toMatch(/loadline/i);
    return JSON.parse(stdout);
  }

  const expectTotals = async (tenant: string, expected: object) =>
    expect(await queryTotals(server, Object.keys(expected), { tenant: [tenant] })).toEqual(expected);
  const listRecords = async (tenant: string) =>
    (await server.post("/api/v1/records", { filter: { tenant: [tenant] } })).body.records.toReversed();

  test("counts as the simulator does, for openai and anthropic, sync, async and streamed", async () => {
    const simulator = await spawnSimulator(
      "--rpm",
      "60000",
      "--inject",
      "capacity=0.2",
      "--inject",
      "server_error=0.1",
    );
    const outcomes = await runScenario("run_every_call", simulator.url);
    const stats = await simulator.getStats();
    expect(outcomes).not.toContain("raised AssertionError");
    expect(stats.throttled).toBeGreaterThan(3);
    await expectTotals("run_every_call", {
      attempts: stats.calls,
      throttled: stats.throttled,
      input_tokens: stats.input_tokens,
      output_tokens: stats.output_tokens,
      requests: outcomes.length,
      failed_requests: outcomes.filter(Boolean).length,
      unpriced_attempts: 0,
    });
    const filter = {
      tenant: ["run_every_call"],
      model: ["gpt-4o"],
      "labels.environment": ["prod"],
      "labels.feature": ["search"],
    };
    const { input_tokens, output_tokens, cost_usd } = await queryTotals(
      server,
      ["input_tokens", "output_tokens", "cost_usd"],
      filter,
    );
    expect(output_tokens).toBeGreaterThan(0);
    expect(cost_usd).toBeCloseTo((input_tokens * 2.5 + output_tokens * 10) / 1e6, 9);
  });

  test("reports google-genai on httpx and aiohttp, and links its retries", async () => {
    const createChunk = (text: string, candidatesTokenCount: number) => ({
      candidates: [{ content: { role: "model", parts: [{ text }] } }],
      usageMetadata: { promptTokenCount: 10, candidatesTokenCount, thoughtsTokenCount: 3 },
    });
    const details = [{ violations: [{ quotaId: "GenerateRequestsPerMinutePerProject" }] }];
    const provider = await startMockServer((response, { url }, index) => {
      if (index % 2 === 0) sendJson(response, 429, { error: { code: 429, message: "Quota exceeded", details } });
      else if (!url.includes("alt=sse")) sendJson(response, 200, createChunk("ab", 2));
      else startEventStream(response).end(formatEvent(createChunk("a", 1)) + formatEvent(createChunk("b", 2)));
    });
    expect(await runScenario("call_google", provider.url)).toEqual(Array(6).fill("ab"));
    await expectTotals("call_google", {
      attempts: 12,
      requests: 6,
      failed_requests: 0,
      input_tokens: 60,
      output_tokens: 30,
    });
    expect((await listRecords("call_google"))[0]).toMatchObject({
      pool: "gemini/default/gemini-2.5-flash",
      throttle_class: "rpm",
    });
  });

  test("reports botocore's Converse and InvokeModel, whole and streamed", async () => {
    const usage = { inputTokens: 10, outputTokens: 5, totalTokens: 15 };
    const metrics = {
      type: "message_stop",
      "amazon-bedrock-invocationMetrics": { inputTokenCount: 10, outputTokenCount: 5 },
    };
    const message = "Too many tokens, please wait before trying again.";
    const provider = await startMockServer((response, { url }, index) => {
      const counts = { "x-amzn-bedrock-input-token-count": "10", "x-amzn-bedrock-output-token-count": "5" };
      if (index === 0) sendJson(response, 429, { message }, { "x-amzn-errortype": "ThrottlingException" });
      else if (url.includes("throttled"))
        sendAwsEvents(response, encodeAwsEvent("throttlingException", { message }, "exception"));
      else if (url.endsWith("/converse")) sendJson(response, 200, { stopReason: "end_turn", usage });
      else if (url.endsWith("/invoke")) sendJson(response, 200, { type: "message" }, counts);
      else if (url.endsWith("/converse-stream"))
        sendAwsEvents(response, encodeAwsEvent("messageStop", {}), encodeAwsEvent("metadata", { usage }));
      else sendAwsEvents(response, encodeAwsEvent("chunk", { bytes: btoa(JSON.stringify(metrics)) }));
    });
    expect(await runScenario("call_bedrock", provider.url)).toEqual([
      "end_turn",
      2,
      "message",
      1,
      "raised EventStreamError",
    ]);
    await expectTotals("call_bedrock", {
      attempts: 6,
      requests: 5,
      throttled: 2,
      failed_requests: 1,
      input_tokens: 40,
      output_tokens: 20,
      unpriced_attempts: 0,
    });
  });

  test("passes failures on unchanged, and reports each without its prompt", async () => {
    const provider = await startMockServer((response, { body }) => {
      const { model, messages, stream_options } = JSON.parse(body);
      const sendError = (message: string) => sendJson(response, 400, { error: { message, param: messages } });
      if (model === "echo") sendError(`Cannot process ${messages[0].content.slice(3)}`);
      else if (model === "credit") sendError("Your credit balance is too low to access the API.");
      else if (model === "broken") startEventStream(response).write(formatDelta("a"), () => response.destroy());
      else if (model === "strict" && stream_options) sendError("Unknown field stream_options");
      else if (model === "strict") startEventStream(response).end(formatDelta("a"));
      else if (model === "endless") startEventStream(response).write(formatDelta("a"));
      else if (model !== "silent") sendCompletion(response);
    });
    expect(await runScenario("cause_failures", provider.url)).toEqual([
      "raised BadRequestError",
      "raised BadRequestError",
      expect.stringMatching(/^raised (RemoteProtocol|APIConnection)Error$/),
      ["a"],
      ["a"],
      "raised APITimeoutError",
      ...Array(3).fill("chatcmpl-1"),
    ]);
    expect(await listRecords("cause_failures")).toMatchObject([
      { model: "echo", outcome: "failed", final: true, error: "Cannot process" },
      { model: "credit", throttle_class: "billing", final: true },
      { model: "broken", outcome: "failed", partial: true },
      { model: "strict", outcome: "succeeded" },
      { model: "endless", outcome: "succeeded" },
      { model: "silent", outcome: "failed", error: "ReadTimeout", final: true },
      { provider: "azure", pool: expect.stringContaining("east") },
      { provider: "azure", pool: expect.stringContaining("west") },
    ]);
  });

  test("observes the same calls as the Node client, and estimates the same prompt size", async () => {
    const provider = await startMockServer((response) => sendCompletion(response));
    const text = "A prompt, with text that is not ASCII: 你好. ".repeat(40);
    const image = { type: "image_url", image_url: { url: `data:image/png;base64,${"A".repeat(20_000)}` } };
    const tools = [{ type: "function", function: { name: "search", description: text } }];
    const paths = `/chat/completions /completions /responses /responses/compact /responses/input_tokens /messages
      /messages/count_tokens /embeddings /moderations /images/generations /audio/speech /interactions /batches
      /fine_tuning/jobs /models/m:generateContent /models/m:streamGenerateContent /models/m:countTokens
      /models/m:embedContent /models/m:predict /models/m:rawPredict /models/count-tokens:rawPredict /model/m/converse
      /model/m/invoke-with-response-stream /model/m/count-tokens`.split(/\s+/);
    const input = [
      ...paths.map((path) => [path, { model: "m", input: text }] as const),
      [
        "/chat/completions",
        { model: "m", messages: [{ role: "user", content: [{ type: "text", text }, image] }], tools },
      ],
    ] as const;
    await runScenario("post_requests", provider.url, { input: [...input] });
    const expected = input.flatMap(([path, body], index) => {
      const call = describeCall({ url: `${provider.url}/v1${path}`, headers: {}, body: JSON.stringify(body) }, {});
      const isClose = (tokens: number) => Math.abs(tokens / call!.estimated_tokens - 1) < 0.1;
      return call ? { route: String(index), estimated_tokens: expect.toSatisfy(isClose) } : [];
    });
    const records: { route: string }[] = await listRecords("post_requests");
    expect(records.toSorted((a, b) => Number(a.route) - Number(b.route))).toMatchObject(expected);
  });

  test("reports each call of forked workers once", async () => {
    const provider = await startMockServer((response) => sendCompletion(response));
    expect(await runScenario("call_after_fork", provider.url)).toEqual([0, 0]);
    await expectTotals("call_after_fork", { attempts: 3, input_tokens: 33 });
  });

  test("resends a batch that Loadline could not take", async () => {
    const provider = await startMockServer((response) => sendCompletion(response));
    expect(await runScenario("call_once", provider.url, { failedSendCount: 1 })).toBe("Hi");
    await expectTotals("call_once", { attempts: 1 });
  });
});

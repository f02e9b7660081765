import { generateText } from "ai";
import { AzureOpenAI } from "openai";
import { describe, expect, test } from "vitest";
import { describeCall } from "#client/call/call.ts";
import { findFreePort } from "#db/cluster/free-port.ts";
import {
  CHAT,
  createAiModel,
  createArray,
  createOpenAiClient,
  createTestClient,
  PROVIDER_KEY,
  sendCompletion,
  sendJson,
  sendRateLimit,
  startMockServer,
  startTestSimulator,
} from "./support.ts";

test("records an attempt with its labels, estimate, cap, usage and limit headers", async () => {
  const provider = await startMockServer((response) =>
    sendCompletion(response, {
      "x-request-id": "req_1",
      "x-ratelimit-limit-requests": "500",
      "set-cookie": "session=secret",
    }),
  );
  const { loadline, fetch, collectRecords, sink } = await createTestClient({ context: { project: "search" } });
  const completion = await loadline.with({ tenant: "acme", task_id: "t1" }, () =>
    loadline.with({ workload: "chat", queue_delay_ms: 1200 }, () =>
      createOpenAiClient(provider.url, { fetch }).chat.completions.create({ ...CHAT, max_tokens: 50, n: 2 }),
    ),
  );
  expect(completion.choices[0].message.content).toBe("Hi");
  expect(completion._request_id).toBe("req_1");
  const [record] = await collectRecords();
  expect(record).toMatchObject({
    provider: "openai",
    model: "gpt-4o",
    project: "search",
    tenant: "acme",
    workload: "chat",
    task_id: "t1",
    attempt: 1,
    final: true,
    status: 200,
    estimated_tokens: 5,
    max_tokens: 100,
    input_tokens: 11,
    output_tokens: 5,
    queue_delay_ms: 1200,
  });
  expect(record.headers).toMatchObject({ "x-request-id": "req_1", "x-ratelimit-limit-requests": "500" });
  expect(record.headers["set-cookie"]).toBeUndefined();
  expect(record.ttft_ms).toBeLessThanOrEqual(record.latency_ms);
  expect(sink.received[0].headers.authorization).toBe("Bearer ingest-key");
});

describe("retries", () => {
  const groupAttemptNumbers = (records: { request_id: string; attempt: number }[]) => {
    const ids = [...new Set(records.map((record) => record.request_id))];
    return ids.map((id) =>
      records
        .filter((record) => record.request_id === id)
        .map((record) => record.attempt)
        .sort()
        .join(),
    );
  };

  test("the SDK's retries form one request, whose last attempt is final", async () => {
    const provider = await startMockServer((response) => sendRateLimit(response));
    const { fetch, collectRecords } = await createTestClient();
    await expect(createOpenAiClient(provider.url, { fetch }).chat.completions.create(CHAT)).rejects.toMatchObject({
      status: 429,
    });
    const sent = await collectRecords();
    expect(groupAttemptNumbers(sent)).toEqual(["1,2,3"]);
    expect(sent.map((record) => [record.final, record.throttle_class])).toEqual([
      [false, "rpm"],
      [false, "rpm"],
      [true, "rpm"],
    ]);
    expect(sent[1].retry_delay_ms).toBeGreaterThanOrEqual(15);
  });

  test.each([
    [
      "openai",
      (url: string, fetch: typeof globalThis.fetch) => createOpenAiClient(url, { fetch }).chat.completions.create(CHAT),
    ],
    [
      "ai",
      (url: string, fetch: typeof globalThis.fetch) => generateText({ model: createAiModel(url, fetch), prompt: "Hi" }),
    ],
  ])("equal calls made together with %s stay separate requests", async (_, sendCall) => {
    const provider = await startMockServer((response, __, index) =>
      index < 30 ? sendRateLimit(response, 300) : sendCompletion(response),
    );
    const { fetch, collectRecords } = await createTestClient();
    await Promise.all(createArray(20, () => sendCall(provider.url, fetch)));
    expect(groupAttemptNumbers(await collectRecords()).sort()).toEqual([
      ...createArray(10, () => "1,2"),
      ...createArray(10, () => "1,2,3"),
    ]);
  });

  test("an equal call after a failure that was not retried is a new request", async () => {
    const provider = await startMockServer((response, _, index) =>
      index === 0 ? sendRateLimit(response) : sendCompletion(response),
    );
    const { fetch, collectRecords } = await createTestClient();
    const sdk = createOpenAiClient(provider.url, { fetch, maxRetries: 0 });
    await sdk.chat.completions.create(CHAT).catch(() => {});
    await sdk.chat.completions.create(CHAT);
    expect(groupAttemptNumbers(await collectRecords())).toEqual(["1", "1"]);
  });

  test("the application's own fallback is linked by the request id that it gives", async () => {
    const provider = await startMockServer((response, _, index) =>
      index === 0 ? sendRateLimit(response) : sendCompletion(response),
    );
    const { loadline, fetch, collectRecords } = await createTestClient();
    const { completions } = createOpenAiClient(provider.url, { fetch, maxRetries: 0 }).chat;
    await loadline.with({ request_id: "r1" }, () =>
      completions.create(CHAT).catch(() => completions.create({ ...CHAT, model: "gpt-4o-mini" })),
    );
    expect((await collectRecords()).map((record) => [record.request_id, record.attempt, record.final])).toEqual([
      ["r1", 1, undefined],
      ["r1", 2, true],
    ]);
  });

  test("a failed connection is an attempt, and the application gets the SDK's usual error", async () => {
    const { fetch, collectRecords } = await createTestClient();
    const sdk = createOpenAiClient(`http://127.0.0.1:${await findFreePort()}`, { fetch, maxRetries: 1 });
    await expect(sdk.chat.completions.create(CHAT)).rejects.toThrow(/Connection/);
    const sent = await collectRecords();
    expect(groupAttemptNumbers(sent)).toEqual(["1,2"]);
    expect(sent[0].error).toContain("ECONNREFUSED");
  });
});

test("no prompt, completion or credential is sent, even when an error quotes them", async () => {
  const provider = await startMockServer((response, { body }, index) =>
    index === 0
      ? sendCompletion(response)
      : sendJson(response, 400, { error: { code: "bad", message: `MARKER ${body} ${PROVIDER_KEY}` } }),
  );
  const { fetch, collectRecords, sink } = await createTestClient();
  const sendCall = () =>
    createOpenAiClient(provider.url, { fetch }).chat.completions.create({
      ...CHAT,
      messages: [{ role: "user", content: "MARKER" }],
    });
  await sendCall();
  await expect(sendCall()).rejects.toThrow(/MARKER/);
  expect((await collectRecords())[1]).toMatchObject({ status: 400, error: "bad", final: true });
  expect(sink.received.map(({ body }) => body).join()).not.toMatch(/MARKER|"Hi"|made-up/);
});

test("labels can come as headers, which the provider never sees", async () => {
  const provider = await startMockServer((response) => sendCompletion(response));
  const { fetch, collectRecords } = await createTestClient();
  const headers = { "x-loadline-tenant": "acme" };
  await createOpenAiClient(provider.url, { fetch }).chat.completions.create(CHAT, { headers });
  await createOpenAiClient(provider.url, { fetch }).models.retrieve("gpt-4o", { headers });
  const request = {
    method: "POST",
    headers: { ...headers, "content-type": "application/json" },
    body: JSON.stringify(CHAT),
  };
  await fetch(new Request(`${provider.url}/v1/chat/completions`, request));
  expect(JSON.stringify(provider.received)).not.toContain("x-loadline");
  expect(provider.received).toHaveLength(3);
  expect((await collectRecords()).map((record) => record.tenant)).toEqual(["acme", "acme"]);
});

test("reads Azure's deployment and the usage of embeddings", async () => {
  const simulator = await startTestSimulator();
  const { fetch, collectRecords } = await createTestClient();
  const azure = new AzureOpenAI({ endpoint: simulator.url, apiKey: PROVIDER_KEY, apiVersion: "2024-10-21", fetch });
  await azure.chat.completions.create(CHAT);
  await createOpenAiClient(simulator.url, { fetch }).embeddings.create({
    model: "text-embedding-3-small",
    input: "x".repeat(400),
  });
  expect(await collectRecords()).toMatchObject([
    { provider: "azure", account: "gpt-4o" },
    { provider: "openai", input_tokens: 100, estimated_tokens: 100 },
  ]);
});

test("reports queues and task outcomes", async () => {
  const { loadline, sink } = await createTestClient();
  loadline.queue({ queue: "jobs", depth: 7n as never, oldest_age_ms: 900, workload: "batch" });
  loadline.with({ tenant: "acme", task_id: "t1" }, () => loadline.task({ accepted: false }));
  expect(await loadline.flush()).toBe(true);
  expect(sink.getRecords()).toMatchObject([
    { type: "queue", queue: "jobs", depth: 7, oldest_age_ms: 900, workload: "batch" },
    { type: "task", task_id: "t1", tenant: "acme", accepted: false },
  ]);
});

describe("URL and body parsing", () => {
  const parseCall = (url: string, body: object = CHAT) =>
    describeCall({ url, headers: {}, body: JSON.stringify(body) }, {});

  test.each([
    ["https://api.groq.com/openai/v1/chat/completions", CHAT, { provider: "groq", account: null }],
    [
      "https://acme.openai.azure.com/openai/deployments/chat/chat/completions?api-version=1",
      CHAT,
      { provider: "azure", account: "acme/chat" },
    ],
    ["https://acme.openai.azure.com/openai/v1/responses", CHAT, { provider: "azure", account: "acme/gpt-4o" }],
    [
      "https://generativelanguage.googleapis.com/v1beta/models/gemini-2.5-pro:generateContent",
      {},
      { provider: "gemini", model: "gemini-2.5-pro" },
    ],
    [
      "https://bedrock-runtime.us-east-1.amazonaws.com/model/nova-v1%3A0/converse",
      {},
      { provider: "bedrock", model: "nova-v1:0", region: "us-east-1" },
    ],
  ])("%s", (url, body, labels) => expect(parseCall(url, body)?.labels).toMatchObject(labels));

  test("token counts and stored messages are not calls to a model", () => {
    expect(parseCall("https://api.anthropic.com/v1/messages/count_tokens")).toBeNull();
    expect(parseCall("https://api.openai.com/v1/threads/1/messages", { role: "user" })).toBeNull();
  });

  test("an image is not estimated by the length of its encoding", () => {
    const content = [{ type: "image_url", image_url: { url: `data:image/png;base64,${"A".repeat(400_000)}` } }];
    const call = parseCall("https://api.openai.com/v1/chat/completions", {
      ...CHAT,
      messages: [{ role: "user", content }],
    });
    expect(call?.estimated_tokens).toBe(1000);
  });
});

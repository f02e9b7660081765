import { generateText, streamText } from "ai";
import { AzureOpenAI } from "openai";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startTestServer, type TestServer } from "#test/support/server.ts";
import {
  CHAT,
  collectStream,
  createAiModel,
  createAnthropicClient,
  createArray,
  createOpenAiClient,
  MESSAGE,
  PROVIDER_KEY,
  queryTotals,
  spawnSimulator,
  startSender,
} from "./support.ts";

const EQUAL_CALLS = 12;

let server: TestServer;
beforeAll(async () => {
  server = await startTestServer();
});
afterAll(() => server.close());

/** Every SDK and wire format, whole and streamed, with the SDKs' default retries. */
function createSdkCalls(url: string, fetch?: typeof globalThis.fetch): (() => Promise<unknown>)[] {
  const { chat, responses, embeddings } = createOpenAiClient(url, { fetch });
  const { messages } = createAnthropicClient(url, { fetch });
  const azure = new AzureOpenAI({ endpoint: url, apiKey: PROVIDER_KEY, apiVersion: "2024-10-21", fetch });
  const prompt = { model: createAiModel(url, fetch), prompt: "Hi", maxRetries: 1 };
  return [
    () => chat.completions.create(CHAT),
    () => chat.completions.create({ ...CHAT, stream: true }).then(collectStream),
    () => responses.create({ model: "gpt-4o", input: "Hi" }),
    () => responses.create({ model: "gpt-4o", input: "Hi", stream: true }).then(collectStream),
    () => embeddings.create({ model: "text-embedding-3-small", input: ["one", "two"] }),
    () => azure.chat.completions.create(CHAT),
    () => azure.chat.completions.create({ ...CHAT, stream: true }).then(collectStream),
    () => messages.create(MESSAGE),
    () => messages.stream(MESSAGE).finalMessage(),
    () => generateText(prompt),
    async () => streamText({ ...prompt, onError() {} }).text,
  ];
}

test.each([
  ["client", undefined],
  ["client", { retry: { base_delay: 20 } }],
  ["proxy", undefined],
  ["proxy", { retry: { base_delay: 20 } }],
])("through the %s with policy %j, Loadline's counts equal the simulator's", async (senderKind, policy) => {
  const simulator = await spawnSimulator("--rpm", "60000", "--inject", "capacity=0.2", "--inject", "server_error=0.1");
  const tenant = `${senderKind} ${policy ? "governed" : "observed"}`;
  const key = await server.createKey(["ingest"]);
  const sender = await startSender(senderKind, simulator.url, "sim", { policy, url: server.url, key });
  const fetchWithTenant: typeof fetch = (input, init) => {
    const headers = new Headers(init?.headers);
    headers.set("x-loadline-tenant", tenant);
    return (sender.fetch ?? fetch)(input, { ...init, headers });
  };
  const calls = createSdkCalls(sender.url, fetchWithTenant).flatMap((call) => createArray(EQUAL_CALLS, call));
  const failed = (await Promise.allSettled(calls)).filter(({ status }) => status === "rejected");
  await sender.collectRecords();

  const stats = await simulator.getStats();
  expect(stats.throttled).toBeGreaterThan(EQUAL_CALLS);
  const expected = {
    attempts: stats.calls,
    throttled: stats.throttled,
    input_tokens: stats.input_tokens,
    output_tokens: stats.output_tokens,
    requests: calls.length,
    retry_amplification: expect.closeTo(stats.calls / calls.length),
    failed_requests: failed.length,
  };
  expect(await queryTotals(server, Object.keys(expected), { tenant: [tenant] })).toEqual(expected);
});

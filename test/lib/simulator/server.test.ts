import Anthropic from "@anthropic-ai/sdk";
import OpenAI, { AzureOpenAI } from "openai";
import { afterEach, describe, expect, test } from "vitest";
import { THROTTLE_CLASSES } from "#lib/model/record.ts";
import { readResponse } from "#lib/providers/index.ts";
import { type RunningSimulator, type SimulatorOptions, startSimulator } from "#lib/simulator/index.ts";
import { runLoadline, spawnLoadline } from "#test/support/process.ts";

let simulator: RunningSimulator | undefined;
afterEach(async () => {
  await simulator?.close();
  simulator = undefined;
});

async function startWithClients(options: SimulatorOptions = {}, maxRetries = 0) {
  simulator = await startSimulator(options);
  const { url, getStats } = simulator;
  const common = { apiKey: "test", maxRetries };
  const openai = new OpenAI({ ...common, baseURL: `${url}/v1` });
  const azure = new AzureOpenAI({ ...common, endpoint: url, apiVersion: "2024-10-21" });
  const anthropic = new Anthropic({ ...common, baseURL: url });
  const sendCall = {
    openai: (extra = {}) => openai.chat.completions.create({ ...chat, ...extra }),
    azure: (extra = {}) => azure.chat.completions.create({ ...chat, ...extra }),
    anthropic: (extra = {}) => anthropic.messages.create({ ...message, ...extra }),
  };
  return { url, getStats, openai, anthropic, sendCall };
}

const messages = [{ role: "user" as const, content: "x".repeat(400) }];
const chat = { model: "gpt-4o", messages, max_tokens: 300 };
const message = { ...chat, model: "claude-opus-4-6" };

const parseErrorResponse = (provider: string, error) =>
  readResponse(provider, { status: error.status, error: error.error, headers: Object.fromEntries(error.headers) });

test("the SDKs' stream helpers assemble each API's response, and the stats match", async () => {
  const { openai, anthropic, sendCall, getStats } = await startWithClients({ output_tokens: 21 });
  const text = "sim ".repeat(21);
  const streamed = await openai.chat.completions
    .stream({ ...chat, n: 2, stream_options: { include_usage: true } })
    .finalChatCompletion();
  expect(streamed.choices.map((choice) => choice.message.content)).toEqual([text, text]);
  expect(streamed.usage).toMatchObject({ prompt_tokens: 100, completion_tokens: 42 });

  const response = await openai.responses.stream({ model: "gpt-4o", input: messages }).finalResponse();
  expect(response.output[0]).toMatchObject({ content: [{ text }] });
  const finalMessage = await anthropic.messages.stream(message).finalMessage();
  expect(finalMessage).toMatchObject({ content: [{ text }], usage: { input_tokens: 100, output_tokens: 21 } });
  const { data } = await openai.embeddings.create({ model: "text-embedding-3-small", input: ["abcd", "efgh"] });
  expect(data.map(({ embedding }) => embedding.length)).toEqual([4, 4]);
  expect((await sendCall.azure({ max_tokens: 5 })).choices[0]?.finish_reason).toBe("length");

  expect(getStats()).toMatchObject({ calls: 5, succeeded: 5, input_tokens: 402, output_tokens: 42 + 21 + 21 + 5 });
});

test.each([
  ["openai", 300],
  ["azure", 400],
  ["anthropic", 100],
] as const)("%s reserves %i tokens for 100 input tokens and max_tokens 300", async (provider, reservedTokens) => {
  const { sendCall } = await startWithClients({ limits: { tpm: reservedTokens } });
  await sendCall[provider]();
  // Azure's window can reset between two calls, but not twice.
  const rejection = await sendCall[provider]()
    .then(() => sendCall[provider]())
    .catch((error) => error);
  const parsed = parseErrorResponse(provider, rejection);
  expect(parsed).toMatchObject({ throttle_class: "tpm", provider_request_id: expect.any(String) });
  expect(parsed.retry_after_ms).toBeGreaterThan(0);
  expect(parsed.readings[0]).toMatchObject({ limit: reservedTokens });
});

describe.each(["openai", "azure", "anthropic"] as const)("%s", (provider) => {
  test.each(THROTTLE_CLASSES)("an injected %s error is classified as that class", async (fault) => {
    const { sendCall, getStats } = await startWithClients({ faults: [{ fault, rate: 1 }] });
    const parsed = parseErrorResponse(provider, await sendCall[provider]().catch((error) => error));
    // A burst and an RPM rejection have identical responses.
    expect(parsed.throttle_class).toBe(fault === "burst" ? "rpm" : fault);
    expect(getStats().classes).toEqual({ [fault]: 1 });
  });
});

test("a stream that breaks delivers some output and then throws", async () => {
  const { openai, anthropic, getStats } = await startWithClients({ faults: [{ fault: "broken_stream", rate: 1 }] });
  let text = "";
  const stream = anthropic.messages.stream(message).on("text", (delta) => {
    text += delta;
  });
  await expect(stream.finalMessage()).rejects.toThrow(/overloaded/i);
  expect(text).toMatch(/^sim /);
  await expect(openai.chat.completions.stream(chat).finalChatCompletion()).rejects.toThrow(/server had an error/);
  expect(getStats()).toMatchObject({ calls: 2, errors: 2, succeeded: 0 });
});

test("limits calls in flight, and releases their slots", async () => {
  const { sendCall, getStats } = await startWithClients({ limits: { concurrency: 2 }, latency_ms: 400 });
  await Promise.allSettled([1, 2, 3].map(() => sendCall.anthropic()));
  await sendCall.anthropic();
  expect(getStats()).toMatchObject({ succeeded: 3, classes: { concurrency: 1 } });
});

test("counts retries sent before retry-after", async () => {
  const { sendCall, getStats } = await startWithClients({ limits: { rpm: 1 } });
  for (let call = 0; call < 4; call++) await sendCall.openai().catch(() => {});
  expect(getStats()).toMatchObject({ throttled: 3, early_retries: 2 });
});

test("counts no early retries for SDKs that honour retry-after, even with identical requests", async () => {
  const { sendCall, getStats } = await startWithClients({ limits: { rpm: 1200 }, burst_seconds: 1 }, 50);
  await Promise.all(Array.from({ length: 40 }, () => sendCall.anthropic()));
  expect(getStats()).toMatchObject({ succeeded: 40, early_retries: 0 });
});

test("returns 400 naming the invalid field, and does not count the request", async () => {
  const { url, sendCall, getStats } = await startWithClients();
  await expect(sendCall.anthropic({ max_tokens: undefined, stream: true })).rejects.toThrow(/400.*max_tokens/);
  expect((await fetch(`${url}/v1/chat/completions`, { method: "POST", body: "{" })).status).toBe(400);
  expect((await fetch(`${url}/v1/nothing`)).status).toBe(404);
  expect(getStats().calls).toBe(0);
});

test("the command serves with its options, and prints its counts when stopped", async () => {
  const running = spawnLoadline(["simulate", "--port", "0", "--inject", "capacity=1"]);
  const [, baseURL] = await running.waitForOutput(/ANTHROPIC_BASE_URL=(\S+)/);
  const client = new Anthropic({ apiKey: "test", baseURL, maxRetries: 0 });
  const status = await client.messages.create(message).catch((error) => error.status);
  const { stdout } = await running.stop();
  expect(status).toBe(529);
  expect(stdout).toContain('"capacity": 1');
  expect((await runLoadline(["simulate", "--inject", "capacity=5"])).stderr).toContain("rate from 0 to 1");
});

import { describe, expect, test } from "vitest";
import { getBackoffRange } from "#client/call/caller.ts";
import { createLoadline } from "#client/index.ts";
import { queryTotals } from "#test/ingest/support.ts";
import { ADMIN_KEY } from "#test/support/api.ts";
import { setUpEmptyServer } from "#test/support/traffic.ts";
import {
  CHAT,
  COMPLETION,
  collectStream,
  createAnthropicClient,
  createOpenAiClient,
  formatEvent,
  MESSAGE,
  sendJson,
  startEventStream,
  startMockServer,
} from "./support.ts";

const server = setUpEmptyServer();

/** Makes a call through the client to a provider that sends `respond`, and returns the call's cost in Loadline. */
async function measureCost(
  respond: Parameters<typeof startMockServer>[0],
  callModel: (url: string, options: { fetch: typeof fetch }) => Promise<unknown>,
) {
  const loadline = createLoadline({ url: server.url, key: ADMIN_KEY });
  await callModel((await startMockServer(respond)).url, { fetch: loadline.fetch });
  await loadline.close();
  return (await queryTotals(server, ["cost_usd"])).cost_usd;
}

describe("cost", () => {
  const usage = { prompt_tokens: 100_000, completion_tokens: 10_000 };

  test.each([
    ["fast", 0.45],
    ["default", 0.225],
  ])("of a fast request that is served as %s", async (service_tier, expected) => {
    const cost = await measureCost(
      (response) => sendJson(response, 200, { ...COMPLETION, model: "gpt-5.1", service_tier, usage }),
      (url, options) =>
        createOpenAiClient(url, options).chat.completions.create({ ...CHAT, model: "gpt-5.1", service_tier: "fast" }),
    );
    expect(cost).toBeCloseTo(expected, 8);
  });

  test("of an alias is that of the model in the response, with the fees of its web searches", async () => {
    const output = [
      { type: "web_search_call", action: { type: "search" } },
      { type: "web_search_call", action: { type: "open_page" } },
    ];
    const cost = await measureCost(
      (response) =>
        sendJson(response, 200, { model: "gpt-5.1", output, usage: { input_tokens: 100_000, output_tokens: 10_000 } }),
      (url, options) => createOpenAiClient(url, options).responses.create({ model: "support", input: "Hello" }),
    );
    expect(cost).toBeCloseTo(0.235, 8);
  });

  test("of a compaction", async () => {
    const cost = await measureCost(
      (response) => sendJson(response, 200, { output: [], usage: { input_tokens: 100_000, output_tokens: 10_000 } }),
      (url, options) => createOpenAiClient(url, options).responses.compact({ model: "gpt-5.1", input: "Hello" }),
    );
    expect(cost).toBeCloseTo(0.225, 8);
  });

  test("of a fast stream with one-hour cache writes", async () => {
    const model = "claude-opus-5";
    const startUsage = {
      input_tokens: 1000,
      cache_creation_input_tokens: 10_000,
      cache_creation: { ephemeral_1h_input_tokens: 10_000 },
      speed: "fast",
    };
    const events = [
      { type: "message_start", message: { model, content: [], usage: startUsage } },
      { type: "message_delta", delta: {}, usage: { input_tokens: null, output_tokens: 1000 } },
      { type: "message_stop" },
    ];
    const cost = await measureCost(
      (response) => startEventStream(response).end(events.map(formatEvent).join("")),
      async (url, options) =>
        collectStream(
          await createAnthropicClient(url, options).beta.messages.create({
            ...MESSAGE,
            model,
            speed: "fast",
            stream: true,
          }),
        ),
    );
    // Twice the standard $5, $10 and $25.
    expect(cost).toBeCloseTo(0.26, 8);
  });

  test("of a stream of Gemini's Interactions API", async () => {
    const interaction = {
      usage: { total_input_tokens: 100_000, total_output_tokens: 4000, total_thought_tokens: 6000 },
    };
    const body = JSON.stringify({ model: "gemini-2.5-flash", input: "Hello", stream: true });
    const cost = await measureCost(
      (response) => startEventStream(response).end(formatEvent({ event_type: "interaction.complete", interaction })),
      async (url, { fetch }) => (await fetch(`${url}/v1beta/interactions`, { method: "POST", body })).text(),
    );
    expect(cost).toBeCloseTo(0.055, 8);
  });
});

test.each([
  ["OpenAI/JS 7.83.0", 30, [30_000, 30_000]],
  ["OpenAI/JS 7.83.0", 61, [375, 500]],
  ["AsyncAzureOpenAI/Python 3.3.1", 90, [375, 90_000]],
  ["OpenAI/Python 3.3.1", 121, [375, 500]],
  ["Anthropic/JS 1.25.0", 600, [375, 600_000]],
])("%s retries a retry-after of %i s within %j ms, if at all", (agent, seconds, expected) => {
  const headers = { request: { "user-agent": agent }, response: { "retry-after": String(seconds) } };
  expect(getBackoffRange("stainless", 1, headers, 0)).toEqual(expected);
});

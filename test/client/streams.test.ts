import type { ServerResponse } from "node:http";
import * as fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { EventWatcher } from "#client/observe/event-watcher.ts";
import {
  CHAT,
  collectStream,
  createAnthropicClient,
  createOpenAiClient,
  createTestClient,
  formatDelta,
  formatEvent,
  MESSAGE,
  sendJson,
  startEventStream,
  startMockServer,
  startSender,
  startTestSimulator,
} from "./support.ts";

const STREAM = { ...CHAT, stream: true as const };
const START = formatEvent({
  type: "message_start",
  message: { content: [], usage: { input_tokens: 9, output_tokens: 1 } },
});
const TEXT = formatEvent({ type: "content_block_delta", index: 0, delta: { type: "text_delta", text: "Hi" } });
const OVERLOADED = formatEvent({ type: "error", error: { type: "overloaded_error", message: "Overloaded" } });

describe.each([
  ["client", undefined],
  ["client", {}],
  ["proxy", undefined],
  ["proxy", {}],
])("%s with policy %j", (senderKind, policy) => {
  test("a chunk reaches the caller before the next is written", async () => {
    let openResponse: ServerResponse;
    const provider = await startMockServer((response) => {
      openResponse = response;
      startEventStream(response).write(formatDelta("one"));
    });
    const { url, fetch, collectRecords } = await startSender(senderKind, provider.url, "openai", { policy });
    const seen = [];
    for await (const chunk of await createOpenAiClient(url, { fetch }).chat.completions.create(STREAM)) {
      if (seen.push(chunk.choices[0].delta.content) === 1) openResponse!.end(`${formatDelta("two")}data: [DONE]\n\n`);
    }
    expect(seen).toEqual(["one", "two"]);
    expect(await collectRecords()).toMatchObject([{ status: 200, final: true }]);
  });

  test("usage is counted though the caller did not ask, and it sees no extra chunk", async () => {
    const simulator = await startTestSimulator({ output_tokens: 7 });
    const { url, fetch, collectRecords } = await startSender(senderKind, simulator.url, "openai", { policy });
    const { completions } = createOpenAiClient(url, { fetch }).chat;
    const defaultChunks = await collectStream(await completions.create(STREAM));
    const usageChunks = await collectStream(
      await completions.create({ ...STREAM, stream_options: { include_usage: true } }),
    );
    expect(defaultChunks.every((chunk) => chunk.choices.length === 1)).toBe(true);
    expect(usageChunks.at(-1)?.usage?.completion_tokens).toBe(7);
    expect((await collectRecords()).map((record) => record.output_tokens)).toEqual([7, 7]);
  });

  test("an error after output is partial, and is not retried", async () => {
    const provider = await startMockServer((response) => startEventStream(response).end(START + TEXT + OVERLOADED));
    const { url, fetch, collectRecords } = await startSender(senderKind, provider.url, "anthropic", { policy });
    const stream = await createAnthropicClient(url, { fetch }).messages.create({ ...MESSAGE, stream: true });
    await expect(collectStream(stream)).rejects.toThrow(/Overloaded/);
    expect(await collectRecords()).toMatchObject([
      { status: 200, throttle_class: "capacity", partial: true, input_tokens: 9 },
    ]);
    expect(provider.received).toHaveLength(1);
  });

  test("a connection that drops after output is partial, and the caller is told", async () => {
    let openResponse: ServerResponse;
    const provider = await startMockServer((response) => {
      openResponse = response;
      startEventStream(response).write(formatDelta("one"));
    });
    const { url, fetch, collectRecords } = await startSender(senderKind, provider.url, "openai", { policy });
    const readStream = async () => {
      for await (const _ of await createOpenAiClient(url, { fetch }).chat.completions.create(STREAM))
        openResponse.destroy();
    };
    await expect(readStream()).rejects.toThrow();
    expect(await collectRecords()).toMatchObject([{ partial: true, error: expect.any(String), final: true }]);
  });

  test("a caller that stops reading closes the provider's connection, and has not failed", async () => {
    let closed = false;
    const provider = await startMockServer((response) =>
      startEventStream(response)
        .on("close", () => (closed = true))
        .write(formatDelta("one")),
    );
    const { url, fetch, collectRecords } = await startSender(senderKind, provider.url, "openai", { policy });
    for await (const _ of await createOpenAiClient(url, { fetch }).chat.completions.create(STREAM)) break;
    await vi.waitFor(() => expect(closed).toBe(true), 5000);
    const [record] = await collectRecords();
    expect([record.status, record.error, record.partial]).toEqual([200, undefined, undefined]);
  });
});

test("with a policy, retries an error before any output transparently", async () => {
  const provider = await startMockServer((response, _, index) =>
    startEventStream(response).end(START + (index === 0 ? OVERLOADED : TEXT + formatEvent({ type: "message_stop" }))),
  );
  const { fetch, collectRecords } = await createTestClient({ policy: { retry: { base_delay: 10 } } });
  const events = await collectStream(
    await createAnthropicClient(provider.url, { fetch }).messages.create({ ...MESSAGE, stream: true }),
  );
  expect(events.map(({ type }) => type)).toEqual(["message_start", "content_block_delta", "message_stop"]);
  expect(await collectRecords()).toMatchObject([
    { throttle_class: "capacity", final: false },
    { attempt: 2, final: true },
  ]);
});

test("omits stream_options from later calls once a server rejects it", async () => {
  const provider = await startMockServer((response, { body }) =>
    body.includes("stream_options")
      ? sendJson(response, 400, { error: { message: "Unrecognized request argument supplied: stream_options" } })
      : startEventStream(response).end(`${formatDelta("one")}data: [DONE]\n\n`),
  );
  const { fetch } = await createTestClient();
  for (const _ of [1, 2])
    expect(
      await collectStream(await createOpenAiClient(provider.url, { fetch }).chat.completions.create(STREAM)),
    ).toHaveLength(1);
  expect(provider.received).toHaveLength(3);
});

test("a stream that nobody reads is still recorded, as is one that ends early", async () => {
  const provider = await startMockServer((response) => startEventStream(response).end(formatDelta("one")));
  const { loadline, fetch, collectRecords } = await createTestClient();
  await createOpenAiClient(provider.url, { fetch }).chat.completions.create(STREAM);
  await vi.waitFor(() => expect(loadline.status().shipping.buffered).toBe(1));
  expect(await collectRecords()).toMatchObject([{ partial: true, error: "The stream ended before its last event" }]);
});

test("Azure's failed response takes its cause from the event after it", () => {
  const watcher = new EventWatcher(false);
  const created = formatEvent({
    type: "response.created",
    response: { error: null, text: { format: { type: "text" } } },
  });
  const failed = formatEvent({ type: "response.failed", response: { error: null } });
  watcher.write(Buffer.from(created + failed + formatEvent({ type: "error", error: { code: "too_many_requests" } })));
  expect(watcher).toMatchObject({ error: expect.stringContaining("too_many_requests"), outputBegan: false });
});

test("however a stream is cut into chunks, the bytes and the usage are the same", async () => {
  const usage = { prompt_tokens: 3, completion_tokens: 2 };
  const [before, hidden] = [
    formatDelta('é😀 "error": {"usage": {'),
    `data: ${JSON.stringify({ choices: [], usage })}\r\n`,
  ];
  const bytes = Buffer.from(`${before}${hidden}\r\ndata: [DONE]`);
  const property = fc.property(fc.uniqueArray(fc.nat(bytes.length)), (cuts) => {
    const watcher = new EventWatcher(true);
    const offsets = [0, ...cuts.sort((a, b) => a - b), bytes.length];
    const forwarded = offsets.slice(1).map((end, index) => watcher.write(bytes.subarray(offsets[index], end)));
    expect(Buffer.concat([...forwarded, watcher.end() ?? Buffer.alloc(0)]).toString()).toBe(
      `${before}\r\ndata: [DONE]`,
    );
    expect(watcher).toMatchObject({ fields: { usage }, error: undefined, complete: true });
  });
  await fc.assert(property, { seed: 1 });
});

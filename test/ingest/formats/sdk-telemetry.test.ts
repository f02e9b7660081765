import { createOpenAI } from "@ai-sdk/openai";
import { LegacyOpenTelemetry, OpenTelemetry } from "@ai-sdk/otel";
import { trace } from "@opentelemetry/api";
import { embed, generateText, streamText, type Telemetry } from "ai";
import { describe, expect, onTestFinished, test } from "vitest";
import {
  createAnthropicClient,
  MESSAGE,
  sendCompletion,
  sendJson,
  sendRateLimit,
  startMockServer,
} from "#test/client/support.ts";
import { setUpEmptyServer } from "#test/support/traffic.ts";
import { runQuery } from "../support.ts";
import { createTracing } from "./telemetry.ts";

const server = setUpEmptyServer();

const METRICS = ["attempts", "throttled", "requests", "failed_requests"];
const CALLER = { tenant: "acme", workload: "summarize", "labels.feature": "search" };
const queryCounts = () => runQuery(server, METRICS, { group_by: Object.keys(CALLER) });

/** A provider that throttles its first `failureCount` calls. */
async function createFlakyProvider(failureCount: number) {
  const { url } = await startMockServer((response, _, index) =>
    index < failureCount ? sendRateLimit(response, 1) : sendCompletion(response),
  );
  return createOpenAI({ baseURL: `${url}/v1`, apiKey: "test" });
}

const createCallOptions = (integration: Telemetry) => ({
  runtimeContext: { tenant: "acme", workload: "summarize", loadline: { labels: { feature: "search" } } },
  telemetry: {
    integrations: [integration],
    functionId: "summarize",
    includeRuntimeContext: { tenant: true, workload: true, loadline: true },
  },
});

describe.each([
  ["OpenTelemetry", "gen_ai", (tracer) => new OpenTelemetry({ tracer, runtimeContext: true })],
  ["OpenTelemetry", "application", (tracer) => new OpenTelemetry({ tracer, runtimeContext: true })],
  ["LegacyOpenTelemetry", "ai", (tracer) => new LegacyOpenTelemetry({ tracer })],
])("ai 7 with %s and the tracer %s", (_, tracerName, createIntegration) => {
  function setUpTelemetry() {
    const { provider, flush } = createTracing(server.url, "protobuf");
    return { options: createCallOptions(createIntegration(provider.getTracer(tracerName))), flush };
  }

  test("attributes a success to its caller, and marks its attempts as a lower bound", async () => {
    const { options, flush } = setUpTelemetry();
    // Without a workload in the context, it is the `functionId`.
    options.telemetry.includeRuntimeContext.workload = false;
    await generateText({ model: (await createFlakyProvider(1)).chat("gpt-4o"), prompt: "Hello", ...options });
    await flush();
    const { rows, bounds } = await queryCounts();
    expect(rows).toEqual([{ ...CALLER, attempts: 1, throttled: 0, requests: 1, failed_requests: 0 }]);
    expect(bounds.attempts).toBe("lower");
  });

  test.each([
    [
      "streamText",
      (openai, options) =>
        streamText({ model: openai.chat("gpt-4o"), prompt: "Hello", onError() {}, ...options }).consumeStream(),
    ],
    [
      "embed",
      (openai, options) =>
        expect(
          embed({ model: openai.embedding("text-embedding-3-small"), value: "Hello", ...options }),
        ).rejects.toThrow(),
    ],
  ])("counts a rejected %s as one failed request of three throttled attempts", async (_, callModel) => {
    const { options, flush } = setUpTelemetry();
    await callModel(await createFlakyProvider(3), options);
    await flush();
    expect((await queryCounts()).rows).toEqual([
      { ...CALLER, attempts: 3, throttled: 3, requests: 1, failed_requests: 1 },
    ]);
  });
});

test("enrichSpan attributes a call whose ancestors are in a later export", async () => {
  const { provider, flush } = createTracing(server.url, "protobuf", { maxExportBatchSize: 1 });
  const integration = new OpenTelemetry({
    tracer: provider.getTracer("gen_ai"),
    enrichSpan: ({ runtimeContext }) => ({ "loadline.tenant": String(runtimeContext?.tenant) }),
  });
  await generateText({
    model: (await createFlakyProvider(0)).chat("gpt-4o"),
    prompt: "Hello",
    ...createCallOptions(integration),
  });
  await flush();
  await provider.shutdown();
  expect((await runQuery(server, ["attempts"], { group_by: ["tenant"] })).rows).toEqual([
    { tenant: "acme", attempts: 1 },
  ]);
});

test("the Anthropic SDK's own span has its retries, compaction and one-hour cache writes", async () => {
  const { provider, flush } = createTracing(server.url, "protobuf");
  trace.setGlobalTracerProvider(provider);
  onTestFinished(() => trace.disable());
  const usage = {
    input_tokens: 1000,
    output_tokens: 100,
    cache_creation_input_tokens: 2000,
    cache_creation: { ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 2000 },
    iterations: [{ type: "compaction", input_tokens: 50_000, output_tokens: 1000 }],
  };
  const message = { id: "msg_0123456789012345678901", type: "message", model: MESSAGE.model, content: [], usage };
  const { url } = await startMockServer((response, _, index) =>
    index === 0 ? sendRateLimit(response, 1) : sendJson(response, 200, message),
  );
  await createAnthropicClient(url).beta.messages.create(MESSAGE);
  await flush();
  // 51,000 tokens in at $3, 2,000 written at $6, and 1,100 out at $15.
  expect((await runQuery(server, ["attempts", "input_tokens", "output_tokens", "cost_usd"])).rows).toEqual([
    { attempts: 2, input_tokens: 53_000, output_tokens: 1100, cost_usd: expect.closeTo(0.1815, 8) },
  ]);
});

import { context, SpanStatusCode, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { OTLPLogExporter as JsonLogs } from "@opentelemetry/exporter-logs-otlp-http";
import { OTLPLogExporter as ProtobufLogs } from "@opentelemetry/exporter-logs-otlp-proto";
import { ProtobufTraceSerializer } from "@opentelemetry/otlp-transformer";
import { LoggerProvider } from "@opentelemetry/sdk-logs";
import { TracerProvider } from "@opentelemetry/sdk-trace";
import { generateText, streamText } from "ai-6";
import { createOpenAI } from "ai-6-openai";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { convertSpans } from "#ingest/formats/otlp/convert-spans.ts";
import { decodeSpans } from "#ingest/formats/otlp/request.ts";
import { UserError } from "#lib/util/errors.ts";
import { sendCompletion, sendRateLimit, startMockServer, startTestSimulator } from "#test/client/support.ts";
import { ADMIN_KEY } from "#test/support/api.ts";
import { setUpEmptyServer } from "#test/support/traffic.ts";
import { queryTotals, readRecentFixture, runQuery } from "../support.ts";
import { CHAT_ATTRIBUTES, createExporterOptions, createTracing, ENCODINGS } from "./telemetry.ts";

const createAiModel = (url: string) => createOpenAI({ baseURL: `${url}/v1`, apiKey: "test" }).chat("gpt-4o");

const server = setUpEmptyServer();
context.setGlobalContextManager(new AsyncLocalStorageContextManager());

describe.each(ENCODINGS)("the real exporter, in %s", (encoding) => {
  test("counts model calls once, in one task, and ignores the spans around them", async () => {
    const { tracer, flush } = createTracing(server.url, encoding);
    const agent = tracer.startSpan("invoke_agent", {
      attributes: { ...CHAT_ATTRIBUTES, "gen_ai.operation.name": "invoke_agent" },
    });
    const startChildSpan = (attributes: object) =>
      tracer.startSpan(
        "call",
        { attributes: { "loadline.tenant": "顧客", ...attributes } },
        trace.setSpan(context.active(), agent),
      );
    startChildSpan({ ...CHAT_ATTRIBUTES, "loadline.queue_delay_ms": 2500 }).end();
    startChildSpan({
      "gen_ai.system": "az.ai.openai",
      "gen_ai.request.model": "gpt-4o",
      "gen_ai.usage.prompt_tokens": 50,
      "gen_ai.usage.completion_tokens": 5,
    }).end();
    startChildSpan({
      "gen_ai.operation.name": "chat",
      "gen_ai.system": "openai",
      "gen_ai.request.model": "gpt-4o",
      "error.type": "429",
    })
      .setStatus({ code: SpanStatusCode.ERROR })
      .end();
    startChildSpan({ "db.system": "postgresql" }).end();
    agent.end();
    await flush();

    const metrics = ["attempts", "throttled", "input_tokens", "tasks", "oldest_queue_age_ms"];
    const { rows, bounds } = await runQuery(server, metrics, { group_by: ["tenant"] });
    expect(rows).toEqual([
      { tenant: "顧客", attempts: 3, throttled: 1, input_tokens: 150, tasks: 1, oldest_queue_age_ms: 2500 },
    ]);
    expect(bounds.throttled).toBe("lower");
    expect(await queryTotals(server, ["input_tokens"], { provider: ["azure"] })).toEqual({ input_tokens: 50 });
  });

  test("ingests the telemetry of ai 6: each attempt, and its usage once", async () => {
    const { tracer, flush } = createTracing(server.url, encoding);
    const experimental_telemetry = { isEnabled: true, tracer, metadata: { tenant: "acme" } };
    const flaky = await startMockServer((response, _, index) =>
      index === 0 ? sendRateLimit(response) : sendCompletion(response),
    );
    await generateText({ model: createAiModel(flaky.url), prompt: "Hello", experimental_telemetry });
    const stream = streamText({
      model: createAiModel((await startTestSimulator()).url),
      prompt: "Hello",
      experimental_telemetry,
    });
    await stream.consumeStream();
    const { inputTokens = 0 } = await stream.usage;
    await flush();

    const { rows, bounds } = await runQuery(server, ["attempts", "throttled", "requests", "input_tokens"], {
      group_by: ["tenant", "provider"],
    });
    expect(rows).toEqual([
      { tenant: "acme", provider: "openai", attempts: 3, throttled: 1, requests: 2, input_tokens: 11 + inputTokens },
    ]);
    expect(bounds).toEqual({});
  });

  test("ingests the inference event from logs, and no other record", async () => {
    const exporter = new (encoding === "json" ? JsonLogs : ProtobufLogs)(createExporterOptions(server.url, "logs"));
    const records: any[] = [];
    const processor = {
      onEmit: (record: unknown) => records.push(record),
      forceFlush: async () => {},
      shutdown: async () => {},
    };
    const logger = new LoggerProvider({ processors: [processor] }).getLogger("test");
    logger.emit({ eventName: "gen_ai.client.inference.operation.details", attributes: CHAT_ATTRIBUTES });
    logger.emit({ eventName: "gen_ai.user.message", attributes: CHAT_ATTRIBUTES });
    logger.emit({ body: "Started" });
    expect(await new Promise((resolve) => exporter.export(records, resolve))).toMatchObject({ code: 0 });
    expect(await queryTotals(server, ["attempts", "input_tokens"])).toEqual({ attempts: 1, input_tokens: 100 });
  });
});

// Captured from each library around the real SDKs: a success and a 429 at each provider.
test.each(["openinference", "openlit", "openllmetry"])("%s counts a nested call once, with its cache", async (name) => {
  expect((await server.post("/v1/traces", readRecentFixture(`otlp-${name}.json`))).body).toEqual({});
  const metrics = ["attempts", "throttled", "input_tokens", "quota_tokens"];
  expect(await queryTotals(server, metrics, { provider: ["anthropic"] })).toEqual({
    attempts: 2,
    throttled: 1,
    input_tokens: 1000,
    quota_tokens: 820,
  });
  expect(await queryTotals(server, ["input_tokens"], { model: ["gpt-4o"] })).toEqual({ input_tokens: 1000 });
});

test("links Bifrost's per-attempt spans into one request", async () => {
  const { tracer, flush } = createTracing(server.url, "protobuf");
  const shared = { ...CHAT_ATTRIBUTES, "bifrost.request.id": "r1", "bifrost.customer.name": "acme" };
  const root = tracer.startSpan("/v1/chat/completions", { kind: 1, attributes: shared });
  const parentContext = trace.setSpan(context.active(), root);
  const throttled = { "gen_ai.usage.input_tokens": undefined, "gen_ai.error.code": "429", "bifrost.retries": 0 };
  tracer
    .startSpan("llm.call", { attributes: { ...shared, ...throttled } }, parentContext)
    .setStatus({ code: 2 })
    .end();
  tracer.startSpan("retry.attempt.1", { attributes: { ...shared, "bifrost.retries": 1 } }, parentContext).end();
  root.end();
  await flush();
  expect(await queryTotals(server, ["attempts", "requests", "input_tokens"], { tenant: ["acme"] })).toEqual({
    attempts: 2,
    requests: 1,
    input_tokens: 100,
  });
});

function buildExportRequest(...attributeSets: object[]): Uint8Array {
  const tracer = new TracerProvider().getTracer("test");
  const spans = attributeSets.map((attributes: any) => tracer.startSpan("chat", { attributes }));
  for (const span of spans) span.end();
  return ProtobufTraceSerializer.serializeRequest(spans as any)!;
}

test("responses follow the specification: partial success, empty requests and errors", async () => {
  const postProtobuf = (body: Uint8Array) =>
    fetch(`${server.url}/v1/traces`, {
      method: "POST",
      headers: { authorization: `Bearer ${ADMIN_KEY}`, "content-type": "application/x-protobuf" },
      body: body as BodyInit,
    });
  const partialResponse = await postProtobuf(buildExportRequest(CHAT_ATTRIBUTES, { "gen_ai.operation.name": "chat" }));
  expect([partialResponse.status, partialResponse.headers.get("content-type")]).toEqual([
    200,
    "application/x-protobuf",
  ]);
  const { partialSuccess } = ProtobufTraceSerializer.deserializeResponse(
    new Uint8Array(await partialResponse.arrayBuffer()),
  );
  expect(Number(partialSuccess?.rejectedSpans)).toBe(1);
  expect(partialSuccess?.errorMessage).toContain("gen_ai.request.model");

  const empty = await postProtobuf(new Uint8Array());
  expect([empty.status, await empty.text()]).toEqual([200, ""]);
  expect(await server.post("/v1/logs", {})).toMatchObject({ status: 200, body: {} });
  expect((await postProtobuf(buildExportRequest(CHAT_ATTRIBUTES).subarray(0, 90))).status).toBe(400);
  expect(await server.post("/v1/traces", '{"resourceSpans": [')).toMatchObject({ status: 400, body: { code: 3 } });
  expect(await queryTotals(server, ["attempts"])).toEqual({ attempts: 1 });
});

test("a corrupted export is decoded or throws UserError", async () => {
  const bodies = [
    Buffer.from(buildExportRequest(CHAT_ATTRIBUTES, CHAT_ATTRIBUTES)),
    Buffer.from(readRecentFixture("otlp-openlit.json")),
  ];
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 6 });
  await fc.assert(
    fc.property(fc.constantFrom(...bodies), edits, fc.constantFrom("traces", "logs"), (clean, changes, signal) => {
      const body = Buffer.from(clean);
      for (const [offset, byte] of changes) body[offset % body.length] = byte;
      try {
        Array.from(convertSpans(decodeSpans(body, signal)));
      } catch (error) {
        expect(error).toBeInstanceOf(UserError);
      }
    }),
    { seed: 6, numRuns: 2000 },
  );
});

import { describe, expect, test } from "vitest";
import { describeCall } from "#client/call/call.ts";
import { envoyFormat } from "#ingest/formats/envoy.ts";
import { kongFormat } from "#ingest/formats/kong.ts";
import { litellmFormat } from "#ingest/formats/litellm.ts";
import { nativeFormat } from "#ingest/formats/native.ts";
import { calculateCharge } from "#lib/providers/charge.ts";
import { getPoolName } from "#lib/providers/names.ts";
import { setUpEmptyServer } from "#test/support/traffic.ts";
import { decodeBody, queryTotals, readRecentFixture } from "../support.ts";
import { CHAT_ATTRIBUTES, createTracing, ENCODINGS } from "./telemetry.ts";

const server = setUpEmptyServer();

const decodeEntry = (entry: object, format = nativeFormat) => decodeBody(JSON.stringify(entry), format, Date.now())[0];
const loadEntry = (name: string) => [JSON.parse(readRecentFixture(name))].flat()[0];

describe("a native record's url and request_params", () => {
  test.each([
    ["https://api.groq.com/openai/v1/chat/completions", { model: "llama", max_tokens: 50, n: 2 }, "groq/default/llama"],
    [
      "https://east.openai.azure.com/openai/deployments/chat/chat/completions?api-version=1",
      {},
      "azure/east/chat/chat",
    ],
    [
      "https://east.services.ai.azure.com/anthropic/v1/messages",
      { model: "claude-opus-5" },
      "azure/east/claude-opus-5/claude-opus-5",
    ],
    [
      "https://bedrock-mantle.us-east-1.api.aws/v1/responses",
      { model: "openai.gpt-5.5" },
      "bedrock/mantle/openai.gpt-5.5@us-east-1",
    ],
    [
      "https://bedrock-runtime.eu-west-1.amazonaws.com/model/nova-v1%3A0/converse",
      { inferenceConfig: { maxTokens: 9 } },
      "bedrock/default/nova-v1:0@eu-west-1",
    ],
    [
      "https://aiplatform.us.rep.googleapis.com/v1/projects/p/locations/us/publishers/google/models/gemini-3.5-flash:generateContent",
      {},
      "vertex/default/gemini-3.5-flash@us",
    ],
    [
      "https://generativelanguage.googleapis.com/v1beta/interactions",
      { model: "gemini-3.5-flash" },
      "gemini/default/gemini-3.5-flash",
    ],
    [
      "https://eu.api.openai.com/v1/responses/compact",
      { model: "gpt-5.4", service_tier: "fast" },
      "openai/default/gpt-5.4@eu",
    ],
    [
      "https://api.anthropic.com/v1/messages",
      { model: "claude-opus-5", speed: "fast" },
      "anthropic/default/claude-opus-5:fast",
    ],
    ["http://llm.internal/v1/messages", { model: "local" }, "anthropic/default/local"],
  ])("%s gives the client's labels", (url, request_params, pool) => {
    const call = describeCall({ url, headers: {}, body: JSON.stringify(request_params) }, {});
    const record = decodeEntry({ url, request_params, status: 200 });
    expect(record).toMatchObject({ labels: call.labels, max_tokens: call.max_tokens ?? null });
    expect(getPoolName(record.labels)).toBe(pool);
  });

  test("the record's own fields take precedence, except an SDK's vendor over a known host", () => {
    const record = { url: "https://api.groq.com/openai/v1/chat/completions", model: "llama", status: 200 };
    expect(decodeEntry({ ...record, provider: "openai" }).labels.provider).toBe("groq");
    expect(decodeEntry({ ...record, provider: "groq-eu", account: "a" }).labels).toMatchObject({
      provider: "groq-eu",
      account: "a",
    });
  });

  test("the tier in the response replaces the requested one", () => {
    const record = { provider: "openai", request_params: { model: "gpt-5.1", service_tier: "priority" }, status: 200 };
    const tiers = [undefined, "default", "flex", "gold"].map(
      (service_tier) => decodeEntry({ ...record, service_tier }).labels.service_tier,
    );
    expect(tiers).toEqual(["priority", null, "flex", "gold"]);
  });

  test.each(["/api/chat", "http://[", 7, { path: "/" }])("the url %j is ignored", (url) => {
    expect(decodeEntry({ url, provider: "openai", model: "gpt-4o", status: 200 }).labels.provider).toBe("openai");
    expect(decodeEntry({ url, model: "gpt-4o", status: 200 })).toMatchObject({ field: "provider" });
  });
});

describe("quota tokens", () => {
  const USAGE = { input_tokens: 1000, cache_read_tokens: 600, output_tokens: 100, max_tokens: 4000, status: 200 };
  const THROTTLED = { estimated_tokens: 1000, max_tokens: 4000, status: 429 };
  const PROVISIONED_ERROR = "Requests to the ChatCompletions_Create Operation have exceeded provisioned throughput.";
  test.each([
    ["bedrock", "us.anthropic.claude-opus-4-7", USAGE, 900],
    ["bedrock", "global.anthropic.claude-opus-4-8", USAGE, 1900],
    ["bedrock", "us.anthropic.claude-opus-5-5", USAGE, 1400],
    ["bedrock", "us.openai.gpt-5.6-sol", USAGE, 1400],
    ["bedrock", "anthropic.claude-opus-4-8", { ...USAGE, account: "mantle" }, 500],
    ["azure", "gpt-4o", USAGE, 5000],
    ["azure", "gpt-4o", { ...USAGE, headers: { "azure-openai-deployment-utilization": "40%" } }, 500],
    ["azure", "gpt-4o", { ...THROTTLED, error: PROVISIONED_ERROR }, 0],
    ["azure", "support", { ...USAGE, response_model: "claude-opus-5" }, 500],
    ["azure", "claude-opus-5", THROTTLED, 0],
  ])("%s %s %j", (provider, model, fields, expected) =>
    expect(calculateCharge(decodeEntry({ provider, model, ...fields })).tokens).toBe(expected),
  );
});

test("a fast response's limits are those of the fast quota", () => {
  const headers = { "anthropic-fast-input-tokens-limit": "500", "anthropic-ratelimit-input-tokens-limit": "100" };
  const record = { provider: "anthropic", model: "claude-opus-5", status: 200, headers };
  expect(decodeEntry(record)).toMatchObject({ labels: { service_tier: "fast" }, readings: [{ limit: 500 }] });
  expect(decodeEntry({ ...record, usage: { speed: "standard" } })).toMatchObject({
    labels: { service_tier: null },
    readings: [{ limit: 100 }],
  });
});

test("a success without readable usage is unpriced, and Sources says so", async () => {
  const call = { provider: "openai", model: "gpt-4o", status: 200 };
  await server.post("/api/v1/ingest", [
    call,
    { ...call, usage: { words: 5 } },
    { ...call, status: 500 },
    { ...call, input_tokens: 5 },
    { ...call, cache_hit: true },
  ]);
  expect(await queryTotals(server, ["unpriced_attempts"])).toEqual({ unpriced_attempts: 2 });
  await server.services.ingest.counters.flush();
  const { sources } = (await server.get("/api/v1/sources")).body;
  expect(sources.find(({ format }) => format === "native").missing).toContainEqual(
    expect.objectContaining({ fields: "usage" }),
  );
});

describe("gateways", () => {
  test.each([
    "Model rate limit exceeded. RPM limit=10, current usage=10",
    "Deployment over defined rpm limit=10. current usage=10",
  ])("LiteLLM's own limiter is not the provider: %s", (message) => {
    const entry = loadEntry("litellm-429-provider.json");
    const error_information = {
      ...entry.error_information,
      error_message: `litellm.RateLimitError: ${message}`,
      error_rate_limit_category: "vendor_rate_limit",
      error_rate_limit_type: null,
    };
    expect(decodeEntry({ ...entry, error_information }, litellmFormat)).toMatchObject({
      throttle_class: "rpm",
      throttled_by: "gateway",
      readings: [],
    });
  });

  const ENVOY_FAILURE = {
    start_time: new Date().toISOString(),
    response_code: 429,
    "gen_ai.request.model": "gpt-4o",
    "gen_ai.provider.name": null,
  };
  test.each([
    [{ ":authority": "east.openai.azure.com" }, "azure"],
    [{ backend: "default/groq-main/route/chat/rule/0/ref/0" }, "groq"],
    [{ upstream_cluster: "httproute/default/azure-chat/rule/0" }, "azure"],
    [{}, "openai"],
    [{ "gen_ai.request.model": "house-model" }, "envoy"],
    [{ response_flags: "RL" }, "envoy"],
  ])("Envoy's 429 without a backend name and with %j is at %s", (fields, provider) =>
    expect(decodeEntry({ ...ENVOY_FAILURE, ...fields }, envoyFormat).labels.provider).toBe(provider),
  );

  test("Envoy's own request id is not the provider's", () => {
    const readRequestId = (upstream_request_id: string) =>
      decodeEntry({ ...ENVOY_FAILURE, "x-request-id": "own", upstream_request_id }, envoyFormat).provider_request_id;
    expect([readRequestId("own"), readRequestId("req_1")]).toEqual([null, "req_1"]);
  });

  test("each maps its custom labels", () => {
    const litellm = loadEntry("litellm-success.json");
    litellm.request_tags = ["User-Agent: curl", "environment:prod", "nightly", "beta"];
    litellm.metadata.requester_metadata = { feature: "search", environment: "dev", apiKey: "CANARY", headers: {} };
    expect(decodeEntry(litellm, litellmFormat).custom_labels).toEqual({
      feature: "search",
      environment: "prod",
      tag: "beta,nightly",
    });
    const kong = loadEntry("kong-success.json");
    kong.request.headers["x-loadline-label-feature"] = "search";
    expect(decodeEntry(kong, kongFormat).custom_labels).toEqual({ feature: "search" });
    const envoy = { ...ENVOY_FAILURE, "labels.feature": "search", "x-loadline-label-team": "-" };
    expect(decodeEntry(envoy, envoyFormat).custom_labels).toEqual({ feature: "search" });
  });
});

test.each(ENCODINGS)("OTLP %s maps custom labels", async (encoding) => {
  const { tracer, flush } = createTracing(server.url, encoding);
  const labels = {
    "deployment.environment.name": "prod",
    "service.name": "api",
    "service.version": "1.2",
    "loadline.labels.équipe": "core",
  };
  tracer.startSpan("chat", { attributes: { ...CHAT_ATTRIBUTES, ...labels } }).end();
  await flush();
  const { records } = (
    await server.post("/api/v1/records", { from: new Date(Date.now() - 60_000), to: new Date(Date.now() + 60_000) })
  ).body;
  expect(records.map((record) => record.labels)).toEqual([
    { environment: "prod", service: "api", version: "1.2", équipe: "core" },
  ]);
});

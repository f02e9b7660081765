import { expect, test } from "vitest";
import { expectVerified, setUpEmptyServer } from "#test/support/traffic.ts";
import { queryTotals, RECENT_TIME, readRecentFixture, runQuery } from "../support.ts";

const server = setUpEmptyServer();
const postLog = async (format: string, body: unknown) => (await server.post(`/api/v1/ingest${format}`, body)).body;
const loadEntry = (name: string) => JSON.parse(readRecentFixture(name));
const queryByLabel = async (label: string, metrics: string[]) =>
  Object.fromEntries(
    (await runQuery(server, metrics, { group_by: [label] })).rows.map((row: any) => [
      row[label],
      metrics.map((metric) => row[metric]),
    ]),
  );

test("a real LiteLLM's log gives its requests, as lower bounds, and counts once when resent", async () => {
  const body = readRecentFixture("litellm-1.82-proxy-capture.json");
  expect(await postLog("/litellm", body)).toMatchObject({ accepted: 8, rejected: 0 });
  expect(await postLog("/litellm", body)).toMatchObject({ accepted: 0, duplicates: 8 });

  const metrics = ["attempts", "throttled", "requests", "failed_requests", "fallback_rate", "input_tokens"];
  const { rows, bounds } = await runQuery(server, metrics, { filter: { tenant: ["end-user-7"] } });
  expect(rows).toEqual([
    { attempts: 8, throttled: 4, requests: 6, failed_requests: 2, fallback_rate: 1 / 6, input_tokens: 11_500 },
  ]);
  expect(bounds).toMatchObject({ attempts: "lower", throttled: "lower" });
  expect(await queryByLabel("throttle_class", ["attempts"])).toEqual({ null: [4], tpm: [3], billing: [1] });
});

test.each([
  ["litellm", "litellm-429-own-limit.json"],
  ["kong", "kong-429-own-limit.json"],
])("%s's own 429 is throttling, but charges no pool", async (format, name) => {
  expect(await postLog(`/${format}`, readRecentFixture(name))).toMatchObject({ accepted: 1 });
  expect(await queryByLabel("throttled_by", ["throttled", "quota_tokens"])).toEqual({ gateway: [1, 0] });
});

test("a cache hit charges no pool and has no cost", async () => {
  const [call] = loadEntry("litellm-success.json");
  await postLog("/litellm", { ...call, cache_hit: true });
  expect(await queryTotals(server, ["attempts", "quota_tokens", "cost_usd"])).toEqual({
    attempts: 1,
    quota_tokens: 0,
    cost_usd: 0,
  });
});

test("Azure's resource and deployment come from the base URL", async () => {
  const [call] = loadEntry("litellm-success.json");
  const api_base = "https://west.openai.azure.com/openai/deployments/chat/chat/completions?api-version=2024-10-21";
  await postLog("/litellm", { ...call, custom_llm_provider: "azure", model: "gpt-4o", api_base });
  expect(await queryByLabel("pool", ["attempts"])).toEqual({ "azure/west/chat/gpt-4o": [1] });
});

test("Kong's log gives tokens, tenant and headroom, and an unlinked failure is an upper bound", async () => {
  await postLog("/kong", [loadEntry("kong-success.json"), loadEntry("kong-429-provider.json")]);
  const { rows, bounds } = await runQuery(server, ["attempts", "throttled", "input_tokens", "failed_requests"], {
    filter: { tenant: ["acme"] },
  });
  expect(rows).toEqual([{ attempts: 2, throttled: 1, input_tokens: 1650, failed_requests: 1 }]);
  expect(bounds.failed_requests).toBe("upper");
  expect((await queryTotals(server, ["tpm_headroom"])).tpm_headroom).toBeLessThanOrEqual(1000 / 80_000);
});

test("Envoy's log gives the same directly and as either shipper wraps it", async () => {
  const log = readRecentFixture("envoy-access-log.ndjson");
  const lines = log.trim().split("\n");
  expect(await postLog("/envoy", log)).toMatchObject({ accepted: 3, skipped: 1, rejected: 0 });
  const vector = lines.map((message) => ({ message, source_type: "file", timestamp: new Date() }));
  const fluentBit = lines.map((log) => ({ date: Date.now() / 1000, log }));
  for (const body of [vector, fluentBit]) expect(await postLog("/envoy", body)).toMatchObject({ duplicates: 3 });
  expect(await queryByLabel("throttled_by", ["attempts", "input_tokens"])).toEqual({
    null: [1, 930],
    provider: [3, 0],
    gateway: [1, 0],
  });
});

const testBothOrders = test.each(["first", "last"]);
async function sendBoth(order: string, nativeRecords: object[], format: string, gatewayEntries: object[]) {
  const sends = [() => postLog("", nativeRecords), () => postLog(format, gatewayEntries)];
  for (const send of order === "first" ? sends : sends.toReversed())
    expect(await send()).toMatchObject({ rejected: 0 });
}

testBothOrders("merges a call that both Kong and a client (%s) report", async (order) => {
  const nativeRecord = {
    ts: RECENT_TIME,
    provider: "anthropic",
    model: "claude-sonnet-4-5",
    status: 200,
    provider_request_id: "req_sample0003",
    queue_delay_ms: 7000,
  };
  await sendBoth(order, [nativeRecord], "/kong", [loadEntry("kong-success.json")]);
  expect(await queryByLabel("tenant", ["attempts", "oldest_queue_age_ms", "input_tokens"])).toEqual({
    acme: [1, 7000, 1650],
  });
  await expectVerified(server);
});

testBothOrders(
  "LiteLLM and the proxy behind it (%s) count each attempt once, under LiteLLM's tenant",
  async (order) => {
    const via = `127.0.0.1:4291/${order}`;
    const [, failure, success] = loadEntry("litellm-1.82-proxy-capture.json");
    const logged = [failure, success].map((call) => ({ ...call, api_base: `http://${via}/v1` }));
    const createProxyAttempt = (seconds: number, attempt: number, outcome: object) => ({
      ts: Math.ceil(seconds * 1000) + 1,
      provider: "openai",
      model: "gpt-4o",
      id: `${order}-${attempt}`,
      provider_request_id: `req_${order}_${attempt}`,
      request_id: `guessed-${order}`,
      link_guessed: true,
      attempt,
      latency_ms: 2,
      via,
      ...outcome,
    });
    const attempts = [
      createProxyAttempt(failure.startTime, 1, { status: 429 }),
      createProxyAttempt(failure.startTime + 1.5, 2, { status: 429 }),
      createProxyAttempt(success.startTime, 3, { status: 200, input_tokens: 1500, output_tokens: 200 }),
    ];
    await sendBoth(order, attempts, "/litellm", logged);
    expect(await queryByLabel("tenant", ["attempts", "requests", "input_tokens"])).toEqual({
      "end-user-7": [3, 1, 1500],
    });
    expect((await runQuery(server, ["attempts"])).bounds).toEqual({});
    await expectVerified(server);
  },
);

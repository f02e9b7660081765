import { afterEach, expect, test } from "vitest";
import { readLivePools } from "#lib/query/headroom/live.ts";
import { buildRollups } from "#lib/storage/rollups/build.ts";
import { floorTo, formatIsoTime, HOUR, SECOND } from "#lib/util/time.ts";
import { createAttempt, queryMetrics, sendRecords, setUpEmptyServer, T0 } from "#test/support/traffic.ts";

const server = setUpEmptyServer();

const OLD_OPUS = "anthropic/default/claude-opus-4-5";
const NEW_OPUS = "anthropic/default/claude-opus-4-8";

const createCalls = (count: number, labels: object, seconds = 0) =>
  Array.from({ length: count }, (_, index) => createAttempt(seconds + index, { provider: "anthropic", ...labels }));
const queryHeadroom = async (options = {}) =>
  Object.fromEntries(
    (await queryMetrics(server, ["rpm_headroom"], { group_by: ["pool"], ...options })).map((row) => [
      row.pool,
      row.rpm_headroom,
    ]),
  );

afterEach(async () => {
  for (const { pool } of (await server.get("/api/v1/limits")).body.limits)
    await server.delete(`/api/v1/limits?${new URLSearchParams({ pool })}`);
});

test("models of one family keep their pools and share headroom and limits, until one is split", async () => {
  await server.post("/api/v1/limits", { pool: OLD_OPUS, rpm: 8 });
  await sendRecords(server, [
    ...createCalls(2, { model: "claude-opus-4-5-20251101" }),
    ...createCalls(4, { model: "claude-opus-4-8" }),
    ...createCalls(1, { model: "claude-opus-4-8", service_tier: "fast" }),
    ...createCalls(1, { model: "claude-opus-4-8", account: "other" }),
  ]);
  const unrelated = { [`${NEW_OPUS}:fast`]: null, "anthropic/other/claude-opus-4-8": null };
  expect(await queryHeadroom()).toEqual({ [OLD_OPUS]: 0.25, [NEW_OPUS]: 0.25, ...unrelated });
  expect(await queryMetrics(server, ["attempts", "rpm_headroom"], { filter: { pool: [OLD_OPUS] } })).toEqual([
    { attempts: 2, rpm_headroom: 0.25 },
  ]);
  expect(await readLivePools(server.services.store, T0 + 30 * SECOND, new Set([NEW_OPUS]))).toMatchObject([
    { pool: NEW_OPUS, rpm_headroom: 0.25, shared_with: [OLD_OPUS] },
  ]);

  const { id } = (await server.post("/api/v1/splits", { pool: NEW_OPUS })).body;
  expect(await queryHeadroom()).toEqual({ [OLD_OPUS]: 0.75, [NEW_OPUS]: null, ...unrelated });
  await server.delete(`/api/v1/splits/${id}`);
  expect(await queryHeadroom()).toMatchObject({ [OLD_OPUS]: 0.25 });
});

test("a long range adds the load of a family by minute, not by hourly peak", async () => {
  await server.post("/api/v1/limits", { pool: OLD_OPUS, rpm: 8 });
  const hour = floorTo(T0, HOUR) - 3 * HOUR;
  const offset = (hour - T0) / SECOND;
  await sendRecords(server, [
    ...createCalls(3, { model: "claude-opus-4-5" }, offset),
    ...createCalls(3, { model: "claude-opus-4-8" }, offset),
    ...createCalls(4, { model: "claude-opus-4-8" }, offset + 600),
  ]);
  await buildRollups(server.services.store, Infinity);
  const range = { from: formatIsoTime(hour - 6 * HOUR), to: formatIsoTime(hour + 2 * HOUR) };
  expect(await queryHeadroom(range)).toEqual({ [OLD_OPUS]: 0.25, [NEW_OPUS]: 0.25 });
});

test.each([
  ["Vertex's lineages on the global endpoint", "vertex", { model: "claude-opus-4-8" }, { model: "claude-opus-5" }, 0.5],
  [
    "not on a regional endpoint",
    "vertex",
    { model: "claude-opus-4-8", region: "us-east5" },
    { model: "claude-opus-5", region: "us-east5" },
    0.75,
  ],
  [
    "Claude on Foundry across resources",
    "azure",
    { model: "claude-opus-5", account: "east/opus" },
    { model: "claude-opus-5", account: "west/opus" },
    0.5,
  ],
  [
    "not OpenAI's models on Azure",
    "azure",
    { model: "gpt-4o", account: "east/chat" },
    { model: "gpt-4o", account: "west/chat" },
    0.75,
  ],
])("shares a quota: %s", async (_, provider, first, second, expected) => {
  const headers = { "anthropic-ratelimit-requests-limit": "4" };
  await sendRecords(
    server,
    [first, second].map((labels) => createAttempt(0, { provider, headers, ...labels })),
  );
  expect(Object.values(await queryHeadroom())).toEqual([expected, expected]);
});

test("a counting rule overrides the provider's for the records that arrive while it exists", async () => {
  const call = { provider: "bedrock", model: "us.anthropic.claude-opus-5", input_tokens: 1000, output_tokens: 100 };
  await sendRecords(server, [createAttempt(0, call)]);
  const rule = { provider: "aws.bedrock", model: call.model, output_weight: 20 };
  const { id } = (await server.post("/api/v1/counting", rule)).body;
  await sendRecords(server, [createAttempt(60, call)]);
  await server.put(`/api/v1/counting/${id}`, { ...rule, output_weight: 3 });
  expect((await server.get(`/api/v1/counting/${id}`)).body).toMatchObject({ provider: "bedrock", output_weight: 3 });
  await sendRecords(server, [createAttempt(120, call)]);
  await server.delete(`/api/v1/counting/${id}`);
  await sendRecords(server, [createAttempt(180, call)]);
  const rows = await queryMetrics(server, ["quota_tokens"], { to: formatIsoTime(T0 + 240 * SECOND), step: "1m" });
  expect(rows.map((row) => row.quota_tokens)).toEqual([2000, 3000, 1300, 2000]);
  expect((await server.get(`/api/v1/counting/${id}`)).status).toBe(404);
  expect((await server.post("/api/v1/counting", { provider: "bedrock" })).status).toBe(400);
});

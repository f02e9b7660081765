import { expect, test } from "vitest";
import { readLivePools } from "#lib/query/headroom/live.ts";
import { buildRollups } from "#lib/storage/rollups/build.ts";
import { DAY, formatIsoTime, MINUTE, SECOND } from "#lib/util/time.ts";
import { createAttempt, queryMetrics, sendRecords, setUpEmptyServer, T0 } from "#test/support/traffic.ts";

const server = setUpEmptyServer();
const createTokenHeaders = (limit: number, remaining: number) => ({
  headers: { "x-ratelimit-limit-tokens": `${limit}`, "x-ratelimit-remaining-tokens": `${remaining}` },
});
const queryByMinute = async (metric: string, minutes: number, overrides = {}) =>
  (await queryMetrics(server, [metric], { to: formatIsoTime(T0 + minutes * MINUTE), step: "1m", ...overrides })).map(
    (row) => row[metric],
  );
const getLivePool = async (seconds: number, model: string) =>
  (await readLivePools(server.services.store, T0 + seconds * SECOND)).find(({ pool }) => pool.endsWith(model));

test("headroom is unknown without a limit, then follows the configured one until a response reports another", async () => {
  const model = "limits";
  await sendRecords(server, [
    createAttempt(0, { model, input_tokens: 250 }),
    createAttempt(60, { model, input_tokens: 1500 }),
    createAttempt(180, { model, input_tokens: 1000, ...createTokenHeaders(4000, 3900) }),
    createAttempt(240, { model, input_tokens: 1000, ...createTokenHeaders(4000, 1000) }),
    createAttempt(300, { model, input_tokens: 2000 }),
  ]);
  expect(await queryByMinute("tpm_headroom", 6)).toEqual([null, null, null, 0.75, 0.25, 0.5]);
  await server.post("/api/v1/limits", { pool: "openai/default/limits", tpm: 1000 });
  expect(await queryByMinute("tpm_headroom", 6)).toEqual([0.75, -0.5, 1, 0.75, 0.25, 0.5]);
  expect(await queryMetrics(server, ["tpm_headroom", "rpm_headroom"])).toEqual([
    { tpm_headroom: -0.5, rpm_headroom: null },
  ]);
});

test("a limit reported weeks ago still applies", async () => {
  await sendRecords(server, [
    createAttempt((-20 * DAY) / SECOND, createTokenHeaders(1000, 0)),
    createAttempt(0, { input_tokens: 500 }),
  ]);
  await buildRollups(server.services.store, Infinity);
  expect(await queryMetrics(server, ["tpm_headroom"])).toEqual([{ tpm_headroom: 0.5 }]);
});

test("a tenant filter selects pools without reducing their load, and merged pools share their load", async () => {
  await server.post("/api/v1/limits", { pool: "openai/default/one", rpm: 10 });
  await sendRecords(server, [
    createAttempt(0, { model: "one", tenant: "small" }),
    ...[1, 2, 3, 4].map((second) => createAttempt(second, { model: "one", tenant: "large" })),
    createAttempt(5, { model: "two", tenant: "apart" }),
    createAttempt(6, { model: "one", tenant: "large", status: 429, throttled_by: "gateway" }),
  ]);
  const queryHeadrooms = async () =>
    (await queryMetrics(server, ["rpm_headroom"], { group_by: ["tenant"] })).map((row) => row.rpm_headroom);
  expect(await queryHeadrooms()).toEqual([null, 0.5, 0.5]);
  await server.post("/api/v1/merges", { pool: "openai/default/two", into: "openai/default/one" });
  expect(await queryHeadrooms()).toEqual([0.4, 0.4, 0.4]);
  expect(await queryMetrics(server, ["attempts"], { group_by: ["pool"] })).toEqual([
    { pool: "openai/default/one", attempts: 7 },
  ]);
});

test("live gauges cover the trailing 60 seconds, not the unfinished minute", async () => {
  const model = "live";
  await sendRecords(server, [
    createAttempt(10, { model, input_tokens: 9000, ...createTokenHeaders(10_000, 0) }),
    createAttempt(40, { model, input_tokens: 1000, ...createTokenHeaders(10_000, 8000) }),
    createAttempt(70, { model, input_tokens: 500, ...createTokenHeaders(10_000, 9900) }),
  ]);
  await buildRollups(server.services.store, Infinity);
  expect((await getLivePool(80, model))?.gauges?.tpm).toMatchObject({
    charged: 1500,
    computed: 0.85,
    reported: 0.8,
    headroom: 0.8,
  });
  expect((await getLivePool(80, model))?.gauges?.tpm.limit).toEqual({
    value: 10_000,
    source: "reported",
    as_of: formatIsoTime(T0 + 70_000),
  });
  expect(await getLivePool(200, model)).toMatchObject({
    headroom: 1,
    rpm_headroom: null,
    last_seen: formatIsoTime(T0 + 70_000),
  });
});

test("a pool out of credit ranks worst until a call succeeds", async () => {
  await sendRecords(server, [
    createAttempt(1, { model: "busy", input_tokens: 5000, ...createTokenHeaders(1000, 0) }),
    createAttempt(1, { model: "broke" }),
    createAttempt(2, { model: "broke", status: 429, throttle_class: "billing" }),
    createAttempt(3, { model: "broke", status: 500 }),
    createAttempt(4, { model: "budgeted", status: 429, throttle_class: "billing", throttled_by: "gateway" }),
  ]);
  const pools = await readLivePools(server.services.store, T0 + 30 * SECOND);
  expect(pools.slice(0, 2)).toMatchObject([{ pool: "openai/default/broke", blocked: "billing" }, { headroom: -4 }]);
  expect(pools.filter(({ blocked }) => blocked)).toHaveLength(1);
  await sendRecords(server, [createAttempt(5, { model: "broke" })]);
  expect((await getLivePool(30, "broke"))?.blocked).toBeNull();
});

test("a pool's history gives each step's worst minute", async () => {
  const pool = "openai/default/history";
  await server.post("/api/v1/limits", { pool, rpm: 4 });
  await sendRecords(
    server,
    [0, 60, 61, 62, 400].map((second) => createAttempt(second, { model: "history" })),
  );
  const { body } = await server.post("/api/v1/pools/history", {
    pool,
    from: formatIsoTime(T0),
    to: formatIsoTime(T0 + 15 * MINUTE),
    step: "5m",
  });
  expect(body.rows.map(({ rpm }) => [rpm.charged, rpm.headroom])).toEqual([
    [3, 0.25],
    [1, 0.75],
    [0, 1],
  ]);
});

test("a pool whose steady traffic stopped is silent with unknown headroom, and an occasional one is idle", async () => {
  const headers = createTokenHeaders(1_000_000, 1_000_000);
  await sendRecords(server, [
    ...Array.from({ length: 240 }, (_, second) => createAttempt(second, { model: "steady", ...headers })),
    ...[0, 70, 130, 239].map((second) => createAttempt(second, { model: "occasional", ...headers })),
  ]);
  expect(await getLivePool(250, "steady")).toMatchObject({ silent: false, headroom: 1 });
  expect(await getLivePool(320, "steady")).toMatchObject({ silent: true, headroom: null, tpm_headroom: null });
  expect(await getLivePool(320, "occasional")).toMatchObject({ silent: false, headroom: 1 });
});

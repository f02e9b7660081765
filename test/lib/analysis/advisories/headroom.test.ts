import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { forecastBudgets } from "#lib/analysis/advisories/budgets.ts";
import { forecastDailyLimits } from "#lib/analysis/advisories/daily.ts";
import { getPoolName, getQuotaDayEnd } from "#lib/providers/index.ts";
import type { PoolSpec } from "#lib/simulator/index.ts";
import { DAY, formatIsoTime, HOUR, MINUTE, SECOND } from "#lib/util/time.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";
import { sendRecords } from "#test/support/traffic.ts";
import { createApp, createPool, getMinuteStart, getPoolReport, START, simulateAndIngest } from "./support.ts";

let server: TestServer;
beforeAll(async () => {
  server = await startTestServer();
});
afterAll(() => server.close());

const sendCalls = (
  { provider, model, account }: PoolSpec,
  times: number[],
  getFields: (index: number) => object = () => ({}),
) =>
  sendRecords(
    server,
    times.map((ts, index) => ({ ts, provider, model, account, status: 200, ...getFields(index) })),
  );
const createTimestamps = (intervalMs: number, count: number, from = START) =>
  Array.from({ length: count }, (_, index) => from + index * intervalMs);
const configureLimits = (pool: PoolSpec) => server.post("/api/v1/limits", { pool: getPoolName(pool), ...pool.limits });

test("reports a burst in a minute that is under the limit", async () => {
  const pool = createPool("azure", { rpm: 300, tpm: 900_000 });
  const burst = { from: getMinuteStart(5) - 4 * SECOND, to: getMinuteStart(5) + 4 * SECOND, per_minute: 900 };
  const records = await simulateAndIngest(server, createApp(pool), createApp(pool, burst));
  const { bursts, limits } = await getPoolReport(server, pool);
  const countPeakRequests = (seconds: number) =>
    Math.max(
      ...createTimestamps(SECOND, 1200).map(
        (from) => records.filter(({ ts }) => ts >= from && ts < from + seconds * SECOND).length,
      ),
    );
  expect(bursts.filter(({ kind }) => kind === "rpm")).toMatchObject([
    { seconds: 1, charged: countPeakRequests(1), allowance: 5 },
    { seconds: 10, charged: countPeakRequests(10), allowance: 50 },
  ]);
  expect(countPeakRequests(10)).toBeGreaterThan(100);
  expect(limits[0]!.worst.computed).toBeGreaterThan(0.6);
});

test("a long range gives the worst minute, the share near the limit, and each limit's source and age", async () => {
  const pool = createPool("anthropic", { rpm: 10 });
  const { body: saved } = await configureLimits(pool);
  const timestamps = [
    ...createTimestamps(SECOND, 9),
    ...createTimestamps(SECOND, 12, getMinuteStart(50)),
    ...createTimestamps(SECOND, 8, getMinuteStart(70)),
  ];
  await sendCalls(pool, timestamps, () => ({
    input_tokens: 100,
    output_tokens: 50,
    headers: { "anthropic-ratelimit-output-tokens-limit": "1000" },
  }));
  const { limits, detail_from } = await getPoolReport(server, pool, getMinuteStart(2000));
  expect(detail_from).toBe(formatIsoTime(getMinuteStart(2000) - DAY));
  expect(limits).toMatchObject([
    {
      kind: "rpm",
      worst_at: formatIsoTime(getMinuteStart(50)),
      worst: { charged: 12, limit: { value: 10, source: "configured", as_of: saved.updated_at } },
      minutes: 2000,
      minutes_near_limit: 2,
      share_near_limit: 2 / 2000,
    },
    {
      kind: "output_tpm",
      worst: { headroom: 0.4, limit: { source: "reported", as_of: formatIsoTime(getMinuteStart(50) + 11 * SECOND) } },
      minutes_near_limit: 0,
    },
  ]);
});

test("reports no headroom for an unknown pool or one without known limits", async () => {
  const pool = createPool("gemini", {});
  expect(await getPoolReport(server, pool)).toMatchObject({ limits: [], bursts: [], daily: [], advisories: [] });
  await sendCalls(pool, createTimestamps(100, 3));
  expect(await getPoolReport(server, pool)).toMatchObject({
    limits: [],
    bursts: [{ charged: 3, allowance: null }, {}],
  });
});

test("rejects invalid query parameters, and returns 403 for a tenant-scoped key", async () => {
  const getErrorMessage = async (query: string) =>
    (await server.get(`/api/v1/advisories?${query}`)).body.error?.message;
  expect(await getErrorMessage("pool=gpt-4o")).toContain("provider/account/model");
  expect(await getErrorMessage("pool=a/b/c&from=2999-01-01T00:00:00Z")).toContain("from");
  const key = await server.createKey(["read"], ["acme"]);
  for (const path of ["/api/v1/advisories?pool=a/b/c", "/api/v1/forecasts"]) {
    expect([(await server.get(path)).status, (await server.get(path, { key })).status]).toEqual([200, 403]);
  }
});

describe("daily forecasts", () => {
  const getForecast = async (pool: PoolSpec, now: number) =>
    (await forecastDailyLimits(server.services.store, now, new Set([getPoolName(pool)])))[0]!;

  test("predict the simulator's exhaustion time within 10%", async () => {
    const pool = createPool("azure", { rpd: 1800 });
    await configureLimits(pool);
    const records = await simulateAndIngest(server, createApp(pool, { per_minute: 10, to: getMinuteStart(210) }));
    const exhaustionTime = records.find(({ status }) => status === 429)!.ts;
    const { exhausted_at, resets_at, per_hour } = await getForecast(pool, getMinuteStart(90) - 1);
    expect(Math.abs(Date.parse(exhausted_at!) - exhaustionTime)).toBeLessThan((exhaustionTime - START) / 10);
    expect(per_hour / 600).toBeCloseTo(1, 0);
    expect(resets_at).toBe(formatIsoTime(START + 14 * HOUR));
    expect(await getForecast(pool, getMinuteStart(210))).toMatchObject({
      remaining: 0,
      exhausted_at: formatIsoTime(getMinuteStart(210)),
    });
    expect(await getForecast(pool, START + 15 * HOUR)).toMatchObject({ remaining: 1800, exhausted_at: null });
  });

  test("a quota that lasts until Gemini's midnight does not run out", async () => {
    const pool = createPool("gemini", { tpd: 10_000_000 });
    await configureLimits(pool);
    await sendCalls(pool, createTimestamps(MINUTE, 60), () => ({ input_tokens: 1000, output_tokens: 9000 }));
    expect(await getForecast(pool, getMinuteStart(60))).toMatchObject({
      kind: "tpd",
      remaining: 10_000_000 - 60_000,
      per_hour: 60_000,
      resets_at: formatIsoTime(getQuotaDayEnd("gemini", START)),
      exhausted_at: null,
    });
  });

  test.each([
    ["drains faster than it refills, unlogged use included", 2, formatIsoTime(getMinuteStart(60 + 240))],
    ["stays constant", 0, null],
  ])("a refilling quota that %s", async (_, drain, exhausted_at) => {
    const pool = createPool("groq", {});
    await sendCalls(pool, createTimestamps(2 * MINUTE, 31), (index) => ({
      headers: { "x-ratelimit-limit-requests": "1440", "x-ratelimit-remaining-requests": `${600 - 2 * index * drain}` },
    }));
    expect(await getForecast(pool, getMinuteStart(60))).toMatchObject({
      refills: true,
      remaining: 600 - 60 * drain,
      exhausted_at,
    });
  });
});

test("forecasts a budget from its tenant's spend, in its time zone", async () => {
  const { store } = server.services;
  const today = new Date(START);
  const tenth = Date.UTC(today.getUTCFullYear(), today.getUTCMonth() - (today.getUTCDate() < 10 ? 1 : 0), 10);
  const sendSpend = (tenant: string) =>
    sendCalls(createPool("openai", {}), createTimestamps(HOUR, 48, tenth - 2 * DAY), () => ({ tenant, cost_usd: 1 }));
  await Promise.all([sendSpend("acme"), sendSpend("globex")]);
  const createBudget = (name: string, monthly_usd: number, tenant: string, timezone?: string) =>
    server.post("/api/v1/budgets", { name, monthly_usd, filter: { tenant: [tenant] }, timezone });
  await createBudget("a: tight", 96, "acme");
  await createBudget("b: ample", 1000, "acme", "Asia/Kolkata");
  await createBudget("c: spent", 40, "globex");
  await createBudget("d: idle", 40, "nobody");

  const nextMonth = new Date(tenth).setUTCMonth(new Date(tenth).getUTCMonth() + 1, 1);
  const [tight, ample, spent, idle] = await forecastBudgets(store, tenth);
  expect(tight).toMatchObject({
    spent_usd: 48,
    exhausted_at: formatIsoTime(tenth + 2 * DAY),
    resets_at: formatIsoTime(nextMonth),
  });
  expect(tight!.projected_usd).toBeCloseTo(48 + (nextMonth - tenth) / HOUR);
  expect(ample).toMatchObject({ exhausted_at: null, resets_at: formatIsoTime(nextMonth - 5.5 * HOUR) });
  expect(spent!.exhausted_at).toBe(formatIsoTime(tenth));
  expect(idle).toMatchObject({ spent_usd: null, projected_usd: null, exhausted_at: null });
});

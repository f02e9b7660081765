import { expect, test } from "vitest";
import { projectDemand } from "#lib/analysis/capacity/forecast/projection.ts";
import { SeededRandom } from "#lib/simulator/index.ts";
import { buildRollups } from "#lib/storage/index.ts";
import { DAY, floorTo, HOUR } from "#lib/util/index.ts";
import { sendRecords, setUpEmptyServer } from "#test/support/traffic.ts";

const server = setUpEmptyServer();
const PAST_DAYS = Array.from({ length: 28 }, (_, index) => index - 28);
const TODAY = floorTo(Date.now(), DAY);

const createPeaks = (getValue: (day: number) => number) => PAST_DAYS.map((day) => ({ day, value: getValue(day) }));
/** From 45 on the first day to 85 yesterday, so it first reaches 100 on day 10. */
const getLinearPeak = (day: number) => 85 + (40 * (day + 1)) / 27;

test("linear and exponential growth cross on the day that their formulas give", () => {
  const linear = projectDemand(createPeaks(getLinearPeak), 100);
  expect(linear).toMatchObject({ status: "growing", peak: 85, crossing: { expected: 10 }, recommendedLimit: 280 });
  expect(linear.weeklyGrowth).toBeCloseTo((7 * 40) / 27 / getLinearPeak(0), 2);
  const exponential = createPeaks((day) => 50 * 1.03 ** day);
  expect(projectDemand(exponential, 100).crossing?.expected).toBe(Math.ceil(Math.log(2) / Math.log(1.03)));
});

test("a crossing that would fall on a quiet weekend moves to the next weekday", () => {
  const isWeekend = (day: number) => [3, 4].includes((day + 28) % 7);
  const peaks = createPeaks((day) => getLinearPeak(day) * (isWeekend(day) ? 0.4 : 1));
  expect(projectDemand(peaks, 100).crossing?.expected).toBe(12);
});

test("noise widens the range around the crossing", () => {
  const random = new SeededRandom(3);
  const peaks = createPeaks((day) => random.nextLogNormal(getLinearPeak(day), 0.05));
  const { earliest = 0, latest = 0 } = projectDemand(peaks, 100).crossing ?? {};
  expect(earliest).toBeLessThan(10);
  expect(latest).toBeGreaterThanOrEqual(earliest + 3);
});

test.each<[string, (day: number, random: SeededRandom) => number]>([
  ["flat", () => 80],
  ["noisy", (_, random) => random.nextFloat(30, 90)],
  ["weekly", (day) => [80, 82, 78, 80, 70, 30, 25][(day + 28) % 7] ?? 0],
  ["flat with a spike yesterday", (day) => (day === -1 ? 150 : 60)],
  ["flat after a level shift", (day, random) => random.nextLogNormal(day < -12 ? 40 : 80, 0.02)],
])("%s history has no trend", (_, getValue) => {
  const random = new SeededRandom(1);
  const peaks = createPeaks((day) => getValue(day, random));
  expect(projectDemand(peaks, 100)).toMatchObject({ status: "no_trend", crossing: null, recommendedLimit: null });
});

test("short, falling and saturated histories have their own statuses", () => {
  expect(projectDemand(createPeaks(getLinearPeak).slice(-9), 100).status).toBe("insufficient_history");
  const falling = createPeaks((day) => 40 - day);
  expect(projectDemand(falling, 100)).toMatchObject({ status: "falling", crossing: null });
  const saturated = createPeaks(() => 120);
  expect(projectDemand(saturated, 100)).toMatchObject({ status: "exceeded", recommendedLimit: 150 });
});

/** One busy minute a day of 10 requests, each of which is throttled once. */
const createDailyBursts = (model: string, getTokens: (day: number) => number, days = PAST_DAYS) =>
  days.flatMap((day) =>
    Array.from({ length: 20 }, (_, index) => ({
      ts: TODAY + day * DAY + 12 * HOUR + index * 1000,
      provider: "openai",
      model,
      request_id: `${model} ${day} ${index >> 1}`,
      attempt: 1 + (index % 2),
      status: index % 2 ? 200 : 429,
      estimated_tokens: Math.round(getTokens(day) / 10),
    })),
  );

test("lists pools worst first without retries, opens a ticket, and closes it when the limit is raised", async () => {
  const pool = "openai/default/growing";
  const getPools = async () => (await server.get("/api/v1/capacity/forecast")).body.pools;
  const getTicketPools = async (now: number) => {
    await server.services.alerting.evaluateRules(now);
    const { alerts } = (await server.get("/api/v1/alerts")).body;
    return alerts.filter(({ rule }) => rule === "Quota will be outgrown").map(({ labels }) => labels.pool);
  };
  for (const model of ["growing", "flat"])
    await server.post("/api/v1/limits", { pool: `openai/default/${model}`, rpm: 20, tpm: 100_000 });
  await sendRecords(server, [
    ...createDailyBursts("flat", () => 90_000),
    ...createDailyBursts("growing", (day) => 1000 * getLinearPeak(day), PAST_DAYS.slice(-5)),
    ...createDailyBursts("unlimited", () => 1000, [-1]),
  ]);
  expect((await getPools()).map(({ limits }) => limits[0].status)).toEqual([
    "no_trend",
    "insufficient_history",
    "insufficient_history",
  ]);

  // A backfill invalidates the cached peaks.
  await sendRecords(
    server,
    createDailyBursts("growing", (day) => 1000 * getLinearPeak(day), PAST_DAYS.slice(0, -5)),
  );
  await buildRollups(server.services.store, Infinity);
  const [growing, flat, unlimited] = await getPools();
  expect(growing).toMatchObject({
    pool,
    limits: [
      { kind: "tpm", peak_demand: 85_000, utilisation: 0.85, days_until_crossing: 10, recommended_limit: 280_000 },
      { kind: "rpm", peak_demand: 10, status: "no_trend" },
    ],
  });
  expect(growing.limits[0].crossing.expected).toBe(new Date(TODAY + 10 * DAY).toISOString().slice(0, 10));
  expect(growing.request_text).toContain("From 100,000 to 280,000 tokens per minute.");
  expect(flat.request_text).toBeNull();
  expect(unlimited.limits[0]).toMatchObject({ limit: null, utilisation: null, crossing: null });

  expect(await getTicketPools(Date.now())).toEqual([pool]);
  await server.post("/api/v1/limits", { pool, tpm: 280_000 });
  expect(await getTicketPools(Date.now() + 60_000)).toEqual([]);
});

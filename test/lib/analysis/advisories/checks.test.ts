import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { getPoolName } from "#lib/providers/index.ts";
import { createScenario, RETRY_POLICIES, recordSimulation, SCENARIO_NAMES } from "#lib/simulator/index.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";
import { sendRecords } from "#test/support/traffic.ts";
import {
  createApp,
  createPool,
  findAdvisory,
  getMinuteStart,
  getPoolReport,
  START,
  simulateAndIngest,
} from "./support.ts";

let server: TestServer;
beforeAll(async () => {
  server = await startTestServer();
});
afterAll(() => server.close());

const HIGH_LIMITS = { rpm: 120, tpm: 200_000 };
const createLimits = (provider: string, rpm: number, tpm: number) =>
  provider === "anthropic" ? { rpm, input_tpm: tpm, output_tpm: tpm / 4 } : { rpm, tpm };
const PROVIDERS = ["openai", "azure", "anthropic"];

test.each(PROVIDERS)("steady traffic at %s produces no advisory", async (provider) => {
  const pool = createPool(provider, createLimits(provider, 120, 200_000));
  await server.post("/api/v1/limits", { pool: getPoolName(pool), ...pool.limits });
  await simulateAndIngest(server, createApp(pool));
  expect((await getPoolReport(server, pool)).advisories).toEqual([]);
});

describe("a flipping limit", () => {
  test("reports two quotas in one pool as flipping, not as a lowered limit", async () => {
    const pool = createPool("openai", HIGH_LIMITS);
    await server.post("/api/v1/limits", { pool: getPoolName(pool), ...HIGH_LIMITS });
    await simulateAndIngest(
      server,
      createApp(pool),
      createApp({ ...pool, limits: { rpm: 120, tpm: 30_000 } }, { per_minute: 3 }),
    );
    const { advisories } = await getPoolReport(server, pool);
    expect(advisories).toMatchObject([{ type: "flipping_limit", figures: { lowest: 30_000, highest: 200_000 } }]);
  });

  test("reports a merge of two quotas until it is removed", async () => {
    const [pool, other] = [createPool("azure", HIGH_LIMITS), createPool("azure", { rpm: 60, tpm: 100_000 })];
    await simulateAndIngest(server, createApp(pool, { per_minute: 8 }), createApp(other, { per_minute: 8 }));
    await server.post("/api/v1/merges", { pool: getPoolName(other), into: getPoolName(pool) });
    expect(await findAdvisory(server, other, "flipping_limit")).toBeDefined();
    await server.delete(`/api/v1/merges?pool=${getPoolName(other)}`);
    expect(await findAdvisory(server, pool, "flipping_limit")).toBeUndefined();
  });

  test("ignores a limit increase and a temporary dip", async () => {
    const pool = createPool("azure", HIGH_LIMITS, {
      ceilings: [{ kind: "reported", tpm: 90_000, from: getMinuteStart(3), to: getMinuteStart(8) }],
    });
    const raised = { ...pool, limits: { rpm: 240, tpm: 400_000 } };
    await simulateAndIngest(
      server,
      createApp(pool, { to: getMinuteStart(12) }),
      createApp(raised, { from: getMinuteStart(12) }),
    );
    expect((await getPoolReport(server, pool)).advisories).toEqual([]);
  });
});

describe("a lowered limit", () => {
  test("is a warning while it lasts and a note afterwards, and needs a configured limit", async () => {
    const pool = createPool("azure", HIGH_LIMITS, {
      ceilings: [{ kind: "reported", tpm: 80_000, from: getMinuteStart(5), to: getMinuteStart(15) }],
    });
    await simulateAndIngest(server, createApp(pool));
    expect(await findAdvisory(server, pool, "lowered_limit")).toBeUndefined();
    await server.post("/api/v1/limits", { pool: getPoolName(pool), ...HIGH_LIMITS });
    const figures = { reported: 80_000, configured: 200_000 };
    expect(await findAdvisory(server, pool, "lowered_limit", getMinuteStart(12))).toMatchObject({
      severity: "warning",
      figures,
    });
    expect(await findAdvisory(server, pool, "lowered_limit")).toMatchObject({
      severity: "note",
      figures: { minutes: 10 },
    });
  });

  test("ignores a reported limit above the configured one", async () => {
    const pool = createPool("openai", HIGH_LIMITS);
    await server.post("/api/v1/limits", { pool: getPoolName(pool), tpm: 100_000 });
    await simulateAndIngest(server, createApp(pool, { per_minute: 5 }));
    expect(await findAdvisory(server, pool, "lowered_limit")).toBeUndefined();
  });
});

describe("unlogged consumers", () => {
  const heavy = { per_minute: 30, input_tokens: 6000 };

  test.each(PROVIDERS)("are detected at %s only while they send no logs", async (provider) => {
    for (const unlogged of [true, false]) {
      const pool = createPool(provider, createLimits(provider, 600, 180_000));
      await simulateAndIngest(server, createApp(pool), createApp(pool, heavy, { unlogged }));
      expect((await findAdvisory(server, pool, "unlogged_consumers")) !== undefined).toBe(unlogged);
    }
  });

  test("are detected from the remaining daily quota", async () => {
    for (const unlogged of [true, false]) {
      const pool = createPool("openai", { rpm: 2000 });
      const records = recordSimulation({
        seed: 1,
        apps: [createApp(pool, { per_minute: 5 }), createApp(pool, { labels: { project: "other" } })],
      })().filter((record) => record.type === undefined);
      const groqRecords = records
        .sort((a, b) => a.ts - b.ts)
        .map((record, index) => ({
          ...record,
          provider: "groq",
          headers: {
            "x-ratelimit-limit-requests": "1000",
            "x-ratelimit-remaining-requests": `${999 - index + Math.floor((record.ts - START) / 86_400)}`,
          },
        }));
      await sendRecords(
        server,
        groqRecords.filter(({ project }) => !(unlogged && project)),
      );
      const advisory = await findAdvisory(server, { ...pool, provider: "groq" }, "unlogged_consumers");
      expect(advisory !== undefined).toBe(unlogged);
    }
  });

  test.each(PROVIDERS)("a logged retry storm at %s is not a false positive", async (provider) => {
    const pool = createPool(provider, createLimits(provider, 60, 40_000));
    await simulateAndIngest(
      server,
      createApp(pool, { per_minute: 45, to: getMinuteStart(8) }, { retry: RETRY_POLICIES.eager }),
    );
    expect(await findAdvisory(server, pool, "unlogged_consumers")).toBeUndefined();
  });
});

describe("unused reservations", () => {
  test.each(["openai", "azure"])("at %s, the advised cap recovers the predicted headroom", async (provider) => {
    const pool = createPool(provider, HIGH_LIMITS);
    const records = await simulateAndIngest(server, createApp(pool, { max_tokens: 4096 }));
    const { cap, headroom_won } = (await findAdvisory(server, pool, "unused_reservation"))!.figures;
    const outputs = records.filter(({ ts }) => ts < getMinuteStart(20)).map((record) => record.output_tokens!);
    expect(cap).toBe(outputs.sort((a, b) => a - b)[Math.ceil(outputs.length * 0.99) - 1]);

    const capped = createPool(provider, HIGH_LIMITS);
    await sendRecords(
      server,
      records.map((record) => ({ ...record, account: capped.account, max_tokens: cap, headers: {}, request_id: null })),
    );
    await server.post("/api/v1/limits", { pool: getPoolName(capped), ...HIGH_LIMITS });
    const [before, after] = [await getPoolReport(server, pool), await getPoolReport(server, capped)];
    const getTpmHeadroom = ({ limits }: typeof before) => limits.find(({ kind }) => kind === "tpm")!.worst.computed!;
    expect(getTpmHeadroom(after) - getTpmHeadroom(before)).toBeCloseTo(headroom_won!, 1);
    expect(after.advisories).toEqual([]);
  });

  test.each([
    ["Anthropic reserves no output", "anthropic", { max_tokens: 8000 }],
    ["OpenAI charges the prompt when that is larger", "openai", { max_tokens: 2000, input_tokens: 6000, spread: 0.2 }],
    ["no cap was set", "azure", { max_tokens: null }],
    ["there are too few responses", "azure", { max_tokens: 4096, per_minute: 2 }],
  ])("are not reported where %s", async (_, provider, traffic) => {
    const pool = createPool(provider, createLimits(provider, 120, 400_000));
    await simulateAndIngest(server, createApp(pool, traffic));
    expect(await findAdvisory(server, pool, "unused_reservation")).toBeUndefined();
  });

  test("a high-traffic pool is evaluated from a sample", async () => {
    const pool = createPool("azure", { rpm: 6000, tpm: 9_000_000 });
    await simulateAndIngest(server, createApp(pool, { max_tokens: 4096, per_minute: 1000, to: getMinuteStart(5) }));
    const { cap, answers } = (await findAdvisory(server, pool, "unused_reservation"))!.figures;
    expect(answers).toBeLessThan(4000);
    // The 99th percentile of the simulator's outputs is 424.
    expect(cap).toBeGreaterThan(380);
    expect(cap).toBeLessThan(480);
  });
});

describe("prompt caching", () => {
  const cached = { input_tokens: 10_000, cached: 0.9, spread: 0.1 };

  test("is reported where it keeps a pool under its limit", async () => {
    const pool = createPool("anthropic", createLimits("anthropic", 120, 150_000));
    await simulateAndIngest(server, createApp(pool, cached));
    const { title, figures } = (await findAdvisory(server, pool, "caching"))!;
    expect(title).toBe("Prompt caching keeps this pool under its limit");
    expect(figures.cached_share).toBeCloseTo(0.9 * 0.92, 1);
    expect(figures.headroom_uncached).toBeLessThan(0);
  });

  test.each([
    ["openai", "gpt-4o"],
    ["anthropic", "claude-3-5-haiku"],
  ])("is not reported at %s with %s, where cache reads count", async (provider, model) => {
    const pool = createPool(provider, createLimits(provider, 120, 900_000), { model });
    await simulateAndIngest(server, createApp(pool, { ...cached, to: getMinuteStart(5) }));
    expect(await findAdvisory(server, pool, "caching")).toBeUndefined();
  });
});

describe("a ramp", () => {
  const createStepShape =
    (from: number, to: number, until = 60) =>
    (time: number) =>
      time >= getMinuteStart(25) && time < getMinuteStart(until) ? to : from;
  test.each([
    ["1.2 to 3 million", 50_000, createStepShape(0.4, 1), true],
    ["the same rise under a million", 10_000, createStepShape(0.4, 1), false],
    ["a rise of a quarter", 50_000, createStepShape(0.8, 1), false],
    ["one busy minute", 50_000, createStepShape(0.4, 1, 26), false],
    ["recovery from a short dip", 50_000, createStepShape(1, 0.1, 30), false],
  ])("%s", async (_, input_tokens, shape, steep) => {
    const pool = createPool("openai", { rpm: 5000, tpm: 30_000_000 });
    await simulateAndIngest(
      server,
      createApp(pool, { per_minute: 60, input_tokens, shape, spread: 0.1, to: getMinuteStart(48) }),
    );
    const advisory = await findAdvisory(server, pool, "ramp", getMinuteStart(48));
    expect(advisory !== undefined).toBe(steep);
    if (advisory) expect(advisory.figures.growth).toBeGreaterThan(0.8);
  });
});

test.runIf(process.env.LONG_TESTS)(
  "no scenario produces a false flipping_limit or unlogged_consumers advisory",
  async () => {
    const falsePositives: string[] = [];
    let seed = 10_000;
    for (const name of SCENARIO_NAMES) {
      for (let iteration = 0; iteration < 3; iteration++) {
        const scenario = createScenario(name, ++seed, START, `run-${seed}`);
        await sendRecords(server, recordSimulation(scenario)());
        const { advisories } = await getPoolReport(server, scenario.pools[0]!, scenario.to);
        const unlogged = scenario.apps.some((appSpec) => appSpec.unlogged);
        for (const { type, detail } of advisories)
          if (type === "flipping_limit" || (type === "unlogged_consumers" && !unlogged))
            falsePositives.push(`${name} ${scenario.pools[0]!.provider}: ${detail}`);
      }
    }
    expect(falsePositives).toEqual([]);
  },
  600_000,
);

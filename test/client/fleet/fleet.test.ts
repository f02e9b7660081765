import { afterEach, describe, expect, test } from "vitest";
import type { InjectedFault } from "#lib/simulator/engine/types.ts";
import { calculatePercentile } from "#lib/util/statistics.ts";
import { splitUnequally, TOKENS_PER_CALL } from "./in-process-provider.ts";
import { startVirtualFleet, stopVirtualFleet, type VirtualFleetOptions } from "./virtual-fleet.ts";

const RPM = 600;
/** The default safety factor of the limit. */
const CAPACITY = 0.9 * RPM;
const POOL = "openai/default/gpt-4o";
const KNOWN_LIMIT = { limits: { rpm: RPM }, configuredLimits: { rpm: RPM } };

afterEach(stopVirtualFleet);

const expectWithin = (actual: number, expected: number, tolerance: number) =>
  expect(Math.abs(actual / expected - 1), `${actual} differs from ${expected}`).toBeLessThan(tolerance);

test.each<[number, string, VirtualFleetOptions]>([
  [20, "headers", { limits: { rpm: RPM } }],
  [
    8,
    "the settings",
    { limits: { tpm: RPM * TOKENS_PER_CALL }, limitHeaders: false, configuredLimits: { tpm: RPM * TOKENS_PER_CALL } },
  ],
  [
    2,
    "the policy",
    {
      provider: "azure",
      limits: { rpm: RPM },
      limitHeaders: false,
      policy: { pools: { "azure/default/gpt-4o": { rpm: RPM } } },
    },
  ],
  [8, "the message of a 429", { limits: { tpm: RPM * TOKENS_PER_CALL }, limitHeaders: false }],
  [2, "the times of 429s from a token bucket", { limits: { rpm: RPM }, limitHeaders: false, statesLimit: false }],
  [2, "the times of 429s from a fixed window", { provider: "azure", limits: { tpm: RPM * 120 }, limitHeaders: false }],
])(
  "%i governors share a limit known from %s, through a kill, a join and an outage",
  async (count, _limitSource, options) => {
    const fleet = startVirtualFleet(options);
    const rates = splitUnequally(2 * RPM, count);
    const governors = rates.map(() => fleet.addGovernor());
    for (const [index, governor] of governors.entries())
      governor.offerLoad(rates[index], { tenant: `tenant-${index}`, deadline_ms: 20_000 });
    await fleet.runUntil(20);
    governors[1].kill();
    fleet.addGovernor().offerLoad(rates[1], { tenant: "joined", deadline_ms: 20_000 });
    await fleet.runUntil(80);
    fleet.loadline.isUp = false;
    await fleet.runUntil(140);
    fleet.loadline.isUp = true;
    await fleet.runUntil(160);
    const { calls, throttled } = fleet.provider.counts;
    expect(throttled / calls).toBeLessThan(0.005);
    expect(fleet.measureRate(0, 159)).toBeGreaterThan(0.85 * RPM);
    expect(fleet.measureRate(80, 159)).toBeGreaterThan(0.85 * RPM);
    // A token bucket would hide an excess for a while, so the rate after the outage is also bounded.
    expect(fleet.measureRate(140, 159)).toBeLessThan(1.05 * RPM);
  },
  60_000,
);

test("an estimated limit recovers after a minute in which every call is throttled", async () => {
  const faults: InjectedFault[] = [];
  const fleet = startVirtualFleet({ limits: { rpm: RPM }, limitHeaders: false, statesLimit: false, faults });
  for (const rate of [RPM / 2, RPM / 10]) fleet.addGovernor().offerLoad(rate, { deadline_ms: 10_000 });
  await fleet.runUntil(20);
  faults.push({ fault: "rpm", rate: 1 });
  await fleet.runUntil(80);
  faults.pop();
  await fleet.runUntil(200);
  expect(fleet.measureRate(170, 199)).toBeGreaterThan(0.5 * RPM);
});

test("an estimated limit includes the calls of tenant-scoped governors", async () => {
  const fleet = startVirtualFleet({ provider: "azure", limits: { tpm: RPM * 120 }, limitHeaders: false });
  fleet.addGovernor().offerLoad(RPM, { tenant: "acme", deadline_ms: 10_000 });
  fleet.addGovernor().offerLoad(RPM / 2, { tenant: "acme", deadline_ms: 10_000 });
  fleet.addGovernor({ tenants: ["globex"] }).offerLoad(RPM, { tenant: "globex", deadline_ms: 10_000 });
  await fleet.runUntil(101);
  expectWithin(fleet.measureRate(70, 100), CAPACITY, 0.07);
});

test("chat keeps its priority over another replica's backfill, and an idle share returns within seconds", async () => {
  const fleet = startVirtualFleet({ ...KNOWN_LIMIT, policy: { workloads: { chat: { priority: 10 } } } });
  const [backfill, chat] = [fleet.addGovernor(), fleet.addGovernor()];
  backfill.offerLoad(2 * RPM, { workload: "backfill" });
  await fleet.runUntil(10);
  const stopChat = chat.offerLoad(0.7 * RPM, { workload: "chat", deadline_ms: 5000 });
  await fleet.runUntil(40);
  stopChat();
  await fleet.runUntil(71);
  const chatRecords = fleet.selectRecords(0, 71, { workload: "chat" });
  expect(new Set(chatRecords.map(({ status }) => status))).toEqual(new Set([200]));
  expect(
    calculatePercentile(
      chatRecords.map((record) => record.queue_delay_ms!),
      90,
    ),
  ).toBeLessThan(1000);
  expect(fleet.measureRate(15, 40, { workload: "backfill" })).toBeLessThan(0.35 * RPM);
  expect(fleet.measureRate(45, 55)).toBeGreaterThan(0.95 * CAPACITY);

  void chat.sendCall({ workload: "chat" });
  await fleet.runUntil(72);
  expect(fleet.selectRecords(71, 72, { workload: "chat" })).toMatchObject([{ queue_delay_ms: 0, governed: true }]);
});

test("tenant weights hold when a tenant uses more governors than another", async () => {
  const fleet = startVirtualFleet({ ...KNOWN_LIMIT, policy: { tenants: { gold: { weight: 2 } } } });
  const governors = [fleet.addGovernor(), fleet.addGovernor(), fleet.addGovernor()];
  for (const governor of governors) governor.offerLoad(RPM / 2, { tenant: "free" });
  governors[0].offerLoad(RPM, { tenant: "gold" });
  await fleet.runUntil(41);
  expectWithin(fleet.measureRate(10, 40, { tenant: "gold" }), (CAPACITY * 2) / 3, 0.05);
  expectWithin(fleet.measureRate(10, 40, { tenant: "free" }), CAPACITY / 3, 0.1);
});

test.each([
  [{ max_share: 0.2 }, 0.2 * CAPACITY],
  [{ rpm: 120 }, 120],
  [{ tpm: 120 * TOKENS_PER_CALL }, 120],
])("a tenant's %j holds across governors, and others use the rest", async (limit, expectedRpm) => {
  const fleet = startVirtualFleet({ ...KNOWN_LIMIT, policy: { tenants: { globex: limit } } });
  for (const rate of [RPM, RPM / 4, RPM / 4])
    fleet.addGovernor().offerLoad(rate, { tenant: "globex", deadline_ms: 10_000 });
  fleet.addGovernor().offerLoad(RPM, { tenant: "acme" });
  await fleet.runUntil(41);
  expectWithin(fleet.measureRate(10, 40, { tenant: "globex" }), expectedRpm, 0.1);
  expectWithin(fleet.measureRate(10, 40), CAPACITY, 0.05);
  expect(new Set(fleet.selectRecords(0, 41, { status: 429 }).map(({ refused }) => refused))).toEqual(
    new Set(["tenant_limit"]),
  );
});

test("governors leave room for ungoverned traffic, and share a concurrency limit", async () => {
  const limits = { rpm: RPM, concurrency: 12 };
  const fleet = startVirtualFleet({ limits, configuredLimits: limits, ungovernedUsage: { rpm: 240 }, latencyMs: 2000 });
  for (const rate of [RPM, RPM / 2, RPM / 20]) fleet.addGovernor().offerLoad(rate);
  await fleet.runUntil(42);
  expectWithin(fleet.measureRate(10, 40), CAPACITY - 240, 0.12);
  expect(fleet.selectRecords(10, 40, { throttle_class: "concurrency" }).length).toBeLessThan(3);
});

test("more busy governors than a concurrency limit take turns within it", async () => {
  const limits = { concurrency: 3 };
  const fleet = startVirtualFleet({ limits, configuredLimits: limits, latencyMs: 1000 });
  const tenants = Array.from({ length: 8 }, (_, index) => `tenant-${index}`);
  for (const tenant of tenants) fleet.addGovernor().offerLoad(60, { tenant });
  await fleet.runUntil(72);
  expect(fleet.selectRecords(10, 70, { throttle_class: "concurrency", throttled_by: undefined })).toEqual([]);
  expect(fleet.measureRate(10, 70)).toBeGreaterThan(0.75 * 3 * 60);
  for (const tenant of tenants) expect(fleet.measureRate(10, 70, { tenant })).toBeGreaterThan(8);
});

test("governors count tokens by Loadline's counting rules", async () => {
  const rule = { provider: "openai", model: null, account: null, free_cache_reads: null, charges_failures: null };
  const fleet = startVirtualFleet({
    limits: {},
    configuredLimits: { tpm: RPM * TOKENS_PER_CALL },
    // Each call has 20 output tokens, so it now costs three times as much.
    countingOverrides: [{ ...rule, reserves: "prompt", settles: true, output_weight: 10 }],
  });
  fleet.addGovernor().offerLoad(RPM / 2);
  await fleet.runUntil(41);
  expectWithin(fleet.measureRate(20, 40), CAPACITY / 3, 0.05);
});

test("a governor that starts while Loadline is down starts low, and probes up to the limit", async () => {
  const fleet = startVirtualFleet({
    limits: { rpm: RPM },
    limitHeaders: false,
    policy: { pools: { [POOL]: { rpm: RPM } } },
  });
  fleet.loadline.isUp = false;
  fleet.addGovernor().offerLoad(RPM, { deadline_ms: 20_000 });
  await fleet.runUntil(151);
  expect(fleet.measureRate(0, 20)).toSatisfy((rate: number) => rate > 0 && rate < 0.1 * RPM);
  expectWithin(fleet.measureRate(140, 150), CAPACITY, 0.05);
});

test("a tenant-scoped key gains nothing from its own priority, weight, limits or number of governors", async () => {
  const fleet = startVirtualFleet({ limits: { rpm: RPM } });
  const policy = {
    safety_factor: 1,
    tenants: { "*": { priority: 100, weight: 100 } },
    pools: { [POOL]: { rpm: 100 * RPM } },
  };
  for (const tenant of ["globex", "acme", "initech"])
    fleet.addGovernor({ policy, tenants: ["globex"] }).offerLoad(RPM, { tenant, project: "scoped" });
  fleet.addGovernor().offerLoad(RPM, { tenant: "acme", project: "unscoped" });
  await fleet.runUntil(31);
  expectWithin(fleet.measureRate(10, 30, { project: "scoped" }), CAPACITY / 2, 0.05);
  expectWithin(fleet.measureRate(10, 30, { project: "unscoped" }), CAPACITY / 2, 0.05);
});

describe("an override", () => {
  test("pauses queued and new calls within 5 s, and expires while Loadline is down", async () => {
    const fleet = startVirtualFleet(KNOWN_LIMIT);
    const governor = fleet.addGovernor();
    governor.offerLoad(2 * RPM, { tenant: "globex" });
    governor.offerLoad(RPM / 4, { tenant: "acme" });
    await fleet.runUntil(10);
    fleet.addOverride({ filter: { tenant: ["globex"] }, paused: true }, 10);
    await fleet.runUntil(12);
    fleet.loadline.isUp = false;
    const { status, headers } = await governor.sendCall({ tenant: "globex" });
    expect([status, headers["x-loadline-refused"], Number(headers["retry-after"])]).toEqual([
      429,
      "override",
      expect.closeTo(8.5, -0.1),
    ]);
    expect(governor.governor.getStatus().pools[0].depth).toBeLessThan(3);
    await fleet.runUntil(25);
    expect(fleet.measureRate(12, 20, { tenant: "globex" })).toBe(0);
    expect(fleet.measureRate(21, 24, { tenant: "globex" })).toBeGreaterThan(RPM / 2);
    expect(fleet.selectRecords(0, 25, { tenant: "acme", status: 429 })).toEqual([]);
  });

  test("caps the total of all governors, and refuses a call that would wait over 20 s", async () => {
    const fleet = startVirtualFleet(KNOWN_LIMIT);
    for (const rate of [RPM / 2, RPM / 4, RPM / 10]) fleet.addGovernor().offerLoad(rate, { workload: "backfill" });
    fleet.addOverride({ filter: { workload: ["backfill"], pool: ["openai/default/other"] }, paused: true }, 100);
    await fleet.runUntil(5);
    fleet.addOverride({ filter: { workload: ["backfill"], pool: [POOL] }, rpm: 120 }, 100);
    await fleet.runUntil(51);
    expectWithin(fleet.measureRate(10, 50), 120, 0.08);
    expect(new Set(fleet.selectRecords(0, 51, { status: 429 }).map(({ refused }) => refused))).toEqual(
      new Set(["override"]),
    );
    expect(Math.max(...fleet.selectRecords(0, 51).map((record) => record.queue_delay_ms!))).toBeLessThan(22_000);
  });
});

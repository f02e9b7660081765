import { expect, test } from "vitest";
import { SimulatedPool } from "#lib/simulator/engine/pool.ts";
import {
  createPoissonArrivals,
  createScenario,
  type PoolSpec,
  RETRY_POLICIES,
  recordSimulation,
  SCENARIO_NAMES,
  SeededRandom,
  type SimulatedAttemptRecord,
} from "#lib/simulator/index.ts";
import { HOUR, MINUTE, SECOND } from "#lib/util/time.ts";

const START = Date.UTC(2027, 0, 4, 10);
const call = { input_tokens: 1000, output_tokens: 500, max_tokens: 500 };
const createPool = (provider: string, limits: PoolSpec["limits"]) =>
  new SimulatedPool({ provider, model: "m", limits }, new SeededRandom(1));
const filterAttempts = (records) => records.filter((record) => !record.type) as SimulatedAttemptRecord[];

test("OpenAI refills continuously, so its retry-after is exact", () => {
  const pool = createPool("openai", { tpm: 40_000 });
  pool.admitCall({ ...call, input_tokens: 37_500 }, START);
  const large = { ...call, input_tokens: 6250 };
  expect(pool.admitCall(large, START).rejection).toMatchObject({ reason: "tpm", used: 37_500, wait_ms: 5625 });
  expect(pool.admitCall(large, START + 5624).rejection).not.toBeNull();
  expect(pool.admitCall(large, START + 5625).rejection).toBeNull();
});

test("a rejected call counts against the other limits at OpenAI, but not at Anthropic", () => {
  const getRemainingRequests = (provider: string) => {
    const pool = createPool(provider, { rpm: 10, tpm: 1000 });
    pool.admitCall(call, START);
    return pool.admitCall(call, START).levels.rpm?.remaining;
  };
  expect([getRemainingRequests("openai"), getRemainingRequests("anthropic")]).toEqual([8, 9]);
});

test("Azure checks requests every 10 seconds and resets tokens on the minute", () => {
  const pool = createPool("azure", { rpm: 12, tpm: 5000 });
  const getRejection = (seconds: number) => pool.admitCall(call, START + seconds * SECOND).rejection;
  expect([getRejection(0), getRejection(1)]).toEqual([null, null]);
  expect(getRejection(2)).toMatchObject({ reason: "rpm", wait_ms: 8000 });
  expect(getRejection(10)).toMatchObject({ reason: "tpm", wait_ms: 50_000 });
  expect(getRejection(60)).toBeNull();
});

test("Anthropic charges real output when it ends, and no cache reads", () => {
  const pool = createPool("anthropic", { input_tpm: 1000, output_tpm: 400 });
  const cached = { ...call, cache_read_tokens: 900 };
  expect(pool.admitCall(cached, START).levels.input_tpm?.remaining).toBe(900);
  expect(pool.admitCall(cached, START).rejection).toBeNull();
  pool.finishCall(cached, START);
  expect(pool.admitCall(cached, START).rejection).toMatchObject({ kind: "output_tpm" });
});

test("an overloaded bucket admits its limit, and each fault occurs at its rate", () => {
  const traffic = { from: START, to: START + HOUR, per_minute: 200, ...call };
  const faults = [
    { fault: "capacity", rate: 0.2 },
    { fault: "server_error", rate: 0.2 },
  ] as const;
  const pool = { provider: "anthropic", model: "m", limits: { rpm: 60 }, faults: [...faults] };
  const apps = [{ pool, retry: RETRY_POLICIES.none, arrivals: createPoissonArrivals(traffic, 1) }];
  const attempts = filterAttempts(recordSimulation({ seed: 1, apps })());
  const countByStatus = (status: number) => attempts.filter((attempt) => attempt.status === status).length;
  expect(Math.abs(countByStatus(200) - 61 * 60)).toBeLessThan(5);
  expect(countByStatus(529) / attempts.length).toBeCloseTo(0.2, 1);
  expect(countByStatus(500) / attempts.length).toBeCloseTo(0.2, 1);
});

test("a run is the same whether it is made at once or in steps", () => {
  const scenario = createScenario("sustained_tpm", 3, START);
  const advanceClock = recordSimulation(scenario);
  expect([...advanceClock(START + 20 * MINUTE), ...advanceClock()]).toEqual(recordSimulation(scenario)());
});

test.each(SCENARIO_NAMES)("the impact of %s matches its harmful flag", (name) => {
  for (const seed of [1, 2, 3]) {
    const scenario = createScenario(name, seed, START);
    const [incident] = scenario.incidents;
    const attempts = filterAttempts(recordSimulation(scenario)());
    const failed = attempts.filter(({ final, status }) => final && status !== 200);
    const waited = attempts.filter(({ queue_delay_ms = 0 }) => queue_delay_ms > MINUTE);
    expect(failed.length + waited.length > 20).toBe(incident!.harmful);
    expect([...failed, ...waited].filter(({ ts }) => ts < incident!.from)).toEqual([]);
    expect(attempts.some(({ ts, status }) => status !== 200 && ts < incident!.to)).toBe(incident!.cause !== null);
  }
});

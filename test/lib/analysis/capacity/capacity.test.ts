import { expect, test } from "vitest";
import { createScenario, recordSimulation } from "#lib/simulator/index.ts";
import { formatIsoTime } from "#lib/util/time.ts";
import { createAttempt, sendRecords, setUpEmptyServer, T0 } from "#test/support/traffic.ts";

const server = setUpEmptyServer();
const requestPlan = async (body: object) => (await server.post("/api/v1/capacity/plan", body)).body;

test("1,000 RPM, 2,000,000 TPM, 4,000 tokens and 3 s give 400 a minute and 20 workers", async () => {
  const input = { rpm: 1000, tpm: 2_000_000, tokens_per_request: 4000, latency_ms: 3000, safety: 0.8 };
  expect(await requestPlan(input)).toMatchObject({ safe_rpm: 400, bound_by: "tpm", workers: 20 });
  expect(await requestPlan({ ...input, tokens_per_request: undefined })).toMatchObject({
    safe_rpm: null,
    workers: null,
  });
  expect((await requestPlan({})).error.message).toContain("Give a pool");
});

test("a pool is planned on its quota tokens, and on its demand without retries", async () => {
  const azure = { provider: "azure", input_tokens: 500, output_tokens: 100, max_tokens: 3500, latency_ms: 3000 };
  const attempts = Array.from({ length: 10 }, (_, index) => [
    createAttempt(index, {
      ...azure,
      request_id: `r${index}`,
      attempt: 1,
      status: 429,
      output_tokens: null,
      latency_ms: 10,
    }),
    createAttempt(index + 20, { ...azure, request_id: `r${index}`, attempt: 2 }),
  ]);
  await sendRecords(server, attempts.flat());
  await server.post("/api/v1/limits", { pool: "azure/default/gpt-4o", rpm: 1000, tpm: 2_000_000 });
  expect(await requestPlan({ pool: "azure/default/gpt-4o" })).toMatchObject({
    safe_rpm: 400,
    workers: 20,
    measured: { mean: { tokens: 4000 }, used_tokens: 600, peak_demand_rpm: 10 },
  });
});

test("a plan over 30 days finds the peak demand of all of them", async () => {
  const oldBurst = Array.from({ length: 7 }, (_, index) => createAttempt(index - 20 * 86_400));
  await sendRecords(server, [...oldBurst, createAttempt(0)]);
  const from = formatIsoTime(T0 - 30 * 86_400_000);
  expect((await requestPlan({ pool: "openai/default/gpt-4o", from })).measured).toMatchObject({
    from,
    peak_demand_rpm: 7,
  });
});

test.each(["sustained_tpm", "sustained_rpm"] as const)(
  "what-if reproduces %s, and finds the limit that avoids it",
  async (name) => {
    const scenario = createScenario(name, 7, T0, name);
    await sendRecords(server, recordSimulation(scenario)());
    const period = {
      pool: scenario.incidents[0]!.pool,
      from: formatIsoTime(scenario.from),
      to: formatIsoTime(scenario.to),
    };
    const requestWhatIf = async (changes: object) =>
      (await server.post("/api/v1/capacity/what-if", { ...period, ...changes })).body;

    const { observed, before, after, smallest_limits } = await requestWhatIf({});
    expect(observed.throttle_rate).toBeGreaterThan(0.05);
    expect(Math.abs(before.throttle_rate / observed.throttle_rate - 1)).toBeLessThan(0.1);
    expect(after).toEqual(before);

    expect((await requestWhatIf({ limits: smallest_limits })).after).toMatchObject({
      throttled: 0,
      failed_requests: 0,
    });
    const reducedLimits = Object.fromEntries(
      Object.entries<number>(smallest_limits).map(([kind, limit]) => [kind, limit * 0.9]),
    );
    expect((await requestWhatIf({ limits: reducedLimits })).after.throttled).toBeGreaterThan(0);
    expect((await requestWhatIf({ growth: 2 })).after.requests / before.requests).toBeCloseTo(2, 1);
    expect((await requestWhatIf({ retry: "none" })).after.attempts).toBe(before.requests);
    expect((await requestWhatIf({ max_tokens: 1 })).truncated_requests).toBeGreaterThan(0);
  },
);

test("what-if rejects an oversized or empty period", async () => {
  await sendRecords(server, [createAttempt(0)]);
  const getErrorMessage = async (to: number, from = T0) => {
    const body = { pool: "openai/default/gpt-4o", from: formatIsoTime(from), to: formatIsoTime(to) };
    return (await server.post("/api/v1/capacity/what-if", body)).body.error.message;
  };
  expect(await getErrorMessage(T0 + 9 * 86_400_000)).toContain("at most 8 days");
  expect(await getErrorMessage(T0 + 7_200_000, T0 + 3_600_000)).toContain("no attempts");
});

test.each(["reported", "configured"])("what-if replays a %s limit that was raised later as it was", async (source) => {
  const scenario = createScenario("sustained_tpm", 7, T0, `raised ${source}`);
  const { pool } = scenario.incidents[0]!;
  const { limits } = scenario.apps[0]!.pool;
  const raised = Object.fromEntries(Object.entries(limits).map(([kind, limit]) => [kind, 10 * limit]));
  const advanceSimulation = recordSimulation(scenario);
  const records = advanceSimulation(scenario.to - 120_000);
  scenario.apps[0]!.pool.limits = raised;
  records.push(...advanceSimulation());
  await sendRecords(
    server,
    source === "reported" ? records : records.map((record) => ({ ...record, headers: undefined })),
  );
  if (source === "configured")
    for (const values of [limits, raised]) await server.post("/api/v1/limits", { pool, ...values });

  const period = { pool, from: formatIsoTime(scenario.from), to: formatIsoTime(scenario.to) };
  const { body } = await server.post("/api/v1/capacity/what-if", period);
  expect(body.observed.throttle_rate).toBeGreaterThan(0.05);
  expect(body.faithful).toBe(true);
  const expectedLimits = source === "reported" ? [limits.tpm, raised.tpm] : [limits.tpm];
  expect(body.limit_schedule.map((entry) => entry.limits.tpm)).toEqual(expectedLimits);
  const { after } = (await server.post("/api/v1/capacity/what-if", { ...period, limits: raised })).body;
  expect(after.throttled).toBe(0);
});

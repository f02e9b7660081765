import { afterAll, beforeAll, expect, test } from "vitest";
import { createScenario, SCENARIO_NAMES } from "#lib/simulator/index.ts";
import { floorTo, HOUR } from "#lib/util/time.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";
import { buildRangeQuery, diagnoseScenario, removeErrorBody } from "./support.ts";

const START = floorTo(Date.now(), HOUR) - 3 * HOUR;
let server: TestServer;
beforeAll(async () => {
  server = await startTestServer();
});
afterAll(() => server.close());

test.each(SCENARIO_NAMES.filter((name) => name !== "stalled_queue"))("diagnoses the cause of %s", async (name) => {
  const scenario = createScenario(name, SCENARIO_NAMES.indexOf(name), START, name);
  const episode = await diagnoseScenario(server, scenario);
  expect(episode?.cause).toBe(scenario.incidents[0]!.cause);
});

test.each([
  ["billing", 10_005],
  ["provider_capacity", 10_020],
  ["under_quota", 10_021],
  ["acceleration", 10_032],
  ["noisy_tenant", 10_063],
  ["concurrency", 10_087],
  ["daily_quota", 10_160],
] as const)("diagnoses %s from traffic and headers alone, despite its backlog", async (name, seed) => {
  const scenario = createScenario(name, seed, START - HOUR, `bare-${name}`);
  const { cause, tenant } = scenario.incidents[0]!;
  const episode = await diagnoseScenario(server, scenario, removeErrorBody);
  expect(episode).toMatchObject({ cause, basis: "traffic" });
  if (tenant) expect(episode?.contributors).toContainEqual(expect.objectContaining({ label: "tenant", value: tenant }));
});

test.each([
  ["retry_storm", ["early", "stacked"]],
  ["billing", ["futile"]],
] as const)("detects the retry faults of %s", async (name, faults) => {
  const episode = await diagnoseScenario(server, createScenario(name, 3, START - 2 * HOUR, `retries-${name}`));
  expect(episode?.retry_findings.map(({ fault }) => fault)).toEqual(expect.arrayContaining([...faults]));
});

test("detects a replayed partial stream", async () => {
  const call = { provider: "openai", model: "streams", request_id: "broken", status: 200 };
  const attempts = [
    { ...call, ts: START, attempt: 1, partial: true },
    { ...call, ts: START + 1000, attempt: 2 },
  ];
  await server.post("/api/v1/ingest", attempts);
  const query = buildRangeQuery({ from: START, to: START + HOUR }, { pool: "openai/default/streams" });
  const { retry_findings } = (await server.get(`/api/v1/diagnosis?${query}`)).body;
  expect(retry_findings).toMatchObject([{ fault: "replayed", count: 1 }]);
});

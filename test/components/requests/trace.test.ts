import { expect, test } from "vitest";
import { buildSupportTexts } from "#components/requests/support-text.ts";
import { buildTraces } from "#components/requests/trace.ts";
import { createScenario, recordSimulation } from "#lib/simulator/index.ts";
import { DAY, MINUTE } from "#lib/util/time.ts";
import { createAttempt, queryMetrics, sendRecords, setUpEmptyServer, T0 } from "#test/support/traffic.ts";

const server = setUpEmptyServer();

async function ingestAndSearch(records: object[], q = "r") {
  await sendRecords(server, records);
  return (await server.get(`/api/v1/records?q=${q}`)).body.records;
}
const createRequestAttempt = (seconds: number, fields: object) =>
  createAttempt(seconds, { request_id: "r", ...fields });

test("waterfalls agree with the metrics on a retry storm", async () => {
  const simulation = createScenario("retry_storm", 3, T0);
  const records = recordSimulation(simulation)(simulation.incidents[0]!.from + MINUTE).slice(-600);
  const traces = buildTraces(
    await ingestAndSearch(
      records.map((record) => ({ ...record, task_id: "all" })),
      "all",
    ),
  );
  const [metrics] = await queryMetrics(server, ["requests", "retry_amplification", "early_retries", "futile_retries"]);
  const attempts = traces.flatMap((trace) => trace.attempts);
  expect(metrics.early_retries).toBeGreaterThan(20);
  expect(metrics).toEqual({
    requests: traces.length,
    retry_amplification: traces.reduce((sum, { attemptCount }) => sum + attemptCount, 0) / traces.length,
    early_retries: attempts.filter(({ earlyMs }) => earlyMs !== null).length,
    futile_retries: attempts.filter(({ futile }) => futile).length,
  });
});

test("an unexplained gap gets its own segment, and a missing latency is not treated as zero", async () => {
  const [trace] = buildTraces(
    await ingestAndSearch([
      createRequestAttempt(0, { throttle_class: "daily", status: 429, latency_ms: 100 }),
      createRequestAttempt(2, { status: 500 }),
    ]),
  );
  expect(trace).toMatchObject({ outcome: "open", ms: 2000, untimed: true });
  expect(trace!.attempts[1]).toMatchObject({
    futile: true,
    segments: [
      { phase: "unexplained", start: 100, ms: 1900 },
      { phase: "failed", start: 2000, ms: 0 },
    ],
  });
});

test("a record can represent several attempts, a dated model is not a fallback, and a reused id is a new request", async () => {
  const traces = buildTraces(
    await ingestAndSearch([
      createRequestAttempt((-3 * DAY) / 1000, { attempts: 4, status: 429 }),
      createRequestAttempt(0, { status: 503 }),
      createRequestAttempt(1, { model: "gpt-4o-2024-08-06" }),
    ]),
  );
  expect(traces).toMatchObject([
    { attemptCount: 4, outcome: "failed" },
    { attemptCount: 2, outcome: "succeeded", attempts: [{}, { fallback: false }] },
  ]);
});

test("the support text excludes attempts throttled by a gateway", async () => {
  expect(
    buildSupportTexts(await ingestAndSearch([createRequestAttempt(0, { status: 429, throttled_by: "gateway" })])),
  ).toEqual([]);
});

import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { sumBy } from "#lib/util/statistics.ts";
import { floorTo, formatIsoTime, HOUR, MINUTE } from "#lib/util/time.ts";
import type { CallerRequest } from "#test/lib/alerts/callers/model.ts";
import { backtestRuns, createLogShipper, createRuns, type RunSpec, scoreRuns } from "#test/lib/alerts/callers/play.ts";
import type { ReporterName } from "#test/lib/alerts/callers/reporters.ts";
import { CALLER_SCENARIOS, type CallerScenarioName } from "#test/lib/alerts/callers/scenarios.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";

const FROM = floorTo(Date.now(), HOUR) - 3 * HOUR + 45 * MINUTE;
const RANGE = { from: formatIsoTime(FROM), to: formatIsoTime(FROM + HOUR) };
const specs = Object.entries(CALLER_SCENARIOS).map(
  ([scenario, { reporters }], seed): RunSpec => ({
    scenario: scenario as CallerScenarioName,
    reporters,
    perMinute: 6,
    seed,
  }),
);
const runs = createRuns(specs, FROM);
let server: TestServer;
beforeAll(async () => {
  server = await startTestServer();
  await createLogShipper(server, runs)(FROM + HOUR);
});
afterAll(() => server.close());

const queryRows = async (metrics: string[], fields: object) =>
  (await server.post("/api/v1/query", { metrics, ...RANGE, ...fields })).body.rows;
const findRun = (scenario: CallerScenarioName, reporter: ReporterName) =>
  runs.find((run) => run.scenario === scenario && run.reporter === reporter)!;
const isFailed = ({ attempts }: CallerRequest) => attempts.at(-1)?.failure !== null;
const isDelayed = (request: CallerRequest) =>
  !isFailed(request) && request.attempts.at(-1)!.ts - request.arrivedAt > 30_000;

test("the built-in rules page for each harmful run and for no harmless one, whichever sender reports it", async () => {
  const { harmful, harmless, missed, falsePages } = scoreRuns(runs, await backtestRuns(server, runs, FROM));
  expect({ missed, falsePages }).toEqual({ missed: [], falsePages: [] });
  expect(Math.min(harmful, harmless)).toBeGreaterThan(30);
});

describe.each(["kong", "envoy"] as const)("%s's unlinked attempts", (reporter) => {
  test.each(["partial_outage", "total_throttling", "two_quick_retries", "long_retry_after", "tenant_limit"] as const)(
    "give the callers' own totals in %s, whatever the step",
    async (scenario) => {
      const { model, requests } = findRun(scenario, reporter);
      const filter = { model: [model] };
      const failed = requests.filter(isFailed).length;
      expect(
        await queryRows(["requests", "retry_amplification", "failed_requests", "final_failure_rate"], { filter }),
      ).toEqual([
        {
          requests: requests.length,
          retry_amplification: sumBy(requests, ({ attempts }) => attempts.length) / requests.length,
          failed_requests: failed,
          final_failure_rate: failed / requests.length,
        },
      ]);
      const steps: { failed_requests: number }[] = await queryRows(["failed_requests"], { filter, step: "1m" });
      expect(sumBy(steps, (step) => step.failed_requests)).toBe(failed);
    },
  );
});

test.each(CALLER_SCENARIOS.repeated_retry_after.reporters)(
  "counts the delayed requests that %s reports",
  async (reporter) => {
    const { model, requests } = findRun("long_retry_after", reporter);
    const rows: { delayed_requests: number }[] = await queryRows(["delayed_requests"], {
      filter: { model: [model] },
      group_by: ["tenant"],
    });
    const [count, expected] = [sumBy(rows, (row) => row.delayed_requests), requests.filter(isDelayed).length];
    // A wait within a span is inferred, and a long response can conceal it.
    expect(count).toBeGreaterThanOrEqual(reporter === "spans" ? 0.95 * expected : expected);
    expect(count).toBeLessThanOrEqual(expected);
  },
);

test("a tenant's 400s are impact only while its whole pool fails that way", async () => {
  const countImpacted = async (scenario: CallerScenarioName) =>
    (await queryRows(["impacted_requests"], { filter: { tenant: [`${findRun(scenario, "client").model} globex`] } }))[0]
      .impacted_requests;
  const { requests } = findRun("credit_exhausted", "client");
  expect(await countImpacted("credit_exhausted")).toBe(
    requests.filter((request) => request.tenant === "globex" && isFailed(request)).length,
  );
  expect(await countImpacted("invalid_requests")).toBe(0);
});

test("a gateway's 429 with no retry count is not impact by itself", async () => {
  const entries = [429, 200, 429, 200, 500].map((response_code, index) => ({
    start_time: formatIsoTime(FROM + index),
    response_code,
    "gen_ai.request.model": "no-header",
  }));
  await server.post("/api/v1/ingest/envoy", entries);
  expect(await queryRows(["impacted_requests"], { filter: { model: ["no-header"] } })).toEqual([
    { impacted_requests: 1 },
  ]);
});

test("a workload's maximum wait decides whether its requests are delayed", async () => {
  const created = await server.post("/api/v1/waits", { workload: "reports", max_wait_ms: 5 * MINUTE });
  const call = { ts: FROM, provider: "openai", model: "waits", status: 200, queue_delay_ms: MINUTE };
  await server.post("/api/v1/ingest", [
    { ...call, workload: "reports" },
    { ...call, workload: "chat" },
  ]);
  expect(
    await queryRows(["delayed_requests"], {
      filter: { model: ["waits"] },
      group_by: ["workload"],
      order_by: "workload",
    }),
  ).toEqual([
    { workload: "chat", delayed_requests: 1 },
    { workload: "reports", delayed_requests: 0 },
  ]);
  const path = `/api/v1/waits/${created.body.id}`;
  expect((await server.put(path, { workload: "reports", max_wait_ms: 1000 })).body.max_wait_ms).toBe(1000);
  expect((await server.get(path)).body.max_wait_ms).toBe(1000);
  await server.delete(path);
  expect((await server.get(path)).status).toBe(404);
});

test("a backtest that begins before raw retention says which range it covered", async () => {
  const cutoff = FROM + 5 * MINUTE;
  await server.db.sql`insert into horizons values (${cutoff / MINUTE})`;
  await server.services.store.cutoffs.refresh();
  const backtest = async (rule: string) => (await server.post("/api/v1/rules/backtest", { rule, ...RANGE })).body;
  expect(await backtest("Tenant hurt")).toMatchObject({
    from: formatIsoTime(cutoff),
    warning: expect.stringContaining(formatIsoTime(cutoff)),
  });
  expect(await backtest("Users hurt")).not.toHaveProperty("warning");
});

import { expect, test } from "vitest";
import { listConditions } from "#lib/alerts/rules/conditions.ts";
import { buildBurnRateRules } from "#lib/alerts/slos/burn-rate-rules.ts";
import { sloSchema } from "#lib/alerts/slos/schema.ts";
import { formatIsoTime, MINUTE } from "#lib/util/index.ts";
import { createAlertFixture, createCalls, T0 } from "./fixture.ts";

const SLO = { name: "Gold", target: 0.999, window: "30d", group_by: ["tenant"] };

test.each([
  [0.999, "30d", ["14.4 1h", "14.4 5m", "6 6h", "6 30m", "1 3d", "1 6h"]],
  [0.999, "7d", ["14.4 14m", "14.4 1m", "6 84m", "6 7m", "1 1008m", "1 84m"]],
  [0.99, "90d", ["14.4 3h", "14.4 15m", "6 18h", "6 90m", "1.29 7d", "1.29 14h"]],
  [0.9, "month", ["5 173m", "5 14m", "5 432m", "5 36m", "1 3d", "1 6h"]],
])("a target of %d over %s has its own burn rates and windows", (target, window, expected) => {
  const conditions = buildBurnRateRules(sloSchema.parse({ name: "Any", target, window }))
    .flatMap(({ derived }) => listConditions(derived.when))
    .filter(({ metric }) => metric === "slo_burn_rate");
  expect(conditions.map((condition) => `${condition.value} ${condition.window}`)).toEqual(expected);
});

test("a group pages by its SLO's target, a quiet group does not, and the alert recovers", async () => {
  const { requestOrThrow, runCyclesUntil, getAlerts, getNotifications } = await createAlertFixture();
  await requestOrThrow("POST", "/slos", SLO);
  await requestOrThrow("POST", "/slos", { ...SLO, name: "Bronze", target: 0.95 });
  const createTraffic = (failures: number) => (now: number) => [
    ...createCalls(now - 1000, 100, failures, { tenant: "acme" }),
    ...createCalls(now - 1000, 1, failures, { tenant: "quiet" }),
  ];
  await runCyclesUntil(6 * MINUTE, createTraffic(3), MINUTE);
  expect((await getAlerts()).map(({ rule, labels, muted }) => [rule, labels, muted])).toEqual([
    ["Gold: fast burn", { slo: "Gold", tenant: "acme" }, null],
    ["Gold: slow burn", { slo: "Gold", tenant: "acme" }, "inhibited"],
  ]);
  expect(getNotifications()).toEqual(["firing Gold: fast burn"]);

  await runCyclesUntil(48 * MINUTE, createTraffic(0), 3 * MINUTE);
  expect(getNotifications().slice(0, 2)).toEqual(["firing Gold: fast burn", "resolved Gold: fast burn"]);
  const range = { from: formatIsoTime(T0), to: formatIsoTime(Date.now()) };
  const { episodes } = await requestOrThrow("POST", "/rules/backtest", { rule: "Gold: fast burn", ...range });
  expect(episodes).toMatchObject([{ labels: { tenant: "acme" }, fired_at: formatIsoTime(T0 + 4 * MINUTE) }]);

  const report = await requestOrThrow("POST", "/slos/preview", { target: 0.999, window: "1d", group_by: ["tenant"] });
  expect(report).toMatchObject({
    groups_missed: 2,
    overall: { good: 1996, total: 2020 },
    tenants: [
      { name: "acme", bad: 18 },
      { name: "quiet", bad: 6 },
    ],
    pools: [{ name: "openai/default/gpt-4o", bad: 24, budget_spent: expect.closeTo(24 / 2.02, 9) }],
  });
  expect(report.burn_down.at(-1).error_budget_remaining).toBeCloseTo(report.overall.error_budget_remaining, 9);
});

test("an outage pages once although it burns two SLOs, and its incident is charged with the spent budget", async () => {
  const { requestOrThrow, runCyclesUntil, getAlerts, getNotifications } = await createAlertFixture({
    builtInRules: true,
  });
  await requestOrThrow("POST", "/slos", SLO);
  await requestOrThrow("POST", "/slos", { name: "All", target: 0.99, indicator: { type: "impact" } });
  const createTraffic = (status: number) => (now: number) => createCalls(now - 1000, 50, 0, { tenant: "acme", status });
  await runCyclesUntil(2 * MINUTE, createTraffic(200), MINUTE);
  await runCyclesUntil(6 * MINUTE, createTraffic(500), MINUTE);
  expect((await getAlerts()).map(({ rule }) => rule)).toEqual(
    expect.arrayContaining(["Users hurt", "Gold: fast burn", "All: fast burn"]),
  );
  expect(new Set(getNotifications()).size).toBe(1);
  const { incidents } = await requestOrThrow("GET", "/incidents");
  expect(incidents).toHaveLength(1);
  expect((await requestOrThrow("POST", "/slos/preview", { target: 0.9 })).incidents).toMatchObject([
    { id: incidents[0].id, bad: 200, budget_spent: expect.closeTo(200 / 30, 9) },
  ]);
});

test("an SLO's rules follow its edits, keep their routing, survive a prune, and are deleted with it", async () => {
  const server = await createAlertFixture();
  const { requestOrThrow } = server;
  const listRules = async () => (await requestOrThrow("GET", "/rules")).rules;
  const slo = await requestOrThrow("POST", "/slos", SLO);
  expect((await requestOrThrow("GET", "/slos/Gold/status")).rows).toEqual([]);
  const [fast] = await listRules();
  await requestOrThrow("PUT", `/rules/${fast.id}`, { ...fast, channels: ["hook"] });

  await requestOrThrow("PUT", `/slos/${slo.id}`, { ...slo, name: "Platinum", window: "7d" });
  expect((await server.put(`/api/v1/slos/${slo.id}`, slo)).status).toBe(409);
  await requestOrThrow("POST", "/rules/apply", { rules: [], prune: true });
  const rules = await listRules();
  expect(rules).toMatchObject([
    { id: fast.id, name: "Platinum: fast burn", slo: "Platinum", channels: ["hook"] },
    { name: "Platinum: slow burn", inhibited_by: ["Platinum: fast burn"] },
  ]);
  expect(listConditions(rules[0].when)[0]?.window).toBe("14m");

  for (const [fields, message] of [
    [{ name: "Platinum" }, "already an SLO"],
    [{ target: 99.9 }, "such as 0.999"],
    [{ target: 1 }, "below 1"],
    [{ window: "91d" }, "up to 90d"],
    [{ group_by: ["throttle_class"] }, "whole request"],
    [{ indicator: { type: "latency", metric: "e2e_ms" } }, "threshold_ms"],
  ] as const)
    expect((await server.post("/api/v1/slos", { ...SLO, ...fields })).body.error.message).toContain(message);

  await requestOrThrow("DELETE", `/slos/${slo.id}`);
  expect([await listRules(), await requestOrThrow("GET", "/slos")]).toEqual([[], { slos: [] }]);
});

test("a latency threshold inside a stored bin is reported, with the number of requests that it may misclassify", async () => {
  const { requestOrThrow, runCycle } = await createAlertFixture();
  const calls = [1200, 1230, 1240, 1300].flatMap((latency_ms) => createCalls(T0, 1, 0, { latency_ms }));
  await runCycle(T0 + MINUTE, calls);
  const preview = (threshold_ms: number) =>
    requestOrThrow("POST", "/slos/preview", {
      target: 0.9,
      indicator: { type: "latency", metric: "e2e_ms", threshold_ms },
    });
  expect(await preview(1200)).toMatchObject({ overall: { good: 1, total: 4 }, warnings: [] });
  expect(await preview(1111)).toMatchObject({ overall: { good: 0, total: 4 }, warnings: [] });
  expect(await preview(1234)).toMatchObject({
    overall: { good: 3 },
    warnings: [{ code: "threshold_moved", message: expect.stringContaining("1250 ms, so up to 2 slower requests") }],
  });
});

import { expect, test } from "vitest";
import { formatIsoTime, MINUTE } from "#lib/util/time.ts";
import { createAlertFixture, createCalls, T0 } from "./fixture.ts";

const WHEN = { metric: "throttle_rate", op: ">", value: 0.5 };
const RULE = { name: "Throttled", window: "1m", when: WHEN };

test("supports CRUD on rules, and updates references when a rule or channel is renamed", async () => {
  const { requestOrThrow, get, post, delete: remove } = await createAlertFixture();
  const created = await requestOrThrow("POST", "/rules", { ...RULE, channels: ["hook"] });
  expect(created).toMatchObject({ severity: "page", for: "0s", keep_firing_for: "0s", receivers: ["hook"] });
  expect((await post("/api/v1/rules", RULE)).status).toBe(409);
  await requestOrThrow("POST", "/rules", { ...RULE, name: "a/b ü", inhibited_by: [RULE.name] });
  await requestOrThrow("PUT", `/rules/${created.id}`, { ...created, name: "Renamed" });
  await requestOrThrow("PUT", "/channels/hook", { name: "pager", type: "webhook" });

  expect(await requestOrThrow("GET", "/rules/Renamed")).toMatchObject({ id: created.id, channels: ["pager"] });
  const other = await requestOrThrow("GET", `/rules/${encodeURIComponent("a/b ü")}`);
  expect(other).toMatchObject({ inhibited_by: ["Renamed"], receivers: [] });
  expect((await remove("/api/v1/channels/pager")).body.error.message).toContain('"Renamed"');
  await requestOrThrow("DELETE", `/rules/${created.id}`);
  expect((await get(`/api/v1/rules/${created.id}`)).status).toBe(404);
  await requestOrThrow("DELETE", "/channels/pager");
});

test("returns 400 with the cause for invalid input, and stores nothing", async () => {
  const { requestOrThrow, post, get } = await createAlertFixture();
  const nestCondition = (depth: number): object => (depth === 0 ? WHEN : { all: [nestCondition(depth - 1)] });
  const range = { from: formatIsoTime(T0 - MINUTE), to: formatIsoTime(T0) };
  const invalidRequests: [string, object, RegExp][] = [
    ["rules", { ...RULE, window: "90s" }, /window/],
    ["rules", { ...RULE, for: "soon" }, /for: expected a duration/],
    ["rules", { ...RULE, grup_by: [] }, /grup_by/],
    ["rules", { ...RULE, channels: ["typo"] }, /no channel "typo"/],
    ["rules", { ...RULE, name: "a\0b" }, /NUL character/],
    ["rules", { ...RULE, when: { ...WHEN, value: 5 } }, /write 0.05 for 5%/],
    ["rules", { ...RULE, when: { any: [{ ...WHEN, metric: "throtle" }] } }, /unknown metric "throtle"/],
    ["rules", { ...RULE, when: { at_least: 2, of: [WHEN] } }, /more than its conditions/],
    ["rules", { ...RULE, when: nestCondition(200) }, /deep|nest/],
    [
      "rules",
      { ...RULE, group_by: ["throttle_class"], when: { ...WHEN, metric: "final_failure_rate" } },
      /cannot be grouped/,
    ],
    ["rules", { ...RULE, filter: { tenant: ["a\0"] } }, /NUL/],
    ["rules", { ...RULE, filter: { tenant: ["\ud800"] } }, /surrogate/],
    ["rules/apply", { rules: [RULE, { ...RULE, name: "Other", inhibited_by: ["Missing"] }] }, /no rule "Missing"/],
    ["rules/backtest", { rule: RULE, ...range, from: "2001-01-01T00:00:00Z" }, /at most 35 days/],
    ["rules/backtest", { rule: RULE, from: range.to, to: range.from }, /before/],
    ["channels", { name: "x", type: "pigeon" }, /one of webhook/],
    ["channels", { name: "x", type: "slack", url: "hooks.example.com" }, /url: expected a URL/],
    ["silences", { for: "0s" }, /end after it starts/],
  ];
  for (const [path, body, cause] of invalidRequests) {
    const response = await post(`/api/v1/${path}`, body);
    expect.soft([response.status, response.body.error?.message]).toEqual([400, expect.stringMatching(cause)]);
  }
  for (const path of ["alerts/history?rule=%00", "deliveries?channel=%00"])
    expect.soft((await get(`/api/v1/${path}`)).status).toBe(400);
  expect((await requestOrThrow("GET", "/rules")).rules).toEqual([]);
});

test("a preview reads each condition now, and traces the group nearest to firing", async () => {
  const fixture = await createAlertFixture();
  await fixture.runCycle(T0, [
    ...createCalls(T0 - 1, 10, 1, { tenant: "calm" }),
    ...createCalls(T0 - 1, 10, 8, { tenant: "hurt" }),
  ]);
  const rule = { window: "1m", when: WHEN, group_by: ["tenant"] };
  expect(
    await fixture.requestOrThrow("POST", "/rules/preview", {
      rule,
      from: formatIsoTime(T0 - MINUTE),
      to: formatIsoTime(T0),
    }),
  ).toMatchObject({
    met_groups: 1,
    groups: [{ conditions: [{ current: 0.8, met: true }] }, { conditions: [{ current: 0.1, met: false }] }],
    trace: { labels: { tenant: "hurt" }, times: [T0 - MINUTE, T0], values: [[null, 0.8]] },
  });
});

test("hides other tenants' data from a tenant-scoped viewer", async () => {
  const fixture = await createAlertFixture();
  const when = { ...WHEN, filter: { tenant: { not: ["globex-labs"] } } };
  const rules = [
    { ...RULE, name: "By tenant", group_by: ["tenant"], when, description: "Call globex first" },
    { ...RULE, name: "By pool", group_by: ["pool"] },
  ];
  await fixture.requestOrThrow("POST", "/rules/apply", { rules });
  await fixture.requestOrThrow("POST", "/silences", { labels: { tenant: "globex" }, for: "1h" });
  await fixture.runCycle(T0, [
    ...createCalls(T0 - 1, 4, 3, { tenant: "acme" }),
    ...createCalls(T0 - 1, 9, 9, { tenant: "globex" }),
  ]);
  const all = await fixture.getAlerts();
  expect(all).toHaveLength(3);

  const key = await fixture.createKey(["read"], ["acme"]);
  for (const path of ["/api/v1/alerts", "/api/v1/alerts/history"]) {
    const { body } = await fixture.get(path, { key });
    expect(body.alerts).toMatchObject([{ labels: { tenant: "acme" }, values: { throttle_rate: 0.75 } }]);
    expect(JSON.stringify(body)).not.toContain("globex");
  }
  for (const { id, labels } of all)
    expect((await fixture.get(`/api/v1/alerts/${id}`, { key })).status).toBe(labels.tenant === "acme" ? 200 : 404);
  for (const path of ["rules", "rules/By tenant", "channels", "deliveries", "silences"])
    expect((await fixture.get(`/api/v1/${path}`, { key })).status, path).toBe(403);
  for (const path of ["backtest", "preview"]) {
    const body = { rule: "By tenant", from: formatIsoTime(T0 - MINUTE), to: formatIsoTime(T0) };
    expect((await fixture.post(`/api/v1/rules/${path}`, body, { key })).status, path).toBe(403);
  }
});

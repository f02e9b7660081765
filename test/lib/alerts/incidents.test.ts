import { describe, expect, test } from "vitest";
import { formatIsoTime, MINUTE } from "#lib/util/time.ts";
import { addChannel, advanceMinutes, createPagerDutyModel, RULE } from "./delivery-support.ts";
import { type AlertFixture, createAlertFixture, createCalls, T0 } from "./fixture.ts";

const POOL = "openai/default/gpt-4o";

const getIncidents = async (fixture: AlertFixture) => (await fixture.requestOrThrow("GET", "/incidents")).incidents;
const getPages = ({ hook }: AlertFixture) =>
  hook.received.filter(({ body }) => body.commonLabels.severity === "page").map(({ body }) => body.status);
const createTraffic =
  (throttled: number, fields: object = {}) =>
  (now: number) =>
    createCalls(now - 1, 40, throttled, { tenant: "acme", final: true, ...fields });
const createQueueSample = (now: number, ageMs: number) => ({
  type: "queue",
  queue: "jobs",
  tenant: "acme",
  ts: now - 1,
  depth: ageMs ? 50 : 0,
  oldest_age_ms: ageMs,
});

describe("the built-in rules page once", () => {
  test("for an exhaustion whose queue names only the tenant, until the queue has drained too", async () => {
    const fixture = await createAlertFixture({ builtInRules: true });
    const pagerDuty = createPagerDutyModel();
    await addChannel(fixture, { name: "pd", type: "pagerduty", routing_key: "key" }, pagerDuty.receiveEvent);
    await advanceMinutes(fixture, 3, createTraffic(0));
    const createBacklog = (throttled: number) => (now: number) => [
      ...createTraffic(throttled)(now),
      createQueueSample(now, now - T0 - 4 * MINUTE),
    ];
    await advanceMinutes(fixture, 12, createBacklog(30));
    expect((await fixture.getAlerts()).map(({ rule }: any) => rule)).toContain("Queue stalled");
    const [incident, ...others] = await getIncidents(fixture);
    expect(others).toEqual([]);
    expect(incident).toMatchObject({
      state: "firing",
      severity: "page",
      started_at: formatIsoTime(T0 + 3 * MINUTE),
      resolved_at: null,
      pools: [POOL],
      cause: "tpm",
      impacted_requests: 360,
    });
    const pageIndex = fixture.hook.received.findIndex(({ body }) => body.commonLabels.severity === "page");
    expect(fixture.hook.received.slice(pageIndex + 1)).toEqual([]);
    expect(fixture.hook.received[pageIndex]!.body.commonAnnotations.incident_url).toBe(
      `${fixture.url}/incidents/${incident.id}`,
    );

    await advanceMinutes(fixture, 18, createBacklog(0));
    expect(getPages(fixture)).toEqual(["firing"]);
    await advanceMinutes(fixture, 6, (now) => [...createTraffic(0)(now), createQueueSample(now, 0)]);
    expect(getPages(fixture)).toEqual(["firing", "resolved"]);
    expect([pagerDuty.pages.length, pagerDuty.openIncidents.size]).toEqual([1, 0]);
    expect(await getIncidents(fixture)).toMatchObject([{ id: incident.id, state: "resolved", impacted_requests: 360 }]);
  });

  test("for a spend cap on two pools of an account, and again for a pool of another provider", async () => {
    const fixture = await createAlertFixture({ builtInRules: true });
    const createBillingErrors = (now: number) =>
      ["gpt-4o", "o3"].flatMap((model) => createTraffic(40, { model, throttle_class: "billing" })(now));
    await advanceMinutes(fixture, 8, createBillingErrors);
    expect(fixture.getNotifications()).toEqual(["firing Billing or spend cap hit"]);
    expect(await getIncidents(fixture)).toMatchObject([
      { cause: "billing", pools: expect.arrayContaining([POOL, "openai/default/o3"]), impacted_requests: 640 },
    ]);
    await advanceMinutes(fixture, 7, (now) => [
      ...createBillingErrors(now),
      ...createTraffic(40, { provider: "anthropic", model: "claude-sonnet-4-5" })(now),
    ]);
    expect(getPages(fixture)).toEqual(["firing", "firing"]);
    expect(await getIncidents(fixture)).toHaveLength(2);
  });
});

async function createFixtureWithRules(...rules: object[]) {
  const fixture = await createAlertFixture();
  await fixture.requestOrThrow("POST", "/rules/apply", {
    rules: rules.map((rule) => ({ ...RULE, group_by: ["pool"], join_incidents: true, ...rule })),
  });
  return fixture;
}

test("a page escalates a ticket's incident, a user's own rule still notifies, and a lasting ticket is sent later", async () => {
  const createTicket = (name: string, pendingPeriod: string) => ({
    name,
    severity: "ticket",
    for: pendingPeriod,
    when: { ...RULE.when, value: 0.1 },
  });
  const fixture = await createFixtureWithRules(
    createTicket("Early", "0s"),
    createTicket("Late", "2m"),
    { name: "Page" },
    { name: "Own", for: "1m", join_incidents: undefined },
  );
  await advanceMinutes(fixture, 1, createTraffic(10));
  await advanceMinutes(fixture, 3, createTraffic(40));
  expect(fixture.getNotifications()).toEqual(["firing Early", "firing Page", "firing Own"]);
  expect(await getIncidents(fixture)).toMatchObject([
    { severity: "page", title: `Page: pool ${POOL}`, alert_count: 4 },
  ]);
  await advanceMinutes(fixture, 10, createTraffic(10));
  expect(fixture.getNotifications()).not.toContain("firing Late");
  await advanceMinutes(fixture, 7, createTraffic(10));
  expect(fixture.getNotifications().at(-1)).toBe("firing Late");
  expect(await getIncidents(fixture)).toMatchObject([
    { severity: "ticket", state: "firing" },
    { severity: "page", state: "resolved" },
  ]);
});

test("a team's channel gets its tenant's alert although the pool's alert inhibits it", async () => {
  const fixture = await createFixtureWithRules(
    { name: "Pool" },
    { name: "Tenant", group_by: ["tenant"], inhibited_by: ["Pool"] },
  );
  const team = await addChannel(fixture, { name: "team", type: "webhook", filter: { tenant: ["acme"] } });
  await advanceMinutes(fixture, 2, createTraffic(40));
  expect(fixture.getNotifications()).toEqual(["firing Pool"]);
  expect(team.map(({ body }) => body.groupLabels.alertname)).toEqual(["Tenant"]);
});

test("an incident has a timeline and a trend, and exports a review in which text stays text", async () => {
  const fixture = await createFixtureWithRules({ name: "Page", keep_firing_for: "10m" });
  const { requestOrThrow } = fixture;
  const fields = { tenant: "a|b <img src=x>" };
  await requestOrThrow("POST", "/annotations", { text: "Deploy 42" });
  await requestOrThrow("POST", "/annotations", { text: "Elsewhere", filter: { provider: ["anthropic"] } });
  await advanceMinutes(fixture, 4, createTraffic(40, fields));
  const path = `/incidents/${(await getIncidents(fixture))[0].id}`;
  expect(await requestOrThrow("POST", `${path}/acknowledge`)).toMatchObject({
    acknowledged: { by: expect.any(String) },
    trend: { state: "unchanged", current_rate: 1 },
  });
  await requestOrThrow("POST", "/silences", { incident: path.split("/")[2], for: "1h" });
  await requestOrThrow("POST", "/limits", { pool: POOL, tpm: 5000 });
  await requestOrThrow("POST", "/overrides", { filter: { tenant: ["backfill"] }, paused: true, for: "1h" });
  await requestOrThrow("POST", `${path}/notes`, { text: "Paused [it](https://example.com)\nand waited" });
  await advanceMinutes(fixture, 2, createTraffic(10, fields));
  const incident = await requestOrThrow("GET", path);
  expect(incident).toMatchObject({
    silenced: true,
    trend: { state: "improving", current_rate: 0.25, peak_rate: 1 },
    impacted_requests: 180,
    impact: { requests: 240, tenant_count: 1, duration_ms: 6 * MINUTE },
  });
  expect(incident.timeline.map(({ kind }: any) => kind).sort()).toEqual([
    "acknowledgement",
    "alert",
    "annotation",
    "delivery",
    "limit",
    "note",
    "override",
    "silence",
  ]);

  const review = await requestOrThrow("GET", `${path}/review`);
  expect(review).toContain("| Impacted requests | 180 |");
  expect(review).toContain("| a\\|b \\<img src=x\\> | 180 |");
  expect(review).toContain("> Paused \\[it\\](https://example.com)\n> and waited");
  expect(review).toMatch(/Throttled attempts: 180.*Deploy 42.*tpm limit of openai/s);
});

test("a tenant-scoped viewer sees only its own alerts and impact in an incident", async () => {
  const fixture = await createFixtureWithRules({ name: "Pool" }, { name: "Tenant", group_by: ["tenant"] });
  await advanceMinutes(fixture, 2, (now) => [
    ...createTraffic(30)(now),
    ...createTraffic(40, { tenant: "globex" })(now),
  ]);
  const [{ id, impacted_requests }] = await getIncidents(fixture);
  await fixture.requestOrThrow("POST", `/incidents/${id}/notes`, { text: "It is globex" });
  const [key, otherKey] = [await fixture.createKey(["read"], ["acme"]), await fixture.createKey(["read"], ["hooli"])];
  const responses = await Promise.all(
    ["", `/${id}`, `/${id}/review`].map((path) => fixture.get(`/api/v1/incidents${path}`, { key })),
  );
  expect(impacted_requests).toBe(140);
  expect(responses[0]!.body.incidents).toMatchObject([
    { title: "Tenant: tenant acme", alert_count: 1, impacted_requests: 60 },
  ]);
  expect(responses.map(({ status }) => status)).toEqual([200, 200, 200]);
  expect(JSON.stringify(responses.map(({ body }) => body))).not.toContain("globex");
  expect((await fixture.get("/api/v1/incidents", { key: otherKey })).body.incidents).toEqual([]);
  expect((await fixture.get(`/api/v1/incidents/${id}`, { key: otherKey })).status).toBe(404);
});

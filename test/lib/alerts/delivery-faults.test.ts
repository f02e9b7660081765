import { describe, expect, onTestFinished, test } from "vitest";
import { HOUR, MINUTE, SECOND } from "#lib/util/time.ts";
import {
  addChannel,
  advanceMinutes,
  createFixtureWithRule,
  createPagerDutyModel,
  createThrottledTraffic,
  editResource,
  RULE,
  startMailServer,
} from "./delivery-support.ts";
import { type AlertFixture, createCalls, T0 } from "./fixture.ts";
import { type ReceivedRequest, startReceiver } from "./receiver.ts";

const ACME_FAILING = createThrottledTraffic(["acme"]);
const ACME_HEALTHY = createThrottledTraffic([], ["acme"]);
const PAGERDUTY = { name: "pd", type: "pagerduty", routing_key: "key" };
const RULE_PATH = `/rules/${RULE.name}`;

const runNextCycle = (fixture: AlertFixture) => fixture.runCycle(Date.now() + 5 * SECOND);
const listAlertStates = ({ body }: ReceivedRequest) =>
  body.alerts.map(({ status, labels }: any) => `${status} ${labels.tenant}`).sort();

describe("a failed delivery", () => {
  test("is retried until a revoked credential is restored, on every channel type", async () => {
    const fixture = await createFixtureWithRule();
    const mail = await startMailServer();
    const acceptedCounts: Record<string, number> = {};
    mail.isLocked = true;
    for (const [channel, status] of [
      [{ name: "slack 403", type: "slack" }, 403],
      [{ name: "slack 404", type: "slack" }, 404],
      [{ name: "teams", type: "teams" }, 401],
      [PAGERDUTY, 403],
    ] as const) {
      await addChannel(fixture, channel, () => {
        if (mail.isLocked) return { status };
        acceptedCounts[channel.name] = (acceptedCounts[channel.name] ?? 0) + 1;
      });
    }
    await addChannel(fixture, {
      name: "mail",
      type: "email",
      url: mail.url,
      from: "a@example.com",
      to: "b@example.com",
    });
    await advanceMinutes(fixture, 2, ACME_FAILING);
    expect([acceptedCounts, mail.recipients]).toEqual([{}, []]);
    mail.isLocked = false;
    await advanceMinutes(fixture, 2, ACME_FAILING);
    expect(acceptedCounts).toEqual({ "slack 403": 1, "slack 404": 1, teams: 1, pd: 1 });
    expect(mail.recipients).toEqual([["b@example.com"]]);
  });

  test("is retried at once when its channel is edited or tested, or on request", async () => {
    const fixture = await createFixtureWithRule({}, () => ({ status: 403 }));
    await advanceMinutes(fixture, 8, ACME_FAILING);
    const [{ id }] = (await fixture.requestOrThrow("GET", "/deliveries")).deliveries;
    const countAttempts = () => fixture.hook.received.filter(({ headers }) => headers["webhook-id"] === id).length;
    await runNextCycle(fixture);
    expect(countAttempts()).toBe(8);
    const actions = [
      () => editResource(fixture, "/channels/hook", { headers: { authorization: "Bearer new" } }),
      () => fixture.requestOrThrow("POST", "/channels/hook/test"),
      () => fixture.requestOrThrow("POST", `/deliveries/${id}/resend`),
    ];
    for (const [index, action] of actions.entries()) {
      await action();
      await runNextCycle(fixture);
      expect(countAttempts()).toBe(9 + index);
    }
  });

  test("goes to the corrected URL, and the rejecting one gets no resolution", async () => {
    const fixture = await createFixtureWithRule({}, ({ path }) => (path === "/" ? { status: 404 } : undefined));
    await advanceMinutes(fixture, 1, ACME_FAILING);
    await editResource(fixture, "/channels/hook", { url: `${fixture.hook.url}/new` });
    await advanceMinutes(fixture, 2, ACME_FAILING);
    await advanceMinutes(fixture, 1, ACME_HEALTHY);
    expect(fixture.hook.received.map(({ path, body }) => `${path} ${body.status}`)).toEqual([
      "/ firing",
      "/new firing",
      "/new resolved",
    ]);
  });

  test.each([
    ["had recovered", ACME_HEALTHY, ["resolved"]],
    ["still fires", ACME_FAILING, ["firing"]],
  ])("of a resolution closes the incident at a rotated address, if the alert %s", async (_, traffic, expected) => {
    let isRevoked = false;
    const revoke = (isOld: boolean) => (isRevoked && isOld ? { status: 403 } : undefined);
    const fixture = await createFixtureWithRule({}, ({ path }) => revoke(path === "/"));
    const pagerDuty = createPagerDutyModel();
    const [oldKey, newKey] = ["a".repeat(32), "b".repeat(32)];
    await addChannel(
      fixture,
      { name: "pd", type: "pagerduty", routing_key: oldKey },
      // Both keys belong to one service.
      (request) =>
        revoke(request.body.routing_key === oldKey) ??
        pagerDuty.receiveEvent({ ...request, body: { ...request.body, routing_key: "service" } }),
    );
    await advanceMinutes(fixture, 1, ACME_FAILING);
    isRevoked = true;
    await advanceMinutes(fixture, 2, traffic);
    await editResource(fixture, "/channels/hook", { name: "renamed", url: `${fixture.hook.url}/new` });
    await editResource(fixture, "/channels/pd", { routing_key: newKey });
    await advanceMinutes(fixture, 4, traffic);
    expect(fixture.hook.received.flatMap(({ path, body }) => (path === "/new" ? body.status : []))).toEqual(expected);
    expect(pagerDuty.openIncidents.size).toBe(expected[0] === "firing" ? 1 : 0);
  });

  test("is retried only for the recipient that got a 451", async () => {
    const fixture = await createFixtureWithRule();
    const mail = await startMailServer();
    mail.rejections.set("busy@example.com", 451).set("gone@example.com", 550);
    const to = ["ok@example.com", "busy@example.com", "gone@example.com"];
    await addChannel(fixture, { name: "mail", type: "email", url: mail.url, from: "a@example.com", to });
    await advanceMinutes(fixture, 2, ACME_FAILING);
    mail.rejections.delete("busy@example.com");
    await advanceMinutes(fixture, 2, ACME_FAILING);
    expect(mail.recipients).toEqual([["ok@example.com"], ["busy@example.com"]]);
  });

  test("is sent after a channel that a 410 turned off is turned on, and can be resent", async () => {
    const responses = [{ status: 410 }];
    const fixture = await createFixtureWithRule({}, () => responses.pop());
    await advanceMinutes(fixture, 2, ACME_FAILING);
    await editResource(fixture, "/channels/hook", { enabled: true });
    await advanceMinutes(fixture, 1, ACME_FAILING);
    const [{ id }] = (await fixture.requestOrThrow("GET", "/deliveries")).deliveries;
    await fixture.requestOrThrow("POST", `/deliveries/${id}/resend`);
    await advanceMinutes(fixture, 2, ACME_FAILING);
    await advanceMinutes(fixture, 1, ACME_HEALTHY);
    expect(fixture.hook.received.map(({ body }) => body.status)).toEqual(["firing", "firing", "firing", "resolved"]);
    expect((await fixture.post(`/api/v1/deliveries/${id}/resend`)).status).toBe(409);
  });
});

test.each<[string, (fixture: AlertFixture) => Promise<unknown>, number]>([
  ["deleting the channel", (fixture) => fixture.requestOrThrow("DELETE", "/channels/pd"), 0],
  ["turning the channel off", (fixture) => editResource(fixture, "/channels/pd", { enabled: false }), 0],
  ["rerouting the rule", (fixture) => editResource(fixture, RULE_PATH, { channels: ["hook"] }), 0],
  ["changing the routing key", (fixture) => editResource(fixture, "/channels/pd", { routing_key: "other" }), 1],
])("%s resolves the incident at the old receiver first", async (_, change, newIncidentCount) => {
  const fixture = await createFixtureWithRule();
  const pagerDuty = createPagerDutyModel();
  const events = await addChannel(fixture, PAGERDUTY, pagerDuty.receiveEvent);
  await advanceMinutes(fixture, 1, ACME_FAILING);
  await change(fixture);
  await advanceMinutes(fixture, 2, ACME_FAILING);
  expect(events.slice(0, 2).map(({ body }) => `${body.routing_key} ${body.event_action}`)).toEqual([
    "key trigger",
    "key resolve",
  ]);
  expect(pagerDuty.openIncidents.size).toBe(newIncidentCount);
  expect(fixture.getNotifications()).toEqual(["firing Throttled"]);
});

describe("a storm", () => {
  const createTenants = (count: number) => Array.from({ length: count }, (_, index) => `tenant-${index}`);

  test("is summarized, with every alert reported and resolved", async () => {
    const fixture = await createFixtureWithRule({ notify_by: ["tenant"] });
    const chat = await addChannel(fixture, { name: "chat", type: "teams" });
    const tenants = createTenants(1100);
    await advanceMinutes(fixture, 1, createThrottledTraffic(tenants));
    await advanceMinutes(fixture, 1, createThrottledTraffic([], tenants));
    expect(fixture.hook.received.map(({ body }) => `${body.status} ${body.alerts.length}`).sort()).toEqual([
      "firing 100",
      "firing 1000",
      "resolved 100",
      "resolved 1000",
    ]);
    expect(chat).toHaveLength(4);
    expect((await fixture.requestOrThrow("GET", "/incidents")).incidents).toMatchObject([{ alert_count: 1100 }]);
  });

  test("does not delay another rule's page, and Slack gets one message a second", async () => {
    const fixture = await createFixtureWithRule({ notify_by: ["tenant"] });
    await fixture.requestOrThrow("POST", "/rules", { ...RULE, name: "Ticket", severity: "ticket" });
    const chat = await addChannel(fixture, { name: "chat", type: "slack", default_for: ["page", "ticket"] });
    await advanceMinutes(fixture, 1, createThrottledTraffic(createTenants(8)));
    await fixture.requestOrThrow("POST", "/rules", { ...RULE, name: "Unrelated" });
    await fixture.runCycle(Date.now() + SECOND - 1);
    expect(chat).toHaveLength(1);
    await fixture.runCycle(Date.now() + 1);
    expect(chat.map(({ body }) => body.text.split(":")[0])).toEqual(["[Firing] Throttled", "[Firing] Unrelated"]);
  });
});

describe("PagerDuty", () => {
  async function createPagerDutyFixture() {
    const fixture = await createFixtureWithRule();
    const pagerDuty = createPagerDutyModel();
    await addChannel(fixture, PAGERDUTY, pagerDuty.receiveEvent);
    await advanceMinutes(fixture, 1, ACME_FAILING);
    return { fixture, ...pagerDuty };
  }

  test("pages for a second tenant, and not for a partial recovery after a manual resolve", async () => {
    const { fixture, pages, openIncidents } = await createPagerDutyFixture();
    await advanceMinutes(fixture, 1, createThrottledTraffic(["acme", "globex", "initech"]));
    expect(pages).toEqual([expect.stringContaining("tenant acme"), expect.stringContaining("(2 alerts)")]);
    openIncidents.clear();
    await advanceMinutes(fixture, 2, createThrottledTraffic(["globex"], ["acme", "initech"]));
    expect(pages).toHaveLength(2);
  });

  test("stays open without data, and resolves when data shows the recovery", async () => {
    const { fixture, openIncidents } = await createPagerDutyFixture();
    await fixture.runCyclesUntil(3 * HOUR, undefined, HOUR / 2);
    expect(await fixture.getAlerts()).toEqual([]);
    expect(openIncidents.size).toBe(1);
    await advanceMinutes(fixture, 1, ACME_HEALTHY);
    expect(openIncidents.size).toBe(0);
  });

  test("does not page again for a renamed rule, and does once an acknowledgement is withdrawn", async () => {
    const { fixture, pages, openIncidents } = await createPagerDutyFixture();
    const [{ id }] = await fixture.getAlerts();
    await fixture.requestOrThrow("POST", `/alerts/${id}/acknowledge`);
    await editResource(fixture, RULE_PATH, { name: "Renamed" });
    await advanceMinutes(fixture, 2, ACME_FAILING);
    expect(await fixture.getAlerts()).toMatchObject([
      { id, rule: "Renamed", acknowledged: { by: expect.any(String) } },
    ]);
    expect([pages.length, fixture.getNotifications()]).toEqual([1, ["firing Throttled"]]);
    await fixture.requestOrThrow("DELETE", `/alerts/${id}/acknowledge`);
    await advanceMinutes(fixture, 2, ACME_FAILING);
    expect([pages.length, openIncidents.size]).toEqual([2, 1]);
  });
});

test("Alertmanager gets a resolution for 5 minutes, unless the alert fires again", async () => {
  const fixture = await createFixtureWithRule();
  const posts = await addChannel(fixture, { name: "am", type: "alertmanager" });
  const listResolutionMinutes = (tenant: string) =>
    posts
      .filter(({ at, body }) =>
        body.some((alert: any) => alert.labels.tenant === tenant && Date.parse(alert.endsAt) <= at),
      )
      .map(({ at }) => (at - T0) / MINUTE);
  await advanceMinutes(fixture, 1, createThrottledTraffic(["acme", "globex"]));
  await advanceMinutes(fixture, 2, createThrottledTraffic([], ["acme", "globex"]));
  await advanceMinutes(fixture, 6, createThrottledTraffic(["globex"], ["acme"]));
  expect(listResolutionMinutes("acme")).toEqual([2, 3, 4, 5, 6, 7]);
  expect(listResolutionMinutes("globex")).toEqual([2, 3]);
});

test("raising the threshold of a firing rule is a rule change, and lowering it is not", async () => {
  const fixture = await createFixtureWithRule({ keep_firing_for: "5m" });
  const createTraffic = (now: number) => createCalls(now - 1, 10, 7, { tenant: "acme" });
  for (const value of [0.5, 0.4, 0.9]) {
    await editResource(fixture, RULE_PATH, { when: { ...RULE.when, value } });
    await advanceMinutes(fixture, 1, createTraffic);
  }
  expect(fixture.hook.received.map(({ body }) => body.commonAnnotations.reason)).toEqual([undefined, "rule_changed"]);
});

test("a webhook test is resolved", async () => {
  const fixture = await createFixtureWithRule();
  await fixture.requestOrThrow("POST", "/channels/hook/test");
  await fixture.runCycle(T0 + MINUTE);
  expect(fixture.getNotifications()).toEqual(["firing Test from Loadline", "resolved Test from Loadline"]);
});

test("stored_secrets shows that a new host dropped the headers", async () => {
  const fixture = await createFixtureWithRule();
  const otherReceiver = await startReceiver();
  onTestFinished(otherReceiver.close);
  const before = await editResource(fixture, "/channels/hook", { headers: { authorization: "Bearer token" } });
  const after = await editResource(fixture, "/channels/hook", { url: otherReceiver.url });
  expect([before.stored_secrets, after.stored_secrets]).toEqual([
    ["url", "secret", "headers"],
    ["url", "secret"],
  ]);
});

describe("a silenced alert", () => {
  const silenceAcme = (fixture: AlertFixture) =>
    fixture.requestOrThrow("POST", "/silences", { labels: { tenant: "acme" }, for: "1d" });

  test("is left out of its group's messages, and is sent as soon as the silence ends", async () => {
    const fixture = await createFixtureWithRule();
    await advanceMinutes(fixture, 1, ACME_FAILING);
    const { id } = await silenceAcme(fixture);
    await advanceMinutes(fixture, 1, createThrottledTraffic(["acme", "globex"]));
    await fixture.requestOrThrow("DELETE", `/silences/${id}`);
    await runNextCycle(fixture);
    expect(fixture.hook.received.map(listAlertStates)).toEqual([
      ["firing acme"],
      ["firing globex"],
      ["firing acme", "firing globex"],
    ]);
  });

  test("is not delivered by a retry, and so gets no resolution", async () => {
    const responses = [{ status: 500 }];
    const fixture = await createFixtureWithRule({}, () => responses.pop());
    await advanceMinutes(fixture, 1, ACME_FAILING);
    await silenceAcme(fixture);
    await advanceMinutes(fixture, 1, ACME_FAILING);
    await advanceMinutes(fixture, 1, ACME_HEALTHY);
    expect(fixture.hook.received).toHaveLength(1);
    expect((await fixture.requestOrThrow("GET", "/deliveries")).deliveries).toMatchObject([
      { state: "cancelled" },
      { state: "cancelled" },
    ]);
  });
});

test("acknowledging reports how many alerts it covered, and can be undone", async () => {
  const fixture = await createFixtureWithRule();
  await advanceMinutes(fixture, 1, createThrottledTraffic(["acme", "globex"]));
  const path = `/alerts/${(await fixture.getAlerts())[0].id}/acknowledge`;
  expect(await fixture.requestOrThrow("POST", path)).toMatchObject({ changed_alerts: 2 });
  expect(await fixture.requestOrThrow("DELETE", path)).toMatchObject({ changed_alerts: 2 });
  expect(await fixture.getAlerts()).toMatchObject([{ acknowledged: null }, { acknowledged: null }]);
});

test("a channel's filter takes its team's alerts from the default, until the channel has failed for 2 minutes", async () => {
  const fixture = await createFixtureWithRule();
  let isDown = false;
  const filter = [{ tenant: ["acme", "hooli"] }, { model: "o3" }];
  const team = await addChannel(fixture, { name: "team", type: "webhook", filter }, () =>
    isDown ? { status: 500 } : undefined,
  );
  await advanceMinutes(fixture, 1, (now) => [
    ...createThrottledTraffic(["acme", "globex"])(now),
    ...createCalls(now - 1, 2, 2, { tenant: "initech", model: "o3" }),
  ]);
  expect(team.flatMap(listAlertStates).sort()).toEqual(["firing acme", "firing initech"]);
  expect(fixture.hook.received.flatMap(listAlertStates)).toEqual(["firing globex"]);
  isDown = true;
  await advanceMinutes(fixture, 3, createThrottledTraffic(["hooli"]));
  expect(fixture.hook.received.flatMap(listAlertStates)).toContain("firing hooli");
});

test("a channel's filter can match a tenant's attribute", async () => {
  const fixture = await createFixtureWithRule();
  await fixture.requestOrThrow("POST", "/tenants", { tenant: "acme", attributes: { tier: "gold" } });
  const team = await addChannel(fixture, { name: "team", type: "webhook", filter: { "tenant.tier": ["gold"] } });
  await advanceMinutes(fixture, 1, createThrottledTraffic(["acme", "globex"]));
  expect([team, fixture.hook.received].map((received) => received.flatMap(listAlertStates))).toEqual([
    ["firing acme"],
    ["firing globex"],
  ]);
});

import { describe, expect, test } from "vitest";
import { HOUR, MINUTE, SECOND } from "#lib/util/time.ts";
import { addChannel, advanceMinutes, createFixtureWithRule, createThrottledTraffic, RULE } from "./delivery-support.ts";
import { createAlertFixture, createCalls, T0 } from "./fixture.ts";
import type { ReceiverResponse } from "./receiver.ts";

test("groups 200 tenants of one pool into one notification, and opens a PagerDuty incident for those that follow", async () => {
  const fixture = await createFixtureWithRule();
  const events = await addChannel(fixture, { name: "pd", type: "pagerduty", routing_key: "key" });
  const chat = await addChannel(fixture, { name: "chat", type: "slack" });
  const tenants = Array.from({ length: 210 }, (_, index) => `tenant-${index}`);

  await advanceMinutes(fixture, 1, createThrottledTraffic(tenants.slice(0, 200)));
  expect(fixture.hook.received.map(({ body }) => body.alerts.length)).toEqual([200]);
  await advanceMinutes(fixture, 1, createThrottledTraffic(tenants.slice(200), tenants.slice(0, 200)));
  await fixture.requestOrThrow("POST", `/alerts/${(await fixture.getAlerts())[0].id}/acknowledge`);
  await advanceMinutes(fixture, 1, createThrottledTraffic(tenants.slice(200)));
  await advanceMinutes(fixture, 1, createThrottledTraffic([], tenants));

  const keys = [...new Set(events.map(({ body }) => body.dedup_key))];
  expect(
    keys.map((key) => events.filter(({ body }) => body.dedup_key === key).map(({ body }) => body.event_action)),
  ).toEqual([
    ["trigger", "resolve"],
    ["trigger", "acknowledge", "resolve"],
  ]);
  expect(chat.map(({ body }) => body.text)).toEqual([
    "[Firing] Throttled: pool openai/default/gpt-4o (200 alerts)",
    "[Recovered] Throttled: pool openai/default/gpt-4o (200 alerts)",
  ]);

  await advanceMinutes(fixture, 1, createThrottledTraffic(["tenant-1"]));
  expect(events.at(-1)!.body.dedup_key).not.toBe(events[0]!.body.dedup_key);
});

test("a firing alert is repeated at its interval until someone acknowledges it", async () => {
  const fixture = await createFixtureWithRule({ repeat_interval: "3m" });
  await advanceMinutes(fixture, 7, createThrottledTraffic(["acme"]));
  expect(fixture.hook.received.map(({ at }) => (at - T0) / MINUTE)).toEqual([1, 4, 7]);

  const [{ id }] = await fixture.getAlerts();
  expect((await fixture.requestOrThrow("POST", `/alerts/${id}/acknowledge`)).acknowledged).toMatchObject({
    by: expect.any(String),
  });
  await advanceMinutes(fixture, 4, createThrottledTraffic(["acme"]));
  await advanceMinutes(fixture, 1, createThrottledTraffic([], ["acme"]));
  expect(fixture.getNotifications().slice(3)).toEqual(["resolved Throttled"]);
  expect((await fixture.post(`/api/v1/alerts/${id}/acknowledge`)).status).toBe(409);
});

test("a silence mutes only matching alerts, and only until it expires or is deleted", async () => {
  const fixture = await createFixtureWithRule({ notify_by: ["tenant"] });
  await fixture.requestOrThrow("POST", "/silences", { rule: RULE.name, labels: { tenant: "acme" }, for: "150s" });
  const { id } = await fixture.requestOrThrow("POST", "/silences", { labels: { tenant: "globex" }, for: "1d" });
  const getNotifiedTenants = () => fixture.hook.received.map(({ body }) => body.commonLabels.tenant);
  const traffic = createThrottledTraffic(["acme", "globex", "initech"]);

  await advanceMinutes(fixture, 2, traffic);
  expect(getNotifiedTenants()).toEqual(["initech"]);
  expect((await fixture.getAlerts()).map(({ muted }: any) => muted)).toEqual([null, "silenced", "silenced"]);
  await advanceMinutes(fixture, 1, traffic);
  await fixture.requestOrThrow("DELETE", `/silences/${id}`);
  await advanceMinutes(fixture, 1, traffic);
  expect(getNotifiedTenants()).toEqual(["initech", "acme", "globex"]);
  expect((await fixture.post("/api/v1/silences", { labels: { tenant: "acme" } })).body.error.message).toMatch(
    /expires/,
  );
});

test("a pool's alert inhibits its tenants' alerts, but not those throttled by another pool", async () => {
  const fixture = await createFixtureWithRule({ name: "Pool", group_by: ["pool"] });
  await fixture.requestOrThrow("POST", "/rules", {
    ...RULE,
    name: "Tenant",
    group_by: ["tenant"],
    inhibited_by: ["Pool"],
  });
  await advanceMinutes(fixture, 1, (now) => [
    ...createThrottledTraffic(["acme", "globex"])(now),
    ...createCalls(now - 1, 2, 2, { tenant: "initech", model: "o3" }),
    ...createCalls(now - 1, 20, 0, { tenant: "hooli", model: "o3" }),
  ]);
  const notifiedGroups = fixture.hook.received.flatMap(({ body }) =>
    body.alerts.map(({ labels }: any) => labels.tenant ?? labels.pool),
  );
  expect(notifiedGroups.sort()).toEqual(["initech", "openai/default/gpt-4o"]);
  expect((await fixture.getAlerts()).filter(({ muted }: any) => muted === "inhibited")).toHaveLength(2);
});

test("deleting a rule closes its incident with reason rule_changed", async () => {
  const fixture = await createFixtureWithRule();
  await advanceMinutes(fixture, 1, createThrottledTraffic(["acme"]));
  await fixture.requestOrThrow("DELETE", `/rules/${RULE.name}`);
  await advanceMinutes(fixture, 1, createThrottledTraffic(["acme"]));
  expect(fixture.hook.received.at(-1)!.body).toMatchObject({
    status: "resolved",
    commonAnnotations: { reason: "rule_changed" },
  });
});

test("a heartbeat is pinged at its interval", async () => {
  const fixture = await createAlertFixture();
  const pings = await addChannel(fixture, { name: "alive", type: "heartbeat", default_for: undefined, interval: "1m" });
  await fixture.runCyclesUntil(3 * MINUTE, undefined, 20 * SECOND);
  expect(pings.map(({ at }) => (at - T0) / SECOND)).toEqual([20, 80, 140]);
});

describe("a failing channel", () => {
  test("is retried with backoff under one id, and receives firing before resolved", async () => {
    let response: ReceiverResponse = { status: 500, text: "down for repairs" };
    const fixture = await createFixtureWithRule({}, () => response);
    await advanceMinutes(fixture, 1, createThrottledTraffic(["acme"]));
    await fixture.runCyclesUntil(MINUTE + 8 * SECOND, undefined, SECOND);
    expect(fixture.hook.received.map(({ at }) => (at - T0) / SECOND)).toEqual([60, 61, 63, 67]);

    await advanceMinutes(fixture, 3, createThrottledTraffic([], ["acme"]));
    expect(await fixture.getAlerts()).toEqual([]);
    expect((await fixture.requestOrThrow("GET", "/channels/hook")).health).toMatchObject({
      error: "HTTP 500 down for repairs",
      queued: 2,
    });
    response = { status: 200 };
    await fixture.runCycle(T0 + 6 * MINUTE);
    const attempts = fixture.hook.received;
    expect(fixture.getNotifications()).toEqual([
      ...attempts.slice(1).map(() => "firing Throttled"),
      "resolved Throttled",
    ]);
    expect(new Set(attempts.slice(0, -1).map(({ headers, text }) => `${headers["webhook-id"]} ${text}`)).size).toBe(1);
    expect((await fixture.requestOrThrow("GET", "/channels/hook")).health).toMatchObject({ error: null, queued: 0 });
  });

  test.each([
    ["seconds", "90"],
    ["a date", new Date(T0 + 150 * SECOND).toUTCString()],
  ])("is paused until the Retry-After given as %s", async (_, retryAfter) => {
    const responses = [{ status: 429, headers: { "retry-after": retryAfter } }];
    const fixture = await createFixtureWithRule({}, () => responses.pop());
    await advanceMinutes(fixture, 1, createThrottledTraffic(["acme"]));
    await fixture.runCycle(T0 + 149 * SECOND);
    await fixture.runCycle(T0 + 150 * SECOND);
    expect(fixture.hook.received.map(({ at }) => (at - T0) / SECOND)).toEqual([60, 150]);
  });

  test("does not delay other channels while it hangs", async () => {
    const fixture = await createFixtureWithRule({ notify_by: ["tenant"] });
    let release = () => {};
    const released = new Promise<undefined>((resolve) => {
      release = () => resolve(undefined);
    });
    const blockedRequests = await addChannel(fixture, { name: "a hung one", type: "webhook" }, () => released);
    const cycle = fixture.runCycle(T0 + MINUTE, createThrottledTraffic(["acme", "globex", "initech"])(T0 + MINUTE));
    await expect
      .poll(() => [fixture.hook.received.length, blockedRequests.length], { timeout: 14_000 })
      .toEqual([3, 1]);
    release();
    await cycle;
    expect(blockedRequests).toHaveLength(3);
  });

  test("is disabled by a 410, and a delivery expires only once its alert has closed", async () => {
    const fixture = await createFixtureWithRule({}, () => ({ status: 503 }));
    await addChannel(fixture, { name: "gone", type: "webhook" }, () => ({ status: 410 }));
    await advanceMinutes(fixture, 1, createThrottledTraffic(["acme"]));
    expect(await fixture.requestOrThrow("GET", "/channels/gone")).toMatchObject({
      enabled: false,
      health: { error: "HTTP 410" },
    });
    await fixture.runCycle(T0 + 25 * HOUR);
    const getDeliveries = async () => (await fixture.requestOrThrow("GET", "/deliveries?channel=hook")).deliveries;
    expect(await getDeliveries()).toMatchObject([{ kind: "firing", state: "queued" }]);
    await advanceMinutes(fixture, 1, createThrottledTraffic([], ["acme"]));
    expect(await getDeliveries()).toMatchObject([
      { kind: "resolved", state: "cancelled" },
      { kind: "firing", state: "failed" },
    ]);
  });
});

import { Webhook } from "standardwebhooks";
import { expect, test } from "vitest";
import { MINUTE } from "#lib/util/time.ts";
import { createAlertFixture, createCalls } from "./fixture.ts";

const THREE_OF_FOUR = {
  name: "Three of four signals",
  severity: "page",
  group_by: ["tenant"],
  filter: {},
  window: "5m",
  when: {
    at_least: 3,
    of: [
      { metric: "throttle_rate", op: ">", value: 0.05 },
      { metric: "oldest_queue_age_ms", op: ">", value: 30000 },
      { metric: "retry_amplification", op: ">", value: 1.3 },
      { metric: "final_failure_rate", op: ">", value: 0.01 },
    ],
  },
  min_attempts: 20,
  for: "2m",
  keep_firing_for: "5m",
  channels: ["hook"],
};

test("a combined rule goes pending, fires a signed webhook, and recovers", async () => {
  const fixture = await createAlertFixture({ builtInRules: true });
  await fixture.requestOrThrow("PUT", "/channels/hook", { name: "hook", type: "webhook" });
  await fixture.requestOrThrow("POST", "/rules", THREE_OF_FOUR);
  const getRuleAlerts = async () =>
    (await fixture.getAlerts()).filter(({ rule }: { rule: string }) => rule === THREE_OF_FOUR.name);
  const createHealthyTraffic = (now: number) => createCalls(now - 1, 30, 0, { tenant: "globex" });
  const createThrottledTraffic = (now: number) => [
    ...createHealthyTraffic(now),
    ...createCalls(now - 1, 30, 10, { tenant: "acme", queue_delay_ms: 4e4 }),
  ];

  await fixture.runCyclesUntil(MINUTE, createThrottledTraffic);
  expect(await getRuleAlerts()).toMatchObject([{ labels: { tenant: "acme" }, state: "pending" }]);
  expect(fixture.getNotifications()).toEqual([]);

  await fixture.runCyclesUntil(3 * MINUTE, createThrottledTraffic);
  expect(await getRuleAlerts()).toMatchObject([
    { state: "firing", values: { throttle_rate: 1 / 3, retry_amplification: 1 } },
  ]);
  const [firing] = fixture.hook.received;
  const { "webhook-id": id, "webhook-signature": signature } = firing!.headers;
  expect(signature).toBe(new Webhook(fixture.secret).sign(`${id}`, new Date(firing!.at), firing!.text));
  expect(firing!.body).toMatchObject({
    version: "4",
    status: "firing",
    receiver: "hook",
    alerts: [{ status: "firing", labels: { alertname: THREE_OF_FOUR.name, tenant: "acme", severity: "page" } }],
  });

  await fixture.runCyclesUntil(15 * MINUTE, (now) => [
    ...createHealthyTraffic(now),
    ...createCalls(now - 1, 30, 0, { tenant: "acme" }),
  ]);
  expect(fixture.getNotifications()).toEqual(["firing Three of four signals", "resolved Three of four signals"]);
  expect(await getRuleAlerts()).toEqual([]);
  const { rules } = await fixture.requestOrThrow("GET", "/rules");
  expect(rules.filter(({ error }: { error: unknown }) => error)).toEqual([]);
  const { deliveries } = await fixture.requestOrThrow("GET", "/deliveries");
  expect(deliveries).toMatchObject([
    { kind: "resolved", state: "delivered" },
    { kind: "firing", state: "delivered" },
  ]);
});

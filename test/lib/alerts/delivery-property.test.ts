import * as fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { openAlerting } from "#lib/alerts/service.ts";
import { syncStore } from "#lib/query/store.ts";
import { MINUTE } from "#lib/util/time.ts";
import { createThrottledTraffic, editResource, RULE } from "./delivery-support.ts";
import { createAlertFixture } from "./fixture.ts";
import { type ReceivedRequest, startReceiver } from "./receiver.ts";

const RUN_COUNT = Number(process.env.PROPERTY_RUNS ?? 6);
const TENANTS = ["acme", "globex", "initech"];
const CHANNEL_NAMES = ["pagerduty", "webhook"] as const;
const RULE_INDEXES = [0, 1];

const channel = fc.constantFrom(...CHANNEL_NAMES);
const rule = fc.constantFrom(...RULE_INDEXES);
const createStep = <Type extends string, Fields>(
  type: Type,
  fields: { [Name in keyof Fields]: fc.Arbitrary<Fields[Name]> },
) => fc.record(fields).map((values) => ({ type, ...(values as Fields) }));

const stepArbitrary = fc.oneof(
  { weight: 4, arbitrary: createStep("traffic", { failing: fc.subarray(TENANTS) }) },
  // A 504 is returned after the receiver has processed the request.
  { weight: 2, arbitrary: createStep("outage", { channel, status: fc.constantFrom(200, 401, 403, 500, 504) }) },
  {
    weight: 2,
    arbitrary: createStep("editChannel", { channel, edit: fc.constantFrom("toggle", "address", "recreate") }),
  },
  {
    weight: 2,
    arbitrary: createStep("editRule", {
      rule,
      edit: fc.constantFrom("rename", "toggle", "reroute", "join", "recreate"),
    }),
  },
  createStep("silence", { tenant: fc.constantFrom(...TENANTS) }),
  createStep("acknowledge", { method: fc.constantFrom("POST", "DELETE") }),
  createStep("restart", {}),
);

test("every firing page reaches each working channel, and every incident is closed at its receiver", async () => {
  const fixture = await createAlertFixture();
  const { requestOrThrow, services } = fixture;
  await requestOrThrow("DELETE", "/channels/hook");
  const statuses = new Map<string, number>();
  /** The text of each open incident at the receivers, by address and key. */
  const openIncidents = new Map<string, string>();
  const seenKeys = new Set<string>();
  const unseenResolutions: string[] = [];

  function receiveMessage({ path, body, text }: ReceivedRequest) {
    const status = statuses.get(path.split("/")[1] ?? "") ?? 200;
    if (status !== 200 && status !== 504) return { status };
    const events: [key: string, isFiring: boolean, text: string][] = body.alerts
      ? body.alerts.map((alert: any) => [alert.fingerprint, alert.status === "firing", JSON.stringify(alert.labels)])
      : body.event_action === "acknowledge"
        ? []
        : [[body.dedup_key, body.event_action === "trigger", text]];
    for (const [id, isFiring, description] of events) {
      const key = `${path} ${id}`;
      if (isFiring) openIncidents.set(key, description);
      else openIncidents.delete(key);
      if (isFiring) seenKeys.add(key);
      else if (!seenKeys.has(key)) unseenResolutions.push(key);
    }
    return { status };
  }
  const receiver = await startReceiver(receiveMessage);
  onTestFinished(receiver.close);

  let { alerting } = services;
  let sequence = 0;
  let failing: string[] = [];
  const ruleIds: string[] = [];
  const paths = new Map<string, string>();

  async function runMinutes(count: number) {
    for (let minute = 0; minute < count; minute++) {
      const now = Date.now() + MINUTE;
      vi.setSystemTime(now);
      const healthy = TENANTS.filter((tenant) => !failing.includes(tenant));
      await requestOrThrow("POST", "/ingest", createThrottledTraffic(failing, healthy)(now));
      await syncStore(services.store, now);
      await alerting.evaluateRules(now);
      await alerting.deliveryWorker.waitUntilIdle();
    }
  }
  function createAddress(name: string) {
    paths.set(name, `/${name}/${++sequence}`);
    return { url: receiver.url + paths.get(name), ...(name === "pagerduty" && { routing_key: "key" }) };
  }
  const createChannel = (name: string) =>
    requestOrThrow("POST", "/channels", { name, type: name, default_for: ["page"], ...createAddress(name) });
  async function createRule(index: number) {
    const spec = { ...RULE, name: `Rule ${++sequence}`, notify_by: index === 0 ? ["pool"] : ["tenant"] };
    ruleIds[index] = (await requestOrThrow("POST", "/rules", spec)).id;
  }
  async function editRules(change: object) {
    for (const id of ruleIds) await editResource(fixture, `/rules/${id}`, change);
  }

  async function applyStep(step: ReturnType<typeof stepArbitrary.generate>["value"]) {
    if (step.type === "traffic") failing = step.failing;
    else if (step.type === "outage") statuses.set(step.channel, step.status);
    else if (step.type === "silence")
      await requestOrThrow("POST", "/silences", { labels: { tenant: step.tenant }, for: "150s" });
    else if (step.type === "restart") {
      await alerting.deliveryWorker.close();
      alerting = await openAlerting({ ...services, baseUrl: () => fixture.url }, Date.now());
    } else if (step.type === "acknowledge") {
      const [alert] = await fixture.getAlerts();
      if (alert) await fixture.call(step.method, `/api/v1/alerts/${alert.id}/acknowledge`);
    } else if (step.type === "editChannel") {
      const path = `/channels/${step.channel}`;
      if (step.edit === "toggle")
        await editResource(fixture, path, { enabled: !(await requestOrThrow("GET", path)).enabled });
      else if (step.edit === "address") await editResource(fixture, path, createAddress(step.channel));
      else {
        await editRules({ channels: [] });
        await requestOrThrow("DELETE", path);
        await createChannel(step.channel);
      }
    } else {
      const path = `/rules/${ruleIds[step.rule]}`;
      const { enabled, channels, join_incidents } = await requestOrThrow("GET", path);
      const changes = {
        rename: { name: `Rule ${++sequence}` },
        toggle: { enabled: !enabled },
        reroute: { channels: channels.length > 0 ? [] : ["webhook"] },
        join: { join_incidents: !join_incidents },
      };
      if (step.edit !== "recreate") await editResource(fixture, path, changes[step.edit]);
      else await requestOrThrow("DELETE", path).then(() => createRule(step.rule));
    }
  }

  for (const name of CHANNEL_NAMES) await createChannel(name);
  for (const index of RULE_INDEXES) await createRule(index);

  const scenarioArbitrary = fc.array(fc.tuple(stepArbitrary, fc.nat(1)), { minLength: 14, maxLength: 24 });
  await fc.assert(
    fc.asyncProperty(scenarioArbitrary, async (steps) => {
      failing = ["acme"];
      for (const [step, minutes] of steps) {
        await applyStep(step);
        await runMinutes(minutes);
      }
      statuses.clear();
      await editRules({ enabled: true, channels: [] });
      for (const name of CHANNEL_NAMES) await editResource(fixture, `/channels/${name}`, { enabled: true });
      await runMinutes(5);
      const firingAlerts = await fixture.getAlerts();
      expect(firingAlerts).toHaveLength(failing.length * RULE_INDEXES.length);
      for (const path of paths.values()) {
        const openTexts = [...openIncidents].filter(([key]) => key.startsWith(`${path} `)).join();
        for (const { labels } of firingAlerts) expect(openTexts, `open at ${path}`).toContain(labels.tenant);
      }
      const isAtCurrentAddress = (key: string) => [...paths.values()].some((path) => key.startsWith(`${path} `));
      expect(
        [...openIncidents.keys()].filter((key) => !isAtCurrentAddress(key)),
        "stranded",
      ).toEqual([]);

      failing = [];
      await runMinutes(2);
      expect([...openIncidents], "never closed").toEqual([]);
      expect(unseenResolutions, "resolved but never opened").toEqual([]);
    }),
    // Runs share one database, so shrinking would replay against other state.
    { seed: Number(process.env.PROPERTY_SEED ?? 16), numRuns: RUN_COUNT, endOnFailure: true },
  );
}, 600_000);

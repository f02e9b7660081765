import { describe, expect, test, vi } from "vitest";
import { DAY, HOUR, MINUTE, SECOND } from "#lib/util/time.ts";
import { type AlertFixture, createAlertFixture, createCall, createCalls, T0, THROTTLED } from "./fixture.ts";

const USER_IMPACT_RULE_NAME = "Users hurt";
const INTERVAL_MS = 30 * SECOND;
const POOL = "openai/default/gpt-4o";

const getPages = ({ hook }: AlertFixture) =>
  hook.received
    .filter(({ body }) => body.commonLabels.severity === "page")
    .map(({ body }) => `${body.status} ${body.groupLabels.alertname}`);
const getFirstPage = ({ hook }: AlertFixture) =>
  hook.received.find(({ body }) => body.commonLabels.severity === "page")!;
const getElapsedMinutes = (time: number) => (time - T0) / MINUTE;

/** Creates a fixture with 10 minutes of healthy traffic before T0. */
async function createFixtureWithTraffic(fields: object = { tenant: "acme" }) {
  const fixture = await createAlertFixture({ builtInRules: true });
  await fixture.runCycle(
    T0,
    Array.from({ length: 20 }, (_, index) => createCalls(T0 - (index + 1) * INTERVAL_MS, 20, 0, fields)).flat(),
  );
  return fixture;
}

/** Creates `count` throttled first attempts that do not state whether a retry follows. */
const createThrottledAttempts = (ts: number, count: number) =>
  Array.from({ length: count }, (_, index) =>
    createCall(ts, { ...THROTTLED, tenant: "acme", request_id: `${ts}-${index}`, attempt: 1 }),
  );

describe("pages", () => {
  test("total TPM exhaustion, from one failed record a request and no queue data", async () => {
    const fixture = await createFixtureWithTraffic();
    await fixture.runCyclesUntil(8 * MINUTE, (now) => createThrottledAttempts(now - 1, 20));
    expect(getPages(fixture)).toEqual([`firing ${USER_IMPACT_RULE_NAME}`]);
    const { at, body } = getFirstPage(fixture);
    expect(getElapsedMinutes(at)).toBeLessThanOrEqual(1.5);
    expect(body.alerts[0].annotations.values).not.toContain("not met");
    expect(body.alerts[0].annotations.values.match(/lower bound/g)).toHaveLength(1);
    expect(body.alerts[0]).toMatchObject({
      labels: { pool: POOL },
      generatorURL: expect.stringContaining(`/pools/${POOL}?from=`),
      annotations: {
        values: expect.stringContaining("(met: above 10% over 1m"),
        diagnosis: expect.stringContaining("Sustained TPM"),
        signals: expect.stringMatching(/^Throttle rate 100% .* over the last (60 s|[12] min)$/),
        advice: expect.stringContaining("Cut tokens"),
        top_tenants: expect.stringContaining("acme (100% of attempts"),
        runbook_url: `${fixture.url}/runbook#sustained-tpm`,
      },
    });
  });

  test("total TPM exhaustion, from a shipper with 10 minutes of lag", async () => {
    const fixture = await createAlertFixture({ builtInRules: true });
    await fixture.runCyclesUntil(14 * MINUTE, (now) => {
      const ts = now - 10 * MINUTE;
      return now < T0 + 6 * MINUTE ? createCalls(ts, 20, 0, { tenant: "acme" }) : createThrottledAttempts(ts, 20);
    });
    expect(getPages(fixture)).toEqual([`firing ${USER_IMPACT_RULE_NAME}`]);
    expect(fixture.getNotifications()).toContain("firing Sender silent or behind");
  });

  test("a low-traffic tenant whose failures are negligible in its pool's metrics", async () => {
    const fixture = await createFixtureWithTraffic();
    const createTraffic = (now: number) => [
      ...createCalls(now - 1, 60, 0, { tenant: "acme" }),
      ...createCalls(now - 1, 1, 1, { tenant: "tiny" }),
    ];
    await fixture.runCyclesUntil(17 * MINUTE, createTraffic, MINUTE);
    expect(getPages(fixture)).toEqual(["firing Tenant hurt"]);
    expect(getFirstPage(fixture).body.commonLabels.tenant).toBe("tiny");
  });

  test("the provider's spend cap at once, but never a gateway's budget for a tenant", async () => {
    const fixture = await createFixtureWithTraffic();
    const overBudget = { tenant: "acme", throttle_class: "billing", throttled_by: "gateway" };
    await fixture.runCyclesUntil(12 * MINUTE, (now) => createCalls(now - 1, 40, 40, overBudget), MINUTE);
    expect(getPages(fixture)).toEqual([]);
    await fixture.runCycle(Date.now() + 5 * SECOND, createCalls(Date.now(), 1, 1, { throttle_class: "billing" }));
    expect(getPages(fixture)).toEqual(["firing Billing or spend cap hit"]);
  });

  test("a queue whose sampler stopped with a backlog, but not an empty queue", async () => {
    const fixture = await createAlertFixture({ builtInRules: true });
    const createQueueSample = (queue: string, ts: number, depth: number) => ({
      type: "queue",
      queue,
      ts,
      depth,
      oldest_age_ms: depth * 100,
    });
    await fixture.runCycle(T0 + 20 * SECOND, [
      createQueueSample("stuck", T0, 50),
      createQueueSample("drained", T0, 50),
      createQueueSample("drained", T0 + 9000, 0),
    ]);
    await fixture.runCyclesUntil(7 * MINUTE, undefined, MINUTE);
    expect(getPages(fixture)).toEqual(["firing Queue stalled"]);
    expect(await fixture.getAlerts()).toMatchObject([{ labels: { queue: "stuck" } }]);
  });
});

describe("a lagging sender", () => {
  test.each([
    ["four records", 4],
    ["a third of the pool's records", 500],
  ])("with %s does not delay or repeat the page for an outage", async (_, lateBatchCount) => {
    const fixture = await createAlertFixture({ builtInRules: true });
    const key = await fixture.createKey(["ingest"]);
    const outage = { from: T0 + 2 * MINUTE, to: T0 + 3 * MINUTE };
    for (
      let now = T0, index = 0;
      now <= T0 + (lateBatchCount > 4 ? 32 : 16) * MINUTE;
      now += now < outage.to ? 20 * SECOND : 2 * MINUTE
    ) {
      vi.setSystemTime(now);
      if (index++ < lateBatchCount)
        await fixture.post("/api/v1/ingest", createCalls(now - 15 * MINUTE, lateBatchCount > 4 ? 30 : 1), { key });
      const status = now > outage.from && now <= outage.to ? 500 : 200;
      await fixture.runCycle(now, createCalls(now - 1, 60, 0, { status }));
    }
    expect(getPages(fixture)).toEqual([`firing ${USER_IMPACT_RULE_NAME}`, `resolved ${USER_IMPACT_RULE_NAME}`]);
    expect(getFirstPage(fixture).at - outage.from).toBeLessThanOrEqual(20 * SECOND);
  });

  test.each([-2 * HOUR, 5 * MINUTE])(
    "whose clock is off by %i ms gets a ticket, and its outage pages",
    async (skew) => {
      const fixture = await createAlertFixture({ builtInRules: true });
      await fixture.runCyclesUntil(5 * MINUTE, (now) => createCalls(now + skew, 30));
      expect(fixture.getNotifications()).toEqual(["firing Sender silent or behind"]);
      await fixture.services.ingest.counters.flush();
      expect((await fixture.requestOrThrow("GET", "/sources")).sources).toMatchObject([{ clock_skew_ms: skew }]);
      await fixture.runCyclesUntil(6.5 * MINUTE, (now) => createCalls(now + skew, 30, 0, { status: 500 }));
      expect(getPages(fixture)).toEqual([`firing ${USER_IMPACT_RULE_NAME}`]);
    },
  );
});

describe("does not page", () => {
  test("the backlogs of processes that exited in a rollout", async () => {
    const fixture = await createAlertFixture({ builtInRules: true });
    const createSample = (queue: string, tenant: string, ts: number, depth: number) => ({
      type: "queue",
      queue,
      tenant,
      ts,
      depth,
      oldest_age_ms: depth * 400,
    });
    await fixture.runCycle(T0 + SECOND, [
      createSample("governor web-1:7", "idle", T0, 50),
      createSample("worker-1", "replaced", T0, 50),
      createSample("worker-2", "served", T0, 50),
    ]);
    await fixture.runCyclesUntil(
      8 * MINUTE,
      (now) => [createSample("worker-3", "replaced", now - 1, 0), ...createCalls(now - 1, 1, 0, { tenant: "served" })],
      MINUTE,
    );
    expect(await fixture.getAlerts()).toEqual([]);
  });

  test("a steady 1% of failures among 4-minute streams", async () => {
    const fixture = await createAlertFixture({ builtInRules: true });
    const stream = { tenant: "acme", latency_ms: 4 * MINUTE };
    await fixture.runCyclesUntil(14 * MINUTE, (now) => [
      ...createCalls(now - 4 * MINUTE, 99, 0, stream),
      ...createCalls(now - 1, 1, 1, { tenant: "acme" }),
    ]);
    expect(getPages(fixture)).toEqual([]);
  });

  test.each([6, 20])("429s whose retries succeed 20 s later (%i of 20 requests)", async (share) => {
    const fixture = await createFixtureWithTraffic();
    await fixture.runCyclesUntil(8 * MINUTE, (now) => {
      const retried = now - INTERVAL_MS > T0 ? createThrottledAttempts(now - 1 - INTERVAL_MS, share) : [];
      return [
        ...createCalls(now - 1, 20 - share, 0, { tenant: "acme" }),
        ...createThrottledAttempts(now - 1, share),
        ...retried.map((first) => ({
          ...first,
          ts: first.ts + 20 * SECOND,
          status: 200,
          throttle_class: null,
          attempt: 2,
        })),
      ];
    });
    expect(getPages(fixture)).toEqual([]);
  });

  test("batch traffic", async () => {
    const fixture = await createAlertFixture({ builtInRules: true });
    await fixture.runCyclesUntil(
      8 * MINUTE,
      (now) => createCalls(now - 1, 40, 40, { tenant: "acme", service_tier: "batch" }),
      MINUTE,
    );
    expect(fixture.getNotifications()).toEqual([]);
  });
});

test("holds an alert as no_data when failing traffic stops, then closes it with that reason", async () => {
  const fixture = await createFixtureWithTraffic({});
  await fixture.runCyclesUntil(5 * MINUTE, (now) => createCalls(now - 1, 40, 40), MINUTE);
  await fixture.runCyclesUntil(25 * MINUTE, undefined, 2 * MINUTE);
  expect(getPages(fixture)).toEqual([`firing ${USER_IMPACT_RULE_NAME}`]);
  expect(await fixture.getAlerts()).toContainEqual(
    expect.objectContaining({ rule: USER_IMPACT_RULE_NAME, state: "no_data" }),
  );

  await fixture.runCyclesUntil(80 * MINUTE, undefined, 11 * MINUTE);
  const resolutions = fixture.hook.received.filter(
    ({ body }) => body.status === "resolved" && body.groupLabels.alertname === USER_IMPACT_RULE_NAME,
  );
  expect(resolutions.map(({ body }) => body.commonAnnotations.reason)).toEqual(["no_data"]);
});

describe("raises a ticket for", () => {
  const getTickets = (fixture: AlertFixture) => new Set(fixture.getNotifications());
  const createFixtureWithLimits = async (limits: object) => {
    const fixture = await createAlertFixture({ builtInRules: true });
    await fixture.requestOrThrow("POST", "/limits", { pool: POOL, ...limits });
    return fixture;
  };

  test("low headroom, but not for one bad minute", async () => {
    const fixture = await createFixtureWithLimits({ rpm: 100 });
    await fixture.runCyclesUntil(6 * MINUTE, (now) => createCalls(now - 1, now === T0 + 2 * MINUTE ? 99 : 10), MINUTE);
    expect(fixture.getNotifications()).toEqual([]);
    await fixture.runCyclesUntil(9 * MINUTE, (now) => createCalls(now - 1, 95), MINUTE);
    expect(fixture.getNotifications()).toEqual(["firing Headroom low"]);
  });

  test("headroom that its trend will use up", async () => {
    const fixture = await createFixtureWithLimits({ rpm: 100 });
    await fixture.runCyclesUntil(16 * MINUTE, (now) => createCalls(now - 1, 35 + 3 * getElapsedMinutes(now)), MINUTE);
    expect(fixture.getNotifications()).toEqual(["firing Headroom running out"]);
  });

  test("a daily quota and a budget that will not last", async () => {
    const fixture = await createFixtureWithLimits({ rpd: 1000 });
    await fixture.requestOrThrow("POST", "/budgets", { name: "All", monthly_usd: 100 });
    await fixture.requestOrThrow("POST", "/budgets", { name: "Ample", monthly_usd: 1e9 });
    await fixture.runCyclesUntil(40 * MINUTE, (now) => createCalls(now - 1, 30, 0, { cost_usd: 1 }), 5 * MINUTE);
    expect(fixture.hook.received.map(({ body }) => body.commonLabels)).toEqual([
      { alertname: "Daily quota will run out", severity: "ticket", provider: "openai", pool: POOL },
      { alertname: "Monthly budget will run out", severity: "ticket", budget: "All" },
    ]);
  });

  test("a retry storm and a capacity event", async () => {
    const fixture = await createAlertFixture({ builtInRules: true });
    await fixture.runCyclesUntil(
      6 * MINUTE,
      (now) => createCalls(now - 1, 20, 0, { attempts: 3, throttle_class: "capacity" }),
      MINUTE,
    );
    expect(getPages(fixture)).toEqual([]);
    expect(getTickets(fixture)).toContain("firing Retry storm");
    expect(getTickets(fixture)).toContain("firing Provider capacity event");
  });

  test("tasks that cost three times what they did yesterday", async () => {
    const fixture = await createAlertFixture({ builtInRules: true });
    const createTasks = (ts: number, workload: string, cost_usd: number) =>
      createCalls(ts, 110, 0, { workload, cost_usd });
    const [yesterday, today] = [T0 - DAY - MINUTE, T0 - MINUTE];
    await fixture.runCycle(T0, [
      ...[createTasks(yesterday, "agent", 0.01), createTasks(today, "agent", 0.03)].flat(),
      ...[createTasks(yesterday, "chat", 0.01), createTasks(today, "chat", 0.012)].flat(),
    ]);
    await fixture.runCyclesUntil(20 * MINUTE, undefined, 5 * MINUTE);
    expect(await fixture.getAlerts()).toMatchObject([{ rule: "Cost per task jumped", labels: { workload: "agent" } }]);
    expect(fixture.getNotifications()).toEqual(["firing Cost per task jumped"]);
  });

  test("a steady sender that goes silent, but not an occasional one", async () => {
    const fixture = await createAlertFixture({ builtInRules: true });
    const key = await fixture.createKey(["ingest"]);
    await fixture.post("/api/v1/ingest", createCalls(T0, 1), { key });
    await fixture.runCyclesUntil(HOUR / 2, (now) => createCalls(now, 1), MINUTE);
    await fixture.runCyclesUntil(HOUR, undefined, 5 * MINUTE);
    expect(fixture.getNotifications()).toEqual(["firing Sender silent or behind"]);
    expect(await fixture.getAlerts()).toMatchObject([{ labels: { sender: "admin key or login" } }]);
  });
});

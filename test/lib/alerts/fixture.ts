import { onTestFinished, vi } from "vitest";
import { syncStore } from "#lib/query/store.ts";
import { DAY, floorTo, HOUR, SECOND } from "#lib/util/time.ts";
import { startTestServer } from "#test/support/server.ts";
import { startReceiver } from "./receiver.ts";

/** The start time of every fixture: 01:00 UTC yesterday. */
export const T0 = floorTo(Date.now(), DAY) - DAY + HOUR;

export const createCall = (ts: number, fields: object = {}) => ({
  ts,
  provider: "openai",
  model: "gpt-4o",
  status: 200,
  ...fields,
});
export const THROTTLED = { status: 429, throttle_class: "tpm" };

/** Creates `count` calls at `ts`, of which the first `throttled` are throttled and not retried. */
export const createCalls = (ts: number, count: number, throttled = 0, fields: object = {}) =>
  Array.from({ length: count }, (_, index) =>
    createCall(ts, { id: crypto.randomUUID(), ...(index < throttled && THROTTLED), ...fields }),
  );

interface FixtureOptions {
  /** Keep the built-in rules. */
  builtInRules?: boolean;
  respond?: Parameters<typeof startReceiver>[0];
}

/** Starts a server with a fake clock and a webhook channel, `hook`, that receives every severity. */
export async function createAlertFixture({ builtInRules = false, respond }: FixtureOptions = {}) {
  vi.useFakeTimers({ toFake: ["Date"], now: T0 });
  const [server, hook] = await Promise.all([startTestServer(), startReceiver(respond)]);
  onTestFinished(async () => {
    vi.useRealTimers();
    hook.close();
    await server.close();
  });
  const { alerting, store } = server.services;

  async function requestOrThrow(method: string, path: string, body?: unknown) {
    const response = await server.call(method, `/api/v1${path}`, body);
    if (response.status >= 300 || response.body?.rejected) throw new Error(`${path}: ${JSON.stringify(response.body)}`);
    return response.body;
  }
  if (!builtInRules) await requestOrThrow("POST", "/rules/apply", { rules: [], prune: true });
  const default_for = ["page", "critical", "ticket", "warning", "info"];
  const { secret } = await requestOrThrow("POST", "/channels", {
    name: "hook",
    type: "webhook",
    url: hook.url,
    default_for,
  });

  /** Sets the clock to `now`, ingests `records`, runs an evaluation cycle and waits for its deliveries. */
  async function runCycle(now: number, records: object[] = []) {
    vi.setSystemTime(now);
    if (records.length > 0) await requestOrThrow("POST", "/ingest", records);
    await syncStore(store, now);
    await alerting.evaluateRules(now);
    await alerting.deliveryWorker.waitUntilIdle();
  }

  return {
    ...server,
    hook,
    secret,
    requestOrThrow,
    runCycle,
    /** Runs a cycle every `intervalMs` from the current time to `T0 + until`. */
    async runCyclesUntil(until: number, createRecords: (now: number) => object[] = () => [], intervalMs = 30 * SECOND) {
      for (let now = Date.now() + intervalMs; now <= T0 + until; now += intervalMs)
        await runCycle(now, createRecords(now));
    },
    getAlerts: async () => (await requestOrThrow("GET", "/alerts")).alerts,
    /** Returns the webhook's notifications as `status alertname`. */
    getNotifications: () => hook.received.map(({ body }) => `${body.status} ${body.groupLabels.alertname}`),
  };
}

export type AlertFixture = Awaited<ReturnType<typeof createAlertFixture>>;

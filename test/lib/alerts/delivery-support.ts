import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { SMTPServer } from "smtp-server";
import { onTestFinished } from "vitest";
import { MINUTE } from "#lib/util/time.ts";
import { type AlertFixture, createAlertFixture, createCalls, T0 } from "./fixture.ts";
import { type ReceivedRequest, startReceiver } from "./receiver.ts";

export const RULE = {
  name: "Throttled",
  window: "1m",
  group_by: ["pool", "tenant"],
  when: { metric: "throttle_rate", op: ">", value: 0.5 },
};

export const createThrottledTraffic =
  (tenants: string[], healthy: string[] = []) =>
  (now: number) => [
    ...tenants.flatMap((tenant) => createCalls(now - 1, 2, 2, { tenant })),
    ...healthy.flatMap((tenant) => createCalls(now - 1, 2, 0, { tenant })),
  ];

export const advanceMinutes = (fixture: AlertFixture, minutes: number, traffic: (now: number) => object[]) =>
  fixture.runCyclesUntil(Date.now() - T0 + minutes * MINUTE, traffic, MINUTE);

export async function addChannel(
  fixture: AlertFixture,
  channel: object,
  respond?: Parameters<typeof startReceiver>[0],
) {
  const receiver = await startReceiver(respond);
  onTestFinished(receiver.close);
  await fixture.requestOrThrow("POST", "/channels", { url: receiver.url, default_for: ["page"], ...channel });
  return receiver.received;
}

export async function createFixtureWithRule(rule: object = {}, respond?: Parameters<typeof startReceiver>[0]) {
  const fixture = await createAlertFixture({ respond });
  await fixture.requestOrThrow("POST", "/rules", { ...RULE, ...rule });
  return fixture;
}

/** Replaces the object at `path` with its current value plus `change`. */
export const editResource = async (fixture: AlertFixture, path: string, change: object) =>
  fixture.requestOrThrow("PUT", path, { ...(await fixture.requestOrThrow("GET", path)), ...change });

/** Models the incidents of PagerDuty's Events API: only a trigger with no open incident for its key notifies anyone. */
export function createPagerDutyModel() {
  const openIncidents = new Map<string, string>();
  const pages: string[] = [];
  return {
    /** Summaries by routing key and dedup key. */
    openIncidents,
    pages,
    receiveEvent({ body: { routing_key, dedup_key, event_action, payload } }: ReceivedRequest): undefined {
      const key = `${routing_key} ${dedup_key}`;
      if (event_action === "resolve") openIncidents.delete(key);
      if (event_action !== "trigger" || openIncidents.has(key)) return;
      openIncidents.set(key, payload.summary);
      pages.push(payload.summary);
    },
  };
}

/** Starts an SMTP server that rejects the recipients in `rejections` with their codes, and any login while `isLocked`. */
export async function startMailServer() {
  const state = { isLocked: false, rejections: new Map<string, number>(), recipients: [] as string[][] };
  const smtp = new SMTPServer({
    allowInsecureAuth: true,
    disabledCommands: ["STARTTLS"],
    disableReverseLookup: true,
    onAuth: (_auth: unknown, _session: unknown, done: Function) =>
      state.isLocked ? done(new Error("Locked")) : done(null, { user: "me" }),
    onRcptTo({ address }: { address: string }, _session: unknown, done: Function) {
      const responseCode = state.rejections.get(address);
      done(responseCode && Object.assign(new Error("Not now"), { responseCode }));
    },
    onData(stream: NodeJS.ReadableStream, { envelope }: any, done: Function) {
      state.recipients.push(envelope.rcptTo.map(({ address }: { address: string }) => address));
      stream.resume().on("end", () => done());
    },
  });
  await once(smtp.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void smtp.close());
  return Object.assign(state, { url: `smtp://me:password@127.0.0.1:${(smtp.server.address() as AddressInfo).port}` });
}

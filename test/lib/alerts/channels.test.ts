import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import PostalMime from "postal-mime";
import { SMTPServer } from "smtp-server";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { findOnPath } from "#db/cluster/find-programs.ts";
import { findFreePort } from "#db/cluster/free-port.ts";
import { checkChannelAddress, getHostname, resolveAllowedAddresses } from "#lib/alerts/channels/addresses.ts";
import { floorTo, MINUTE } from "#lib/util/time.ts";
import { type AlertFixture, createAlertFixture, createCalls, T0 } from "./fixture.ts";
import { type ReceivedRequest, startReceiver } from "./receiver.ts";

const CONDITION = { metric: "throttle_rate", op: ">", value: 0.5 };
const RULE = { name: "Throttled", window: "1m", group_by: ["tenant"], when: CONDITION };
const POLL_OPTIONS = { timeout: 30_000 };

const runCycle = (fixture: AlertFixture, now: number, throttled: number, tenants = ["acme"], fields = {}) =>
  fixture.runCycle(
    now,
    tenants.flatMap((tenant) => createCalls(now - 1, 2, throttled, { tenant, ...fields })),
  );

test("a real Alertmanager receives an alert, keeps it and resolves it", async () => {
  const directory = mkdtempSync(join(tmpdir(), "loadline-alertmanager-"));
  writeFileSync(join(directory, "config.yml"), "route: {receiver: nobody}\nreceivers: [{name: nobody}]\n");
  const address = `127.0.0.1:${await findFreePort()}`;
  const flags = ["--config.file=config.yml", "--storage.path=.", `--web.listen-address=${address}`];
  const program = findOnPath("prometheus-alertmanager", "alertmanager")!;
  const child = spawn(program, [...flags, "--cluster.listen-address="], { cwd: directory, stdio: "ignore" });
  const closed = once(child, "close");
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await closed;
    rmSync(directory, { recursive: true });
  });
  const getActiveAlerts = async () => (await (await fetch(`http://${address}/api/v2/alerts`)).json()) as any[];
  await expect.poll(getActiveAlerts, POLL_OPTIONS).toEqual([]);

  // Alertmanager uses the real clock, so the cycles run at times in the last 10 minutes.
  const start = floorTo(Date.now(), MINUTE) - 10 * MINUTE;
  const fixture = await createAlertFixture();
  await fixture.requestOrThrow("POST", "/channels", { name: "am", type: "alertmanager", url: `http://${address}` });
  await fixture.requestOrThrow("POST", "/rules", { ...RULE, channels: ["am"] });
  await runCycle(fixture, start, 2);
  const [first] = await getActiveAlerts();
  expect(first.labels).toEqual({ alertname: "Throttled", severity: "page", tenant: "acme" });

  await runCycle(fixture, start + MINUTE, 2);
  const resentAlerts = await getActiveAlerts();
  expect(resentAlerts).toMatchObject([
    { fingerprint: first.fingerprint, startsAt: first.startsAt, status: { state: "active" } },
  ]);
  expect(Date.parse(resentAlerts[0].endsAt) - Date.parse(first.endsAt)).toBe(MINUTE);

  await runCycle(fixture, start + 2 * MINUTE, 0);
  expect(await getActiveAlerts()).toEqual([]);
  expect(await fixture.requestOrThrow("POST", "/channels/am/test")).toEqual({ ok: true, result: "HTTP 200" });
});

test("a real SMTP server gets the mails of an incident as one thread, with labels as text", async () => {
  const mails: Awaited<ReturnType<typeof PostalMime.parse>>[] = [];
  let busy = true;
  const smtp = new SMTPServer({
    allowInsecureAuth: true,
    disabledCommands: ["STARTTLS"],
    disableReverseLookup: true,
    onAuth: ({ username, password }: any, _: unknown, done: Function) =>
      password === "p@ss word" ? done(null, { user: username }) : done(new Error("Wrong password")),
    async onData(stream: any, _: unknown, done: Function) {
      const mail = await PostalMime.parse(await buffer(stream));
      if (busy) return done(Object.assign(new Error("Try later"), { responseCode: 451 }));
      mails.push(mail);
      done();
    },
  });
  await once(smtp.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void smtp.close());
  const host = `127.0.0.1:${(smtp.server.address() as AddressInfo).port}`;

  const fixture = await createAlertFixture();
  const channel = { name: "mail", type: "email", from: "loadline@example.com", to: "oncall@example.com" };
  await fixture.requestOrThrow("POST", "/channels", { ...channel, url: `smtp://me:wrong@${host}` });
  expect(await fixture.requestOrThrow("POST", "/channels/mail/test")).toMatchObject({
    ok: false,
    result: expect.stringContaining("535"),
  });
  await fixture.requestOrThrow("PUT", "/channels/mail", { ...channel, url: `smtp://me:p%40ss%20word@${host}` });
  await fixture.requestOrThrow("POST", "/rules", { ...RULE, channels: ["mail"] });

  const tenant = "<b>Zoë</b>\r\nBcc: else@example.com";
  await runCycle(fixture, T0 + MINUTE, 2, [tenant]);
  busy = false;
  await runCycle(fixture, T0 + 2 * MINUTE, 0, [tenant]);
  expect(mails.map(({ subject }) => subject)).toEqual([
    "[Firing] Throttled: tenant <b>Zoë</b> Bcc: else@example.com",
    "[Recovered] Throttled: tenant <b>Zoë</b> Bcc: else@example.com",
  ]);
  expect(mails[0]).toMatchObject({ to: [{ address: "oncall@example.com" }], references: mails[1]!.references });
  expect([mails[0]!.html, mails[0]!.bcc]).toEqual([undefined, undefined]);
  expect(mails[0]!.text).toContain("Throttle rate: 100% (met: above 50% over 1m)");
});

const createSlackTextSchema = (max: number) =>
  z.object({ type: z.enum(["plain_text", "mrkdwn"]), text: z.string().min(1).max(max) });
const slackBlock = z.discriminatedUnion("type", [
  z.object({ type: z.literal("header"), text: createSlackTextSchema(150).extend({ type: z.literal("plain_text") }) }),
  z.object({ type: z.literal("section"), text: createSlackTextSchema(3000) }),
  z.object({ type: z.literal("context"), elements: z.array(createSlackTextSchema(3000)).min(1).max(10) }),
]);
const cardSchema = z.object({
  type: z.literal("AdaptiveCard"),
  version: z.literal("1.2"),
  body: z.array(z.object({})),
});

/** Each receiver's documented payload limits. */
const LIMITS = {
  slack: { bytes: 100_000, schema: z.object({ text: z.string().max(4000), blocks: z.array(slackBlock).max(50) }) },
  teams: {
    bytes: 12_000,
    schema: z.object({
      type: z.literal("message"),
      attachments: z.tuple([
        z.object({ contentType: z.literal("application/vnd.microsoft.card.adaptive"), content: cardSchema }),
      ]),
    }),
  },
  pagerduty: {
    bytes: 512_000,
    schema: z
      .object({
        routing_key: z.literal("the-routing-key"),
        event_action: z.enum(["trigger", "acknowledge", "resolve"]),
        dedup_key: z.string().max(255),
        payload: z
          .object({
            summary: z.string().max(1024),
            source: z.string(),
            severity: z.enum(["critical", "error", "warning", "info"]),
          })
          .optional(),
      })
      .refine(({ event_action, payload }) => event_action !== "trigger" || payload),
  },
};

async function addStrictChannels(fixture: AlertFixture) {
  const received: Record<string, ReceivedRequest[]> = {};
  for (const [type, { bytes, schema }] of Object.entries(LIMITS)) {
    const receiver = await startReceiver(({ text, body }) => {
      const validationError = Buffer.byteLength(text) > bytes ? "too large" : schema.safeParse(body).error?.message;
      return validationError ? { status: 400, text: validationError } : undefined;
    });
    onTestFinished(receiver.close);
    const key = type === "pagerduty" && { routing_key: "the-routing-key" };
    const settings = { url: receiver.url, default_for: ["page"], group_interval: "0s", ...key };
    await fixture.requestOrThrow("POST", "/channels", { name: type, type, ...settings });
    received[type] = receiver.received;
  }
  return received;
}

test("Slack, Teams and PagerDuty accept the test notification and the largest possible notification", async () => {
  const fixture = await createAlertFixture();
  await addStrictChannels(fixture);
  for (const type of Object.keys(LIMITS))
    expect(await fixture.requestOrThrow("POST", `/channels/${type}/test`)).toEqual({ ok: true, result: "HTTP 200" });

  const buildLongLabel = (seed: unknown) => `${seed}`.padEnd(200, "語&<");
  const fields = {
    project: buildLongLabel("p"),
    route: buildLongLabel("r"),
    workload: buildLongLabel("w"),
    account: buildLongLabel("a"),
    model: buildLongLabel("m"),
  };
  const group_by = ["tenant", "pool", ...Object.keys(fields)];
  const when = { all: Array.from({ length: 50 }, () => ({ ...CONDITION, filter: { route: [fields.route] } })) };
  const texts = { description: "語".repeat(2000), runbook_url: "https://example.com/".padEnd(2000, "x") };
  await fixture.requestOrThrow("POST", "/rules", { ...RULE, name: buildLongLabel("rule"), group_by, when, ...texts });
  const tenants = Array.from({ length: 60 }, (_, index) => buildLongLabel(index));
  await runCycle(fixture, T0 + MINUTE, 2, tenants, fields);
  await fixture.runCycle(
    T0 + 2 * MINUTE,
    tenants.flatMap((tenant, index) => createCalls(T0 + MINUTE, 2, index < 30 ? 0 : 2, { tenant, ...fields })),
  );
  await runCycle(fixture, T0 + 3 * MINUTE, 0, tenants, fields);

  const { deliveries } = await fixture.requestOrThrow("GET", "/deliveries");
  expect(deliveries.filter(({ state }: any) => state !== "delivered")).toEqual([]);
  expect(deliveries.filter(({ channel }: any) => channel === "teams").map(({ kind }: any) => kind)).toEqual([
    "resolved",
    "update",
    "firing",
    "test",
  ]);
});

test("escapes mentions and links in tenant names", async () => {
  const fixture = await createAlertFixture();
  const { slack, teams } = await addStrictChannels(fixture);
  await fixture.requestOrThrow("POST", "/rules", RULE);
  await runCycle(fixture, T0 + MINUTE, 2, ["<!channel>", "@everyone", "[click](https://example.com) <at>all</at>"]);

  expect(slack![0]!.text).toContain("&lt;!channel&gt;");
  expect(slack![0]!.text).not.toMatch(/<!|@everyone|<at>/);
  const markup = slack![0]!.body.blocks
    .flatMap((block: any) => block.elements ?? block.text)
    .filter(({ type }: any) => type === "mrkdwn");
  for (const { text } of markup) expect(text).toMatch(/^<http[^<>|]+\|[\w ]+>$/);
  const { body } = teams![0]!.body.attachments[0].content;
  expect(new Set(body.map(({ type }: any) => type))).toEqual(new Set(["RichTextBlock"]));
  expect(teams![0]!.text).toContain("[click](https://example.com)");
});

test("secrets are encrypted, kept through an edit, and neither returned, logged nor audited", async () => {
  const fixture = await createAlertFixture({
    respond: ({ path, headers }) => ({ status: 400, text: `${path} ${headers["x-token"]}` }),
  });
  const warn = vi.spyOn(fixture.services.log, "warn");
  const secrets = {
    url: `${fixture.hook.url}/services/path-s3cret?key=query-s3cret`,
    headers: { "X-Token": "header-s3cret" },
  };
  const { secret, ...created } = await fixture.requestOrThrow("POST", "/channels", {
    name: "own",
    type: "webhook",
    ...secrets,
  });
  const responses = [created, await fixture.requestOrThrow("PUT", "/channels/own", { ...created, name: "renamed" })];
  responses.push(await fixture.requestOrThrow("POST", "/channels/renamed/test"));
  expect(fixture.hook.received).toMatchObject([
    { path: expect.stringContaining("path-s3cret"), headers: { "x-token": "header-s3cret" } },
  ]);

  for (const path of ["/channels", "/channels/renamed", "/deliveries", "/audit"])
    responses.push(await fixture.requestOrThrow("GET", path));
  const stored = await fixture.db.sql`select * from alert_channels`;
  const serializedOutput = JSON.stringify([responses, stored, warn.mock.calls]);
  expect(warn).toHaveBeenCalled();
  expect(serializedOutput).not.toContain("s3cret");
  expect(serializedOutput).not.toContain(secret.slice("whsec_".length));

  const otherReceiver = await startReceiver();
  onTestFinished(otherReceiver.close);
  await fixture.requestOrThrow("PUT", "/channels/renamed", {
    name: "renamed",
    type: "webhook",
    url: otherReceiver.url,
  });
  await fixture.requestOrThrow("POST", "/channels/renamed/test");
  expect(otherReceiver.received[0]!.headers).not.toHaveProperty("x-token");
});

test("a redirect is not followed", async () => {
  const fixture = await createAlertFixture({ respond: () => ({ status: 307, headers: { location: "/elsewhere" } }) });
  expect(await fixture.requestOrThrow("POST", "/channels/hook/test")).toEqual({
    ok: false,
    result: "HTTP 307 (redirects are not followed)",
  });
  expect(fixture.hook.received).toHaveLength(1);
});

// These call the check alone: nothing is resolved and no connection is made.
describe("the address check", () => {
  const createAddressCheck = (host: string) => () => checkChannelAddress(getHostname(new URL(`http://${host}/`)));

  test.each([
    "169.254.0.1",
    "169.254.255.254",
    "0xa9fe0001",
    "2851995649",
    "[fe80::1]",
    "[::ffff:169.254.0.1]",
    "[64:ff9b::a9fe:1]",
  ])("rejects %s", (host) => expect(createAddressCheck(host)).toThrow(/link-local/));

  test.each(["127.0.0.1", "10.0.0.1", "169.253.0.1", "[::1]", "hooks.example.com"])("allows %s", (host) =>
    expect(createAddressCheck(host)).not.toThrow(),
  );

  test("rejects a hostname if any of its addresses is link-local", async () => {
    const resolve = async () => ["192.0.2.1", "169.254.0.1"].map((address) => ({ address, family: 4 }));
    await expect(resolveAllowedAddresses("hooks.example.com", resolve)).rejects.toThrow(/link-local/);
  });
});

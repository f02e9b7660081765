import { readFile } from "node:fs/promises";
import type { Locator, Page } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { floorTo, MINUTE } from "#lib/util/time.ts";
import { createCall, THROTTLED } from "#test/lib/alerts/fixture.ts";
import { type Receiver, startReceiver } from "#test/lib/alerts/receiver.ts";
import { expectAccessible, openPage, PHONE, saveScreenshot } from "#test/support/browser.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";

const RULE = { name: "Mine", window: "5m", when: { metric: "throttle_rate", op: ">", value: 0.99 } };
let server: TestServer;
let receiver: Receiver;

const getButton = (container: Page | Locator, name: string) => container.getByRole("button", { name, exact: true });
const getJson = async (path: string) => (await server.get(`/api/v1${path}`)).body;

async function checkPage(page: Page, name: string) {
  await saveScreenshot(page, name);
  await expectAccessible(page);
}

// A backfill exceeds a limit of 20,000 TPM from 12 minutes ago, and has been reduced for the last 3.
beforeAll(async () => {
  server = await startTestServer({ pages: true });
  receiver = await startReceiver(({ path }) => (path === "/gone" ? { status: 410 } : undefined));
  const end = floorTo(Date.now(), MINUTE);
  await server.post("/api/v1/limits", { pool: "openai/default/gpt-4o", tpm: 20_000 });
  await server.post("/api/v1/channels", {
    name: "on-call",
    type: "webhook",
    url: receiver.url,
    headers: { authorization: "Bearer token" },
    default_for: ["page"],
  });
  await server.post("/api/v1/annotations", { text: "Started the backfill", ts: end - 12 * MINUTE });
  const records = Array.from({ length: 41 }, (_, minutesAgo) => {
    const callCount = minutesAgo > 12 ? 24 : minutesAgo > 3 ? 80 : 48;
    return Array.from({ length: callCount }, (_, index) =>
      createCall(end - minutesAgo * MINUTE + index * (minutesAgo > 0 ? 700 : 0), {
        tenant: index % Math.round(callCount / 24) === 0 ? "acme" : "backfill",
        final: true,
        latency_ms: 900,
        input_tokens: 500,
        ...(index >= 40 && THROTTLED),
      }),
    );
  });
  await server.post("/api/v1/ingest", records.flat());
  const { alerting } = server.services;
  for (const time of [end - 10 * MINUTE, end - 8 * MINUTE, end - 5 * MINUTE, Date.now()]) {
    await alerting.evaluateRules(time);
    await alerting.deliveryWorker.waitUntilIdle();
  }
}, 600_000);

afterAll(async () => {
  receiver.close();
  await server.close();
});

test("works an incident on a phone, from its one message to the exported review", async () => {
  expect(receiver.received).toHaveLength(1);
  const page = await openPage(server, receiver.received[0]!.body.commonAnnotations.incident_url, {
    ...PHONE,
    colorScheme: "dark",
  });
  await page.getByText("Cause: Sustained TPM").waitFor();
  await page.getByText("It is improving.").waitFor();
  await checkPage(page, "incident-phone");

  await getButton(page, "Acknowledge").click();
  await getButton(page, "Unacknowledge").waitFor();
  await getButton(page, "Silence").click();
  await page.getByLabel("Delay", { exact: true }).fill("-5");
  await getButton(page.getByRole("dialog"), "Silence").click();
  await page.getByText("Enter a delay of 0 or more").waitFor();
  await page.getByLabel("Delay", { exact: true }).fill("0");
  await getButton(page.getByRole("dialog"), "Silence").evaluate((button: HTMLElement) => {
    button.click();
    button.click();
  });
  await page.getByText(/Silenced by admin-/).waitFor();
  expect((await getJson("/silences")).silences).toHaveLength(1);

  await page.getByLabel("Note").fill("Halved the backfill's workers");
  await getButton(page, "Add note").click();
  await page.getByRole("list", { name: "Timeline" }).getByText("Halved the backfill's workers").waitFor();
  const download = page.waitForEvent("download");
  await page.getByRole("link", { name: "Export review" }).click();
  expect(await readFile(await (await download).path(), "utf8")).toMatch(
    /# Incident review: Users hurt.*Started the backfill.*Acknowledged.*Halved/s,
  );
});

test("the overview lists the incident once, and an annotation joins its timeline", async () => {
  const page = await openPage(server, "/");
  const incidentLink = page.getByRole("link", { name: /Users hurt/ });
  await incidentLink.waitFor();
  expect(await page.getByRole("region", { name: "Right now" }).getByRole("listitem").count()).toBe(1);
  await checkPage(page, "overview-incident");
  await incidentLink.click();
  await page.getByRole("table", { name: "Alerts" }).waitFor();
  await getButton(page, "Annotate").click();
  await page.getByLabel("What changed").fill("Raised the limit");
  await getButton(page, "Save annotation").click();
  await page.getByRole("list", { name: "Timeline" }).getByText("Raised the limit").waitFor();
  await checkPage(page, "incident");
});

test("a flag on a chart opens the comparison of before and after", async () => {
  const page = await openPage(server, "/");
  await page.getByRole("link", { name: "Started the backfill" }).first().click();
  await page.getByRole("row", { name: /Throttle rate.*up from 0, worse/ }).waitFor();
  await checkPage(page, "before-after");
  for (const path of ["incidents", "alerts/annotations"]) {
    await page.goto(`/${path}`);
    await checkPage(page, path.replace("/", "-"));
  }
});

test("the rule editor asks before discarding changes, and does not overwrite a newer edit", async () => {
  const { body: rule } = await server.post("/api/v1/rules", RULE);
  const page = await openPage(server, "/alerts/rules", { expectedErrors: /status of 409|unsaved changes/ });
  const prompts: string[] = [];
  page.on("dialog", (dialog) => prompts.push(dialog.message()));
  await page.getByRole("link", { name: RULE.name, exact: true }).click();
  await page.getByLabel("Threshold", { exact: true }).fill("-5");
  await page.getByText("Throttle rate cannot be below 0").waitFor();
  await page.getByLabel("Threshold", { exact: true }).fill("98");
  await page.getByRole("link", { name: "Cancel" }).click();
  await page.evaluate(() => history.back());
  await expect.poll(() => prompts).toHaveLength(2);

  await server.put(`/api/v1/rules/${rule.id}`, { ...RULE, description: "A newer edit" });
  await getButton(page, "Save rule").click();
  await page.getByText("changed by someone else").waitFor();
  expect(await getJson(`/rules/${rule.id}`)).toMatchObject({ description: "A newer edit", when: RULE.when });
});

test("the channel form asks again for headers when the host changes, and a 410 shows a banner", async () => {
  await server.post("/api/v1/channels", { name: "retired", type: "slack", url: `${receiver.url}/gone` });
  await server.post("/api/v1/channels/retired/test");
  const page = await openPage(server, "/alerts/channels", { expectedErrors: /status of 400/ });
  await page.getByText(/retired, which was turned off/).waitFor();
  await getButton(page.getByRole("listitem").filter({ hasText: "Webhook" }), "Edit").click();
  await page.getByLabel("URL", { exact: true }).fill(receiver.url.replace("127.0.0.1", "localhost"));
  await page.getByText("Enter it again.").waitFor();
  await page.getByLabel("Headers").fill("Authorization: Bearer new");
  await page.getByLabel("Group interval").fill("soon");
  await getButton(page, "Filter").click();
  await getButton(page, "acme").click();
  await page.keyboard.press("Escape");
  await getButton(page, "Save channel").click();
  await page.getByText("Enter a duration, such as 0s, 2m or 1h", { exact: true }).waitFor();
  await checkPage(page, "channel-new-host");
  await page.getByLabel("Group interval").fill("1m");
  await getButton(page, "Save channel").click();
  await page.getByText("receives page alerts where tenant is acme").waitFor();
  expect((await getJson("/channels/on-call")).stored_secrets).toContain("headers");
});

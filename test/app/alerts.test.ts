import type { Locator, Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type Receiver, startReceiver } from "#test/lib/alerts/receiver.ts";
import { expectAccessible, openPage, PHONE, saveScreenshot } from "#test/support/browser.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";
import { MARKUP_PAYLOAD, seedIncidents, USERS_HURT } from "./alerts-fixture.ts";

let server: TestServer;
let receiver: Receiver;
let incidents: Awaited<ReturnType<typeof seedIncidents>>;

const getJson = async (path: string) => (await server.get(`/api/v1${path}`)).body;
const getButton = (container: Page | Locator, name: string | RegExp) =>
  container.getByRole("button", { name, exact: true });
const getField = (container: Page | Locator, name: string) => container.getByLabel(name, { exact: true });
const findAlert = async (label: string, value: string) =>
  (await getJson("/alerts")).alerts.find((alert) => alert.labels[label] === value && alert.severity === "page");

async function checkPage(page: Page, name: string) {
  await saveScreenshot(page, name);
  await expectAccessible(page);
}

async function saveRule(page: Page, name: string) {
  await getButton(page, "Save rule").click();
  await page.waitForURL("**/alerts/rules");
  return getJson(`/rules/${encodeURIComponent(name)}`);
}

beforeAll(async () => {
  server = await startTestServer({ pages: true });
  receiver = await startReceiver(({ path }) =>
    path === "/broken" ? { status: 500, text: MARKUP_PAYLOAD } : undefined,
  );
  incidents = await seedIncidents(server);
}, 600_000);
afterAll(async () => {
  receiver.close();
  await server.close();
});

describe("from the first start to a silence", () => {
  test("warns that no channel receives alerts, until one is added from the warning", async () => {
    const page = await openPage(server, "/alerts");
    await page.getByText("No channel would receive any rule's alerts").waitFor();
    await checkPage(page, "alerts-first");

    await getButton(page, "Add a channel").click();
    await page.getByLabel("Type").selectOption("Webhook");
    await getField(page, "Name").fill("on-call");
    await getField(page, "URL").fill(receiver.url);
    await page.getByLabel("Headers").fill("X-Team: sre: nights");
    await getField(page, "ticket").uncheck();
    await checkPage(page, "channel-dialog");
    await getButton(page, "Save channel").click();
    await page.getByText(/^whsec_/).waitFor();
    await getButton(page, "Send a test").click();
    await page.getByText("The test was delivered").waitFor();
    expect(receiver.received[0]?.headers["x-team"]).toBe("sre: nights");
    await getButton(page, "Done").click();

    await page.getByText("No channel is the default for ticket").waitFor();
    await getButton(page, "Send them to…").click();
    await getButton(page, "on-call").click();
    await page.getByText("No channel would receive").waitFor({ state: "detached" });
    expect((await getJson("/channels/on-call")).default_for).toContain("ticket");
  });

  test("shows a failing channel, and keeps its secrets through an edit", async () => {
    await server.post("/api/v1/channels", {
      name: "chat",
      type: "slack",
      url: `${receiver.url}/broken`,
      default_for: ["page"],
    });
    const page = await openPage(server, "/alerts/channels");
    const row = page.getByRole("listitem").filter({ hasText: "Slack" });
    await getButton(row, "Edit").click();
    await getField(page, "Name").fill("team chat");
    await getButton(page, "Save channel").click();
    await row.getByText("team chat").waitFor();
    await getButton(row, "Send a test").click();
    await row.getByText(/The test failed.*500/).waitFor();
    await page.getByText("Notifications cannot be delivered to team chat").waitFor();
    expect(receiver.received.at(-1)?.path).toBe("/broken");
    await checkPage(page, "channels");
  });

  test("lists alerts, and an alert's page has its readings and each delivery", async () => {
    await incidents.evaluate();
    const page = await openPage(server, "/alerts");
    await page.getByRole("table", { name: "Past alerts" }).getByText("Recovered").first().waitFor();
    const open = page.getByRole("table", { name: "Open alerts" });
    await open.getByText(MARKUP_PAYLOAD).waitFor();
    await checkPage(page, "alerts");

    await open.getByRole("link", { name: USERS_HURT }).click();
    await page.getByRole("table", { name: "Conditions" }).getByText("50%, met").first().waitFor();
    const deliveries = page.getByRole("table", { name: "Deliveries" });
    await deliveries.getByRole("row", { name: /Delivered Firing to on-call/ }).waitFor();
    await page.getByRole("table", { name: "Other times" }).waitFor();
    await page.getByRole("application", { name: "Impact rate" }).first().waitFor();
    await checkPage(page, "alert");

    await getButton(page, "Acknowledge").click();
    await page.getByText(/Acknowledged by admin-/).waitFor();
  });

  test("silences one tenant's alert from its page, and ends the silence", async () => {
    const page = await openPage(server, `/alerts/${(await findAlert("tenant", MARKUP_PAYLOAD)).id}`);
    await getButton(page, "Silence").click();
    await page.getByText("This covers 1 open alert now").waitFor();
    await getField(page, "Length").fill("1.5");
    await getField(page, "Reason").fill(MARKUP_PAYLOAD);
    await checkPage(page, "silence-dialog");
    await getButton(page.getByRole("dialog"), "Silence").click();
    await page.getByText(/Silenced by admin-/).waitFor();
    const [silence] = (await getJson("/silences")).silences;
    expect(silence).toMatchObject({
      rule: "Tenant hurt",
      labels: { tenant: MARKUP_PAYLOAD },
      comment: MARKUP_PAYLOAD,
    });
    expect(Date.parse(silence.ends_at) - Date.parse(silence.starts_at)).toBe(90 * 60_000);

    await page.goto("/alerts/silences");
    await checkPage(page, "silences");
    await getButton(page, "End silence").click();
    await getButton(page.getByRole("dialog"), "End silence").click();
    await page.getByText("Ended", { exact: true }).waitFor();
  });

  test("a tenant-scoped viewer sees only that tenant's alerts", async () => {
    const page = await openPage(server, "/alerts", { session: await server.logIn("viewer", ["acme"]) });
    const open = page.getByRole("table", { name: "Open alerts" });
    await open.getByText("acme").waitFor();
    expect(await page.locator("main").innerText()).not.toMatch(/onerror|Channels|New rule/);
    await open.getByRole("link").click();
    await page.getByRole("table", { name: "Conditions" }).waitFor();
    expect(await page.locator("main").innerText()).not.toMatch(/Deliveries|Acknowledge|Silence/);
  });
});

describe("the rule editor", () => {
  test("builds a nested rule, with a backtest that follows each edit", async () => {
    const page = await openPage(server, "/alerts/rules/new");
    await page.getByText("Would have fired 2 times").waitFor();
    const throttling = page.getByRole("group", { name: "Condition on Throttle rate" });
    await getField(throttling, "Threshold").fill("40");
    await page.getByText("Would have fired 1 time", { exact: true }).waitFor();
    await getField(throttling, "Threshold").fill("140");
    await page.getByText("cannot be above 100%").waitFor();
    expect(await getButton(page, "Save rule").isDisabled()).toBe(true);
    await getField(throttling, "Threshold").fill("7");

    await getField(page, "Name").fill(MARKUP_PAYLOAD);
    await getButton(page, "Add a group").click();
    const group = page.getByRole("group", { name: "Group of conditions" });
    await getButton(group, "Add a condition").click();
    await getField(group, "Metric").last().selectOption("Latency p95");
    await getField(group, "Threshold").last().fill("2.5");
    await getButton(group, "Refine this condition").last().click();
    await getButton(page, "Count bad minutes").click();
    await getField(page, "How many must hold").first().selectOption("at least 2");
    await getButton(page, "Filter").click();
    await getField(page, "Match").selectOption("is not");
    await getButton(page, "globex").click();
    await page.keyboard.press("Escape");
    await getButton(page, "Name a channel").click();
    await getButton(page, "on-call").click();
    await getButton(page, "Last week").click();
    await page.getByRole("application", { name: "Latency p95" }).waitFor();
    await checkPage(page, "editor-new");

    expect(await saveRule(page, MARKUP_PAYLOAD)).toMatchObject({
      filter: { tenant: { not: ["globex"] } },
      channels: ["on-call"],
      when: {
        at_least: 2,
        of: [
          { metric: "throttle_rate", op: ">", value: 0.07 },
          { metric: "final_failure_rate", op: ">", value: 0.01 },
          { any: [{ metric: "oldest_queue_age_ms" }, { metric: "latency_p95_ms", value: 2500, minutes: 2 }] },
        ],
      },
    });
    await page.getByRole("link", { name: MARKUP_PAYLOAD }).waitFor();
    await checkPage(page, "rules");
  });

  test("opens and saves every built-in rule without changing it", async () => {
    const { rules } = await getJson("/rules");
    const page = await openPage(server, "/alerts/rules");
    for (const { updated_at, version, ...rule } of rules) {
      await page.getByRole("link", { name: rule.name, exact: true }).click();
      await page.getByText(/^Met now by/).waitFor();
      expect(await page.locator("main").getByRole("alert").allInnerTexts(), rule.name).toEqual([]);
      await saveScreenshot(page, `editor-${rule.name.replace(/\W+/g, "-")}`);
      const { updated_at: later, version: savedVersion, ...saved } = await saveRule(page, rule.name);
      expect(saved).toEqual(rule);
      expect(later).not.toBe(updated_at);
      expect(savedVersion).not.toBe(version);
    }
  }, 180_000);

  test("starts from the draft in a link, and reports an invalid one", async () => {
    const draft = {
      group_by: ["tenant"],
      filter: { tenant: [MARKUP_PAYLOAD] },
      window: "15m",
      when: { metric: "tpm", op: ">", value: 1200 },
    };
    const page = await openPage(server, `/alerts/rules/new?rule=${encodeURIComponent(JSON.stringify(draft))}`);
    await getField(page, "Name").fill("From a view");
    expect(await saveRule(page, "From a view")).toMatchObject(draft);
    await page.goto('/alerts/rules/new?rule={"when":{"metric":"nope"}}');
    await page.getByText(/could not be used.*unknown metric "nope"/).waitFor();
  });
});

test("every page fits a phone and is accessible in dark mode", async () => {
  const page = await openPage(server, "/alerts/deliveries", { ...PHONE, colorScheme: "dark" });
  await checkPage(page, "phone-deliveries");
  const { id, rule_id } = await findAlert("pool", "openai/default/gpt-4o");
  const paths = {
    alerts: "",
    alert: id,
    rules: "rules",
    editor: `rules/${rule_id}`,
    channels: "channels",
    silences: "silences",
  };
  for (const [name, path] of Object.entries(paths)) {
    await page.goto(`/alerts/${path}`);
    await checkPage(page, `phone-${name}`);
  }
}, 180_000);

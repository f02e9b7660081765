import type { Page } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { MINUTE, SECOND } from "#lib/util/index.ts";
import { expectAccessible, openPage, PHONE, saveScreenshot, waitForPageLoad } from "#test/support/browser.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";
import { sendRecords } from "#test/support/traffic.ts";

const TENANT = "<img src=x onerror=alert(1)>";
const PANELS = [
  { type: "stat", title: "Attempts", metrics: ["attempts"] },
  { type: "timeseries", title: "Load", metrics: ["rpm"], group_by: ["tenant"] },
  { type: "table", title: "Tenants", metrics: ["attempts", "throttle_rate"], group_by: ["tenant"] },
  { type: "headroom", title: "Limits" },
  { type: "slo", title: "Objective", slo: "Availability" },
];

let server: TestServer;
beforeAll(async () => {
  server = await startTestServer({ pages: true });
  const call = { provider: "other", model: "m", ts: Date.now() - 5 * MINUTE };
  await sendRecords(server, [
    ...Array(200).fill({ ...call, tenant: "acme", status: 200 }),
    ...Array(3).fill({ ...call, tenant: TENANT, status: 429 }),
  ]);
  const { key } = (await server.post("/api/v1/keys", { name: "Span exporter", scopes: ["ingest"] })).body;
  await server.post("/api/v1/ingest", { ...call, tenant: "globex", status: 200, hides_retries: true }, { key });
  await server.post("/api/v1/limits", { pool: "other/default/m", rpm: 100 });
  await server.post("/api/v1/budgets", { name: "Everything", monthly_usd: 12_000 });
  await server.post("/api/v1/slos", { name: "Availability", target: 0.9 });
}, 600_000);
afterAll(() => server.close());

const createDashboard = async (name: string) =>
  (await server.post("/api/v1/dashboards", { name, range: "1h", panels: PANELS })).body.id as string;
const getButton = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const getRegion = (page: Page, name: string) => page.getByRole("region", { name, exact: true });

async function checkPage(page: Page, name: string) {
  await saveScreenshot(page, name);
  await expectAccessible(page);
}

test("a chart is added to a new dashboard, where panels are added, dragged and saved", {
  timeout: 60_000,
}, async () => {
  const page = await openPage(server, "/explore?metrics=attempts&group_by=tenant&provider=other");
  await getRegion(page, "Attempts").getByRole("button", { name: "Add to dashboard" }).click();
  await page.getByLabel("Name", { exact: true }).fill("Team");
  await getButton(page, "Add panel").click();
  await page.getByRole("link", { name: "Open dashboard" }).click();
  await getButton(page, "Edit").click();
  await getButton(page, "Add panel").click();
  await page.getByLabel("Type").selectOption("stat");
  await getRegion(page, "Throttle rate").getByText("1.5%").waitFor();
  await checkPage(page, "panel-editor");
  await getButton(page, "Apply").click();
  await page.getByRole("dialog").waitFor({ state: "hidden" });
  const title = page.getByRole("heading", { name: "Throttle rate" });
  await title.hover();
  const { x, y, width } = (await title.boundingBox())!;
  await page.mouse.down();
  await page.mouse.move(x + width / 2 + 300, y + 10, { steps: 5 });
  await page.mouse.up();
  await checkPage(page, "dashboard-editor");
  await getButton(page, "Save").click();
  await getButton(page, "Kiosk").waitFor();
  expect((await server.get("/api/v1/dashboards/Team")).body.panels).toMatchObject([
    { type: "timeseries", metrics: ["attempts"], group_by: ["tenant"], filter: { provider: ["other"] } },
    { type: "stat", layout: { x: 9, y: 0 } },
  ]);
});

test("panels share the filter, and kiosk mode hides the menu until Escape", { timeout: 60_000 }, async () => {
  const page = await openPage(server, `/dashboards/${await createDashboard("Shared")}?tenant=acme`);
  await getRegion(page, "Attempts").getByText("200", { exact: true }).waitFor();
  await getRegion(page, "Objective").getByText("100% left").waitFor();
  await checkPage(page, "dashboard");
  const menu = page.getByRole("navigation", { name: "Main" });
  await getButton(page, "Kiosk").click();
  await menu.waitFor({ state: "hidden" });
  await checkPage(page, "kiosk");
  await page.keyboard.press("Escape");
  await menu.waitFor();
});

test("a display link needs no login, has no links, and goes blank when revoked", {
  timeout: 60_000,
}, async () => {
  const page = await openPage(server, `/dashboards/${await createDashboard("Wall")}`);
  await getButton(page, "Display links").click();
  await page.getByLabel("Where it is used").fill("Lobby");
  await getButton(page, "Create link").click();
  const link = await page.getByText(/\/display#/).innerText();
  const display = await openPage(server, link, {
    session: null,
    ...PHONE,
    colorScheme: "dark",
    expectedErrors: /401.*\/api\/v1\/display/,
  });
  await getRegion(display, "Tenants").getByText(TENANT).waitFor();
  await checkPage(display, "display-phone");
  expect(await display.getByRole("link").count()).toBe(0);

  await display.clock.install();
  await display.reload();
  await waitForPageLoad(display);
  await getButton(page, "Revoke").click();
  await page.getByRole("dialog", { name: "Revoke Lobby?" }).getByRole("button", { name: "Revoke" }).click();
  await page.getByText("Lobby", { exact: true }).waitFor({ state: "detached" });
  await display.clock.fastForward(16_000);
  await display.getByText("has been revoked").waitFor();
  expect(await display.getByRole("region").count()).toBe(0);
});

test("the URL has the time zone, and Back restores the previous one", { timeout: 60_000 }, async () => {
  const page = await openPage(server, "/explore", { timezoneId: "Asia/Tokyo" });
  await page.getByRole("button", { name: /Last hour/ }).click();
  await getButton(page, "Last month").click();
  await page.waitForURL(/range=last_month&tz=Asia(\/|%2F)Tokyo/);
  await getButton(page, "Export CSV").click();
  const download = page.waitForEvent("download");
  await getButton(page, "Totals for the range").click();
  expect((await download).suggestedFilename()).toMatch(/-01\.csv$/);
  await getButton(page, "Time zone: Asia/Tokyo").click();
  await page.getByLabel("Show times in").selectOption("Europe/Paris");
  await page.waitForURL(/Paris/);
  await getButton(await openPage(server, page.url()), "Time zone: Europe/Paris").waitFor();
  await page.goBack();
  await getButton(page, "Time zone: Asia/Tokyo").waitFor();
});

test("charts outlast a hung connection and a network failure, and then recover", { timeout: 60_000 }, async () => {
  const page = await openPage(server, "/settings/account", { expectedErrors: /ERR_FAILED/ });
  await page.clock.install();
  await page.goto("/");
  await waitForPageLoad(page);
  let isHung = true;
  await page.route("**/api/**", (route) => isHung || route.abort());
  const refresh = page.waitForRequest("**/api/v1/pools");
  await page.clock.fastForward(5 * SECOND);
  await refresh;
  await page.clock.fastForward(30 * SECOND);
  await page.getByText(/This page was last updated.*timed out/).waitFor();

  isHung = false;
  await page.clock.fastForward(2 * MINUTE);
  await page.clock.runFor(3000);
  await getRegion(page, "Throttle rate").locator(".opacity-60").getByRole("application").waitFor();
  await getRegion(page, "Right now").getByText("Unknown").waitFor();
  expect(await page.getByText("This could not be loaded").count()).toBe(0);

  await page.unroute("**/api/**");
  await expect
    .poll(
      async () => {
        await page.clock.fastForward(10 * SECOND);
        return page.getByText("This page was last updated").count();
      },
      { timeout: 20_000, interval: 500 },
    )
    .toBe(0);
});

test("a bound names its sender, and marks only the rows that it affects", { timeout: 60_000 }, async () => {
  const page = await openPage(server, "/explore?metrics=attempts,rpm_headroom&group_by=tenant");
  await page.getByText("retries are hidden by Span exporter").waitFor();
  const rows = await page.getByRole("table", { name: "Totals" }).locator("tbody tr").allInnerTexts();
  expect(rows.map((row) => row.includes("≥"))).toEqual([false, false, true]);
  expect(rows[0]).toContain("101% over");
});

test("a rule from Explore fires for the charted group, and a backtest says why it would not", {
  timeout: 60_000,
}, async () => {
  const page = await openPage(server, "/explore?metrics=throttle_rate&group_by=tenant");
  await page.getByRole("link", { name: "Create alert rule" }).click();
  await page.getByText("Would have fired 1 time").waitFor();
  const rule = { group_by: ["tenant"], for: "0s", when: { metric: "throttle_rate", op: ">", value: 0.5 } };
  await page.goto(`/alerts/rules/new?rule=${encodeURIComponent(JSON.stringify(rule))}`);
  await page.getByText("the minimum of 20 attempts in the window excluded").waitFor();
});

test("a tenant-scoped viewer is offered only pages with content", { timeout: 60_000 }, async () => {
  const page = await openPage(server, "/", { session: await server.logIn("viewer", ["initech"]) });
  await page.getByText("Your access is limited to initech").waitFor();
  const links = await page.getByRole("navigation", { name: "Main" }).getByRole("link").allInnerTexts();
  expect(links.filter((link) => ["Overview", "Dashboards", "SLOs", "Sources"].includes(link))).toEqual(["Overview"]);
});

test("a tenant-scoped viewer opens its own dashboard and SLO, without controls that it may not use", {
  timeout: 60_000,
}, async () => {
  const filter = { tenant: ["acme"] };
  await server.post("/api/v1/slos", { name: "Acme availability", target: 0.9, filter });
  await server.post("/api/v1/dashboards", { name: "Acme", range: "1h", filter, panels: PANELS });
  const page = await openPage(server, "/dashboards", { session: await server.logIn("viewer", ["acme"]) });
  await page.getByRole("link", { name: "Acme", exact: true }).click();
  await getRegion(page, "Attempts").getByText("200", { exact: true }).waitFor();
  expect(await page.getByRole("heading", { level: 2 }).allInnerTexts()).toEqual([
    "Attempts",
    "Load",
    "Tenants",
    "Limits",
  ]);
  await page.getByRole("link", { name: "SLOs" }).click();
  await page.getByRole("link", { name: "Acme availability" }).click();
  await page.getByText("0 bad of 20 allowed").waitFor();
  expect(await page.getByText(/^(Edit|Delete|Burn-rate alerts)$/).count()).toBe(0);
});

test("tenants are split at commas, and the audit log and budgets fit a phone", { timeout: 60_000 }, async () => {
  const page = await openPage(server, "/settings/users", PHONE);
  await getButton(page, "Invite").click();
  await page.getByLabel("Email").fill("two@example.com");
  await page.getByLabel(/tenants/i).fill('acme, globex\n"Initech, Inc."');
  await getButton(page, "Create invitation").click();
  await page.getByText(/token=/).waitFor();
  expect(JSON.stringify((await server.get("/api/v1/users")).body)).toContain('["acme","globex","Initech, Inc."]');
  for (const [path, name] of [
    ["audit", "Audit log"],
    ["providers", "Monthly budgets"],
  ]) {
    await page.goto(`/settings/${path}`);
    const table = page.getByRole("table", { name });
    expect(await table.evaluate(({ parentElement }) => parentElement!.scrollWidth - parentElement!.clientWidth)).toBe(
      0,
    );
    await checkPage(page, `phone-${path}`);
  }
});

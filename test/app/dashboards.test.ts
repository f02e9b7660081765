import { readFileSync } from "node:fs";
import { parse } from "csv-parse/sync";
import { afterAll, beforeAll, expect, test } from "vitest";
import { buildPoolLink, buildProviderLink } from "#lib/model/links.ts";
import { createScenario, recordSimulation } from "#lib/simulator/index.ts";
import { floorTo, MINUTE } from "#lib/util/time.ts";
import { type Receiver, startReceiver } from "#test/lib/alerts/receiver.ts";
import { expectAccessible, expectAccessibleOnEachDevice, openPage, waitForPageLoad } from "#test/support/browser.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";
import { sendRecords } from "#test/support/traffic.ts";

const SPECIAL_CHARACTER_LABELS = ["<img src=x onerror=alert(1)>", "=1+1", "a/b%c", "顧客 🙂", ".."];
const NOW = floorTo(Date.now(), MINUTE);
const simulation = createScenario("noisy_tenant", 4, NOW - 24 * MINUTE);
const { pool, tenant: topContributor } = simulation.incidents[0]!;

let server: TestServer;
let receiver: Receiver;
beforeAll(async () => {
  [server, receiver] = await Promise.all([startTestServer({ pages: true }), startReceiver()]);
  const specialLabelRecords = SPECIAL_CHARACTER_LABELS.map((label) => ({
    ts: NOW - 5 * MINUTE,
    provider: "other",
    model: label,
    tenant: label,
    status: 200,
  }));
  await sendRecords(server, [...recordSimulation(simulation)(NOW), ...specialLabelRecords]);
  await server.post("/api/v1/channels", { name: "pager", type: "webhook", url: receiver.url, default_for: ["page"] });
  for (const minutesAgo of [3, 0]) await server.services.alerting.evaluateRules(NOW - minutesAgo * MINUTE);
  await server.services.alerting.deliveryWorker.waitUntilIdle();
  await server.services.ingest.counters.flush();
}, 600_000);
afterAll(async () => {
  receiver.close();
  await server.close();
});

// This test comes first, because the overview describes only throttling of the last few minutes.
test("the overview says which pool is throttling", async () => {
  const page = await openPage(server, "/");
  await page.getByRole("main").getByText("is throttling").first().waitFor();
  expect(await page.getByRole("main").innerText()).toContain(pool);
});

test("an alert link shows the pool, cause and tenant, with a provider request id one click away", async () => {
  const { body } = receiver.received.find(({ body }) => body.commonLabels.alertname === "Users hurt")!;
  const page = await openPage(server, body.alerts[0].generatorURL);
  await page.getByRole("heading", { level: 1, name: pool }).waitFor();
  await page
    .getByText(/^Sustained [RT]PM$/)
    .first()
    .waitFor();
  const getSection = (title: string) => page.getByRole("heading", { name: title }).locator("..");
  await getSection("Who added the load").getByRole("link", { name: topContributor!, exact: true }).waitFor();

  const id = getSection("Provider request ids").getByRole("link").first();
  const text = await id.innerText();
  await id.click();
  await page.getByRole("button", { name: "Copy for support" }).click();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toContain(text);

  await page.goto(body.commonAnnotations.runbook_url);
  expect(await page.locator(":target").innerText()).toMatch(/^Sustained [RT]PM$/);
});

const PAGES = [
  ["/", `Users hurt: pool ${pool}`],
  ["/providers", "Headroom by pool"],
  [buildProviderLink(simulation.pools[0]!.provider), pool],
  [buildPoolLink(pool), "TPM against the limit"],
  ["/tenants", "Causing throttling"],
  [`/tenants/${topContributor}`, "Pools it uses"],
  ["/compare", "First-try success"],
  ["/explore", "Totals for the range"],
  [`/capacity?pool=${pool}`, "Bound by"],
  ["/dashboards", "No dashboards yet"],
  ["/sources", "Last seen"],
  ["/runbook", "Short burst"],
  ["/settings/api", "/api/v1/ingest/kong"],
  ["/settings/keys", "No keys yet"],
  ["/settings/users", "@example.com"],
  ["/settings/storage", "Retention"],
  ["/settings/audit", "Create a channel"],
  ["/settings/account", "Current password"],
];

test("every page loads and is accessible", { timeout: 240_000 }, async () => {
  const page = await openPage(server, "/");
  for (const [index, [path, text]] of PAGES.entries()) {
    if (index > 0) await page.goto(path!);
    await page.getByRole("main").getByText(text!).filter({ visible: true }).first().waitFor();
    expect(await page.getByText("This could not be loaded").count(), path).toBe(0);
    await expectAccessibleOnEachDevice(page, `page-${index}`);
  }
});

test("labels with special characters are escaped in lists, links and CSV, and their pages open", {
  timeout: 120_000,
}, async () => {
  const page = await openPage(server, "/tenants");
  for (const label of SPECIAL_CHARACTER_LABELS) {
    await page.getByRole("navigation", { name: "Main" }).getByRole("link", { name: "Tenants" }).click();
    await page.getByPlaceholder("Search tenants").fill(label);
    await page.getByRole("link", { name: label, exact: true }).first().click();
    await page.getByRole("heading", { level: 1, name: label, exact: true }).waitFor();
    await page
      .getByRole("link", { name: `other/default/${label}`, exact: true })
      .first()
      .click();
    await page.getByRole("heading", { level: 1, name: `other/default/${label}`, exact: true }).waitFor();
    await waitForPageLoad(page);
  }

  await page.goto("/explore?metrics=attempts,latency_p95_ms&group_by=tenant&provider=other");
  await page.getByRole("button", { name: "Export CSV" }).click();
  const download = page.waitForEvent("download");
  await page.getByRole("button", { name: "Totals for the range" }).click();
  const rows = parse(readFileSync(await (await download).path()), { bom: true, from: 2 });
  expect(rows.sort()).toEqual(SPECIAL_CHARACTER_LABELS.map((label) => [label.replace(/^=/, "'="), "1", ""]).sort());
});

test("dragging zooms every chart, a click filters, and Back undoes each", async () => {
  const page = await openPage(server, buildPoolLink(pool));
  const chart = page.getByRole("application", { name: "RPM against the limit" });
  await chart.scrollIntoViewIfNeeded();
  const { x, y, width } = (await chart.boundingBox())!;
  await page.mouse.move(x + width * 0.7, y + 40);
  await page.mouse.down();
  await page.mouse.move(x + width * 0.95, y + 40, { steps: 3 });
  await page.mouse.up();
  await page.waitForURL(/from=.*to=/);
  const zoomed = page.url();

  await page
    .getByRole("link", { name: `Filter by ${topContributor}` })
    .first()
    .click();
  await page.waitForURL(new RegExp(`tenant=${topContributor}`));
  await page.goBack();
  await page.waitForURL(zoomed);
  await page.goBack();
  await page.getByRole("button", { name: /Last hour/ }).waitFor();
  expect(new URL(page.url()).search).toBe("");
});

test("an exploration can be saved, and becomes an alert rule", async () => {
  const page = await openPage(server, "/explore?metrics=throttle_rate&group_by=tenant");
  await page.getByRole("button", { name: "Saved views" }).click();
  await page.getByLabel("Name of this view").fill("Throttled tenants");
  await page.getByRole("button", { name: "Save", exact: true }).click();
  await page.getByRole("link", { name: "Throttled tenants" }).click();
  await page.getByRole("link", { name: "Create alert rule" }).click();
  await page.getByLabel("Name", { exact: true }).fill("From Explore");
  await page.getByRole("button", { name: "Save rule" }).click();
  await page.waitForURL("**/alerts/rules");
  const { body } = await server.get("/api/v1/rules/From%20Explore");
  expect(body).toMatchObject({ group_by: ["tenant"], when: { metric: "throttle_rate", op: ">" } });
});

test("the planner uses manual inputs, and what-if shows that a higher limit ends the throttling", async () => {
  const page = await openPage(server, "/capacity?pool=");
  const inputs = { RPM: 1000, TPM: 2_000_000, "Quota tokens a request": 4000, "Latency (ms)": 3000 };
  for (const [label, value] of Object.entries(inputs))
    await page.getByLabel(label, { exact: true }).fill(String(value));
  const stats = page.getByRole("main").locator("dl");
  await expect.poll(() => stats.innerText()).toMatch(/minute\s+400\s.*Bound by\s+TPM\s.*Workers\s+20\s/s);

  await page.goto("/capacity");
  await page.getByRole("link", { name: pool, exact: true }).click();
  const changes = page.getByRole("form", { name: "Changes" });
  for (const label of ["RPM", "TPM", "Input TPM", "Output TPM"])
    await changes.getByLabel(label, { exact: true }).fill("900000000");
  await changes.getByRole("button", { name: "Replay" }).click();
  await page.getByText("The smallest limits").waitFor();
  const [, recorded, , after] = await page
    .getByRole("row", { name: /^Throttle rate/ })
    .getByRole("cell")
    .allInnerTexts();
  expect([Number.parseFloat(recorded!) > 5, after]).toEqual([true, "0%"]);
  await expectAccessible(page);
  await page.getByRole("button", { name: /Last 24 hours/ }).click();
  await page.getByRole("button", { name: "Last 30 days" }).click();
  await page.getByText("The smallest limits").waitFor({ state: "detached" });
});

test("the Sources page creates a key, imports a file, and lists rejections and missing fields", async () => {
  const page = await openPage(server, "/sources?sender=kong");
  await page.getByRole("button", { name: "Fill in a new key" }).click();
  const [key] = /ll_\S+/.exec(await page.getByText(/Bearer ll_/).innerText())!;
  const validRecord = { provider: "other", model: "m", status: 200 };
  await server.post("/api/v1/ingest", [validRecord, { ...validRecord, ts: "2027-01-02 10:00" }], { key });
  await server.services.ingest.counters.flush();
  const sender = page.getByRole("listitem").filter({ has: page.getByRole("heading", { name: "Kong" }) });
  await sender.getByText("has no time zone").waitFor();
  expect(await sender.innerText()).toMatch(/Accepted\s+1\s+Duplicates\s+0\s+Rejected\s+1.*input_tokens/s);

  const buffer = Buffer.from("When;Tokens\n2023-11-16 18:15:46;374\n2023-11-16 18:15:50;many\n");
  await page.getByLabel("File", { exact: true }).setInputFiles({ name: "old.csv", mimeType: "text/csv", buffer });
  await page.getByLabel("Read When as").selectOption("ts");
  await page.getByLabel("Read Tokens as").selectOption("input_tokens");
  await page.getByLabel("Constants").fill("provider=other\nmodel=m\nstatus=200");
  await page.getByLabel("Move its times").check();
  await page.getByRole("button", { name: "Import", exact: true }).click();
  await page.getByText("1 accepted, 0 duplicates, 1 rejected").waitFor();
  await page.getByText(/row 3: input_tokens/).waitFor();
});

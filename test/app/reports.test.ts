import { readFile } from "node:fs/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { createGrowingApp } from "#lib/simulator/demo/nightly-jobs.ts";
import { recordSimulation } from "#lib/simulator/index.ts";
import { buildRollups } from "#lib/storage/index.ts";
import { DAY, formatIsoTime } from "#lib/util/index.ts";
import { expectAccessibleOnEachDevice, openPage } from "#test/support/browser.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";
import { sendRecords } from "#test/support/traffic.ts";

const GROWING_POOL = "openai/search/gpt-4.1";
const TENANT = "<img src=x onerror=alert(1)> a/b%c";

let server: TestServer;
beforeAll(async () => {
  server = await startTestServer({ pages: true });
  const now = Date.now();
  const calls = Array.from({ length: 200 }, (_, index) => ({
    ...{ provider: "in-house", model: "tuned", input_tokens: 1000, latency_ms: 10 * index },
    ...{ ts: now - index, tenant: index < 100 ? TENANT : "acme", status: index < 4 ? 500 : 200 },
  }));
  await sendRecords(server, [
    ...recordSimulation({ seed: 1, apps: [createGrowingApp(now, ["globex"])] })(now),
    ...calls,
  ]);
  await buildRollups(server.services.store, Infinity);
  await server.post("/api/v1/slos", { name: "Per tenant", target: 0.98, window: "month", group_by: ["tenant"] });
  const terms = { hourly_usd: 1, capacity_tpm: 100_000, starts_on: formatIsoTime(now - 40 * DAY).slice(0, 10) };
  await server.post("/api/v1/commitments", { name: "Search", pool: GROWING_POOL, ...terms });
}, 600_000);
afterAll(() => server.close());

test("the SLO, forecast and statement pages are accessible", { timeout: 120_000 }, async () => {
  const page = await openPage(server, "/slos");
  for (const [index, [path, text]] of [
    ["/slos", "100% over"],
    ["/slos/Per%20tenant", "Worst pools"],
    ["/slos/new", "Worst pools"],
    ["/capacity", "No known limit"],
    [`/capacity?pool=${GROWING_POOL}`, "Please raise our quota for gpt-4.1"],
    ["/statements", "200 unpriced attempts"],
  ].entries()) {
    if (index > 0) await page.goto(path!);
    await page.getByRole("main").getByText(text!).first().waitFor();
    await expectAccessibleOnEachDevice(page, `reports-${index}`);
  }
});

test("an SLO is previewed, saved, narrowed to a group, edited and deleted", { timeout: 60_000 }, async () => {
  const page = await openPage(server, "/slos/new");
  await page.getByLabel("Name").fill("Fast");
  await page.getByLabel("A request is good if").selectOption("e2e_ms");
  await page.getByLabel("Threshold (ms)").fill("1500");
  await page.getByLabel("Target (%)").fill("50");
  await page.getByLabel("A separate budget for each").selectOption("tenant");
  await page.getByRole("region", { name: "Preview" }).getByText("Missed by 1 of 3 groups").waitFor();
  await page.getByRole("button", { name: "Save SLO" }).click();
  await page.getByRole("link", { name: "Fast: fast burn" }).click();
  await page.getByText(/^Would (not )?have fired/).waitFor();
  await page.goBack();
  await page.getByRole("table", { name: "Groups" }).getByRole("link", { name: "acme" }).click();
  await page.getByText("49 bad of 50 allowed").waitFor();

  await page.getByRole("link", { name: "Edit", exact: true }).click();
  await page.getByLabel("Target (%)").fill("99.95");
  await page.getByRole("button", { name: "Save SLO" }).click();
  await page.getByRole("heading", { level: 1, name: "Fast" }).waitFor();
  expect((await server.get("/api/v1/slos/Fast")).body).toMatchObject({
    target: 0.9995,
    indicator: { threshold_ms: 1500 },
  });
  await page.getByRole("button", { name: "Delete" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await page.waitForURL("**/slos");
  expect((await server.get("/api/v1/slos/Fast")).status).toBe(404);
});

test("a commitment prices a pool's usage, and the statement is exported", { timeout: 60_000 }, async () => {
  const page = await openPage(server, "/statements?by=pool");
  await page.getByRole("button", { name: "Add commitment" }).click();
  const fields = { name: "Tuned", pool: "in-house/default/tuned", hourly_usd: "2", capacity_tpm: "5000" };
  for (const [name, value] of Object.entries(fields))
    await page.getByRole("dialog").locator(`[name="${name}"]`).fill(value);
  await page.getByRole("button", { name: "Save" }).click();
  await page.getByText("No token price to compare").waitFor();
  expect(await page.getByText("unpriced attempts").count()).toBe(0);

  const downloadEvent = page.waitForEvent("download");
  await page.getByRole("button", { name: "Export CSV" }).click();
  const download = await downloadEvent;
  expect(download.suggestedFilename()).toBe(`loadline-statement-${formatIsoTime(Date.now()).slice(0, 7)}-by-pool.csv`);
  expect(await readFile(await download.path(), "utf8")).toContain(",UTC,false,in-house/default/tuned,");
});

import type { Page } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { repriceRecords } from "#ingest/writer/reprice.ts";
import { buildPoolLink } from "#lib/model/links.ts";
import { getPoolName } from "#lib/providers/index.ts";
import {
  createApp,
  createPool,
  getMinuteStart,
  START,
  simulateAndIngest,
} from "#test/lib/analysis/advisories/support.ts";
import { expectAccessible, openPage, PHONE, saveScreenshot } from "#test/support/browser.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";
import { sendRecords } from "#test/support/traffic.ts";

const SPECIAL_CHARACTER_LABEL = "<img src=x onerror=alert(1)> a/b%c&d 顧客";
const GEMINI = "gemini/default/gemini-2.5-pro";

let server: TestServer;
beforeAll(async () => {
  server = await startTestServer({ pages: true });
  const successFields = { status: 200, input_tokens: 1000, output_tokens: 100 };
  await sendRecords(server, [
    { ...successFields, provider: "gemini", model: "gemini-2.5-pro", tenant: SPECIAL_CHARACTER_LABEL, cost_usd: 120 },
    { ...successFields, provider: "anthropic", model: "claude-opus-4-5" },
    { ...successFields, provider: "anthropic", model: "claude-opus-4-6" },
    { ...successFields, provider: "anthropic", model: "claude-opus-4-6", account: "research" },
    { ...successFields, provider: "in-house", model: "tuned-7b" },
  ]);
}, 600_000);
afterAll(() => server.close());

const getSavedSettings = async (kind: string) => (await server.get(`/api/v1/${kind}`)).body[kind];
const getTable = (page: Page, name: string) => page.getByRole("table", { name });

async function submitDialog(page: Page, fields: Record<string, string>, expectClose = true) {
  const dialog = page.getByRole("dialog");
  for (const [name, value] of Object.entries(fields)) await dialog.locator(`[name="${name}"]`).fill(value);
  await dialog.getByRole("button", { name: "Save" }).click();
  if (expectClose) await dialog.waitFor({ state: "detached" });
}

test("limits are set from a link, validated, and edited", async () => {
  const page = await openPage(server, `/settings/providers?limits=${GEMINI}`, { expectedErrors: /status of 400/ });
  await submitDialog(page, {}, false);
  await page.getByRole("alert").getByText("Give at least one of").waitFor();
  await expectAccessible(page);
  await saveScreenshot(page, "settings-limits-form");
  await submitDialog(page, { rpm: "150", tpm: "2000000" });
  await getTable(page, "Limits").getByText("2,000,000").waitFor();
  await getTable(page, "Limits").getByRole("button", { name: "Edit" }).click();
  await submitDialog(page, { rpm: "", rpd: "1000" });
  expect(await getSavedSettings("limits")).toMatchObject([{ pool: GEMINI, rpm: null, tpm: 2_000_000, rpd: 1000 }]);
});

test("merges, budgets, prices and aliases are added and removed", async () => {
  const page = await openPage(server, "/settings/providers");
  await page.getByText("shares a quota with").first().waitFor();
  await page.getByText("tuned-7b at in-house").waitFor();
  await saveScreenshot(page, "settings-empty");
  await page.getByRole("button", { name: "Split", exact: true }).first().click();
  await page.getByRole("dialog").getByRole("button", { name: "Split" }).click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await page.getByRole("list", { name: "Pools that share a quota" }).waitFor({ state: "detached" });
  expect(await getSavedSettings("splits")).toHaveLength(1);

  await page.getByRole("button", { name: "Add counting rule" }).click();
  await page.getByRole("dialog").getByLabel("Cache reads").selectOption("false");
  await expectAccessible(page);
  await saveScreenshot(page, "settings-counting-form");
  await submitDialog(page, { provider: "bedrock", output_weight: "12" });
  await getTable(page, "Counting rules").getByText("Output × 12 · Cache reads: charged").waitFor();

  await page.getByRole("button", { name: "Add merge" }).click();
  await submitDialog(page, { pool: "anthropic/default/claude-opus-4-6", into: "anthropic/default/claude-opus-4-5" });
  expect(await getSavedSettings("merges")).toMatchObject([
    { pool: "anthropic/default/claude-opus-4-6", into: "anthropic/default/claude-opus-4-5" },
  ]);

  await page.getByRole("button", { name: "Add budget" }).click();
  await page.getByLabel("Covers").selectOption("tenant");
  await submitDialog(page, { name: SPECIAL_CHARACTER_LABEL, monthly_usd: "100", value: SPECIAL_CHARACTER_LABEL });
  await getTable(page, "Monthly budgets").locator("tbody").getByText("Spent").waitFor();
  await getTable(page, "Monthly budgets").getByRole("button", { name: "Edit" }).click();
  await submitDialog(page, { monthly_usd: "100000" });
  await page.getByText("by month's end").waitFor();
  expect(await getSavedSettings("budgets")).toMatchObject([
    { monthly_usd: 100_000, filter: { tenant: [SPECIAL_CHARACTER_LABEL] } },
  ]);

  await page.getByRole("button", { name: "Add price" }).click();
  await submitDialog(page, { provider: "in-house", model: "tuned-7b", input_mtok: "0.075", output_mtok: "0" });
  await page.getByRole("button", { name: "Add alias" }).click();
  await submitDialog(page, { alias: "Azure-EU", provider: "azure" });
  await getTable(page, "Provider aliases").getByText("azure-eu").waitFor();
  await page.getByText("tuned-7b at in-house").waitFor();
  await repriceRecords(server.services, Date.now());
  await page.getByText("with no price").waitFor({ state: "detached" });
  await expectAccessible(page);
  await saveScreenshot(page, "settings");

  for (const title of ["Monthly budgets", "Price overrides"]) {
    await getTable(page, title).getByRole("button", { name: "Remove" }).click();
    await page.getByRole("dialog").getByRole("button", { name: "Remove" }).click();
    await getTable(page, title).waitFor({ state: "detached" });
    await page.getByRole("dialog").waitFor({ state: "detached" });
  }
  expect([await getSavedSettings("budgets"), await getSavedSettings("prices")]).toEqual([[], []]);
});

test("settings are read-only for a viewer, also on mobile, and hidden from a tenant-scoped viewer", async () => {
  await server.post("/api/v1/limits", { pool: GEMINI, rpd: 1000 });
  const viewer = { session: await server.logIn("viewer"), ...PHONE, colorScheme: "dark" } as const;
  const page = await openPage(server, "/settings/providers?limits=", viewer);
  await getTable(page, "Limits").getByText(GEMINI).waitFor();
  expect(await page.getByRole("button", { name: /^(Add|Edit|Remove|Save)/ }).count()).toBe(0);
  await expectAccessible(page);
  await saveScreenshot(page, "settings-phone");

  const tenantScopedPage = await openPage(server, "/settings/providers", {
    session: await server.logIn("viewer", ["acme"]),
  });
  await tenantScopedPage.getByText("This page covers every tenant").waitFor();
});

test("a pool page shows the advisories derived from its configured limits", async () => {
  const ceilings = [{ kind: "reported", tpm: 150_000, from: getMinuteStart(5), to: getMinuteStart(30) }] as const;
  const pool = createPool("azure", { rpm: 60, tpm: 200_000 }, { ceilings: [...ceilings] });
  await server.post("/api/v1/limits", { pool: getPoolName(pool), ...pool.limits, rpd: 5000 });
  await simulateAndIngest(server, createApp(pool, { max_tokens: 4096 }));
  const page = await openPage(server, buildPoolLink(getPoolName(pool), { from: START, to: getMinuteStart(20) }));
  await page.getByText("The reported TPM limit is below the configured one").waitFor();
  await page.getByText("Daily requests will last.").waitFor();
  expect(await getTable(page, "Peaks").locator("tbody td:first-child").allInnerTexts()).toEqual(["RPM", "TPM"]);
  await saveScreenshot(page, "pool-advisories");
});

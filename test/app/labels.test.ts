import { afterAll, beforeAll, expect, test } from "vitest";
import { MINUTE } from "#lib/util/time.ts";
import { expectAccessible, openPage, PHONE, saveScreenshot, waitForPageLoad } from "#test/support/browser.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";
import { sendRecords } from "#test/support/traffic.ts";

let server: TestServer;
beforeAll(async () => {
  server = await startTestServer({ pages: true });
  const ts = Date.now() - 5 * MINUTE;
  const call = { ts, provider: "openai", model: "gpt-4o", status: 200, input_tokens: 100, version: "3" };
  await sendRecords(server, [
    { ...call, tenant: "acme", labels: { environment: "prod" } },
    { ...call, tenant: "globex", labels: { environment: "<b>staging</b>" } },
    { ts, type: "queue", tenant: "queue-only", queue: "jobs", depth: 3, oldest_age_ms: 900 },
  ]);
  await server.services.ingest.counters.flush();
}, 600_000);
afterAll(() => server.close());

test("Sources lists labels and ignored fields, and a label links to its groups", async () => {
  const page = await openPage(server, "/sources");
  await page.getByText(/top-level fields were ignored: version/).waitFor();
  await saveScreenshot(page, "labels-sources");
  await page.getByRole("link", { name: "labels.environment" }).click();
  await page.getByRole("table", { name: "Totals" }).getByRole("link", { name: "<b>staging</b>" }).click();
  await page.getByRole("button", { name: "Remove filter: labels.environment is <b>staging</b>" }).click();
  await page.getByRole("table", { name: "Totals" }).getByRole("link", { name: "prod" }).waitFor();
});

test("Tenants edits and uploads attributes, filters by one, and finds a tenant that has only queue samples", async () => {
  const page = await openPage(server, "/tenants");
  await page.getByRole("button", { name: "Upload CSV" }).click();
  const file = {
    name: "tenants.csv",
    mimeType: "text/csv",
    buffer: Buffer.from("tenant,tier\nacme,free\nglobex,free"),
  };
  await page.getByLabel("File").setInputFiles(file);
  await page.getByRole("button", { name: "Upload", exact: true }).click();
  await page.getByRole("button", { name: "Edit: acme" }).click();
  await page.getByRole("textbox", { name: "Attributes" }).fill("tier=gold");
  await page.getByRole("button", { name: "Save" }).click();
  await page.getByRole("table", { name: "Tenant attributes" }).getByText("tier=gold").waitFor();
  await expectAccessible(page);

  const tenants = page.getByRole("table", { name: "By tenant" });
  await page.getByRole("button", { name: "Filter", exact: true }).click();
  await page.getByRole("button", { name: "tenant.tier" }).click();
  await page.getByRole("button", { name: "gold", exact: true }).waitFor();
  await saveScreenshot(page, "labels-tenants");
  await page.getByRole("button", { name: "gold", exact: true }).click();
  await tenants.getByRole("link", { name: "globex", exact: true }).waitFor({ state: "detached" });
  expect(page.url()).toContain("tenant.tier=gold");

  await page.goBack();
  await page.getByRole("searchbox", { name: "Search tenants" }).fill("queue-");
  await tenants.getByRole("link", { name: "acme", exact: true }).waitFor({ state: "detached" });
  await tenants.getByRole("link", { name: "queue-only", exact: true }).waitFor();
});

test("a tenant's page shows its attributes and groups by a label, on a phone", async () => {
  const page = await openPage(server, "/tenants/acme?by=labels.environment", PHONE);
  await page.getByRole("table", { name: "By labels.environment" }).getByText("prod").waitFor();
  await page.getByText("tier=gold").waitFor();
  await waitForPageLoad(page);
  await expectAccessible(page);
  await saveScreenshot(page, "labels-tenant-phone");
});

test("a key's default labels are edited on the keys page, and apply to its next record", async () => {
  const created = await server.post("/api/v1/keys", { name: "gateway", scopes: ["ingest"], labels: { team: "old" } });
  const page = await openPage(server, "/settings/keys");
  await page.getByRole("button", { name: "Labels: gateway" }).click();
  await page.getByRole("textbox", { name: "Default labels" }).fill("team=search");
  await page.getByRole("button", { name: "Save" }).click();
  await page.getByRole("table", { name: "API keys" }).getByText("team=search").waitFor();
  await saveScreenshot(page, "labels-keys");
  await server.post("/api/v1/ingest", { provider: "openai", model: "m", status: 200 }, { key: created.body.key });
  expect((await server.post("/api/v1/records", { filter: { "labels.team": "search" } })).body.records).toHaveLength(1);
});

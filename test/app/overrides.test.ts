import { afterAll, beforeAll, expect, test } from "vitest";
import { buildPoolLink, buildTenantLink } from "#lib/model/links.ts";
import { SECOND } from "#lib/util/time.ts";
import { expectAccessible, openPage, PHONE, saveScreenshot } from "#test/support/browser.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";
import { sendRecords } from "#test/support/traffic.ts";

const POOL = "openai/default/gpt-4o";

let server: TestServer;
beforeAll(async () => {
  server = await startTestServer({ pages: true });
  await server.post("/api/v1/limits", { pool: POOL, rpm: 600 });
  const call = {
    provider: "openai",
    model: "gpt-4o",
    tenant: "globex",
    status: 200,
    input_tokens: 900,
    output_tokens: 100,
  };
  const now = Date.now();
  await sendRecords(
    server,
    Array.from({ length: 200 }, (_, index) => ({ ...call, ts: now - index * SECOND, governed: index % 4 > 0 })),
  );
}, 600_000);
afterAll(() => server.close());

test("an editor previews a cap on a tenant's page, creates it and ends it", async () => {
  const page = await openPage(server, buildTenantLink("globex"), { session: await server.logIn("editor") });
  await page.getByRole("button", { name: "Cap or pause" }).click();
  const dialog = page.getByRole("dialog");
  await dialog.getByText("75% of this traffic is governed").waitFor();
  await dialog.getByLabel("Action").selectOption("rpm");
  await dialog.getByLabel("Requests a minute").fill("10");
  await dialog.getByLabel("Reason").fill("<b>backfill</b>");
  await dialog.getByRole("button", { name: /^Preview/ }).click();
  await dialog.getByText("150 governed requests of 200 matching requests").waitFor();
  await expectAccessible(page);
  await saveScreenshot(page, "override-dialog");
  expect((await server.get("/api/v1/overrides")).body.overrides).toEqual([]);

  await dialog.getByRole("button", { name: "Cap", exact: true }).click();
  const table = page.getByRole("table", { name: "Overrides" });
  await table.getByText("<b>backfill</b>").waitFor();
  expect((await server.get("/api/v1/overrides")).body.overrides).toMatchObject([
    { filter: { tenant: ["globex"] }, rpm: 10 },
  ]);
  await saveScreenshot(page, "override-tenant");
  await table.getByRole("button", { name: "End" }).click();
  await dialog.getByRole("button", { name: "End" }).click();
  await table.waitFor({ state: "detached" });
});

test("a pool's page shows a viewer its governors and overrides, and no way to change them", async () => {
  await server.post("/api/v1/overrides", { filter: { workload: ["backfill"] }, paused: true, for: "1h" });
  const lease = { name: "worker-1:42", pools: [{ pool: POOL, backlog: 335, flows: [{ demand: { rpm: 1200 } }] }] };
  const renewal = setInterval(() => void server.put("/api/v1/leases/a", lease).catch(() => {}), SECOND);
  using _ = { [Symbol.dispose]: () => clearInterval(renewal) };
  const page = await openPage(server, buildPoolLink(POOL), {
    ...PHONE,
    colorScheme: "dark",
    session: await server.logIn("viewer"),
  });
  await page.getByRole("row", { name: /worker-1:42.*200%.*335/ }).waitFor();
  await page.getByRole("table", { name: "Overrides" }).getByText("workload backfill").waitFor();
  expect(await page.getByRole("button", { name: /^(Cap or pause|End)$/ }).count()).toBe(0);
  await expectAccessible(page);
  await saveScreenshot(page, "override-pool-phone");
});

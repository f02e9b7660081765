import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { buildPoolLink } from "#lib/model/links.ts";
import { syncStore } from "#lib/query/index.ts";
import { floorTo, HOUR, MINUTE, SECOND } from "#lib/util/time.ts";
import { expectAccessible, expectAccessibleOnEachDevice, openPage, saveScreenshot } from "#test/support/browser.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";
import { sendRecords } from "#test/support/traffic.ts";

const POOL = "openai/default/gpt-4o";
let server: TestServer;
beforeAll(async () => {
  server = await startTestServer({ pages: true });
  const now = floorTo(Date.now(), SECOND);
  const records = Array.from({ length: 1200 }, (_, index) => {
    const call = { ts: now - index * 2 * SECOND, provider: "openai", model: "gpt-4o", tenant: "acme", status: 200 };
    const age = now - call.ts;
    const failure =
      index % 5
        ? { status: 500, error: `The server had an error <b>${index}</b>` }
        : { status: null, error: "Request timed out." };
    return [
      { ...call, ...(age < 8 * MINUTE && failure) },
      ...(age > 4 * MINUTE ? [{ ...call, model: "stopped" }] : []),
      ...(age > 30 * MINUTE ? [{ ...call, tenant: "dormant" }] : []),
    ];
  });
  await sendRecords(server, records.flat());
  await server.db.sql`update built_in_rules set version = 'earlier' where name = 'Retry storm'`;
  const { body: rule } = await server.get("/api/v1/rules/Retry storm");
  await server.put(`/api/v1/rules/${rule.id}`, { ...rule, for: "9m" });
}, 600_000);
afterAll(() => server.close());

test("the overview names an outage and stopped traffic, and a tenant's page its own newest record", async () => {
  const page = await openPage(server, "/");
  const problems = page.getByRole("region", { name: "Right now" });
  await problems.getByText(/is failing .* provider errors/).waitFor();
  await problems.getByText(/had steady traffic, but has reported no call/).waitFor();
  await saveScreenshot(page, "impact-overview");
  await page.goto(`${server.url}/tenants/dormant`);
  await page.getByText(/Newest record 3\d/).waitFor();
});

test("a pool's page lists an outage's failures by status and error", async () => {
  const page = await openPage(server, buildPoolLink(POOL));
  const failures = page.getByRole("heading", { name: "Failed attempts, by status and error" }).locator("..");
  await failures.getByText("Request timed out.").waitFor();
  expect(await failures.innerText()).toMatch(/500\s+The server had an error <b>\d+<\/b>\s+192/);
  await expectAccessibleOnEachDevice(page, "impact-pool");
});

test("substitute pools, a maximum wait and a rule's new version can be saved", async () => {
  const page = await openPage(server, "/settings/providers?substitutes=chat");
  await page.getByRole("checkbox", { name: POOL }).check();
  await expectAccessible(page);
  await saveScreenshot(page, "impact-substitutes");
  await page.getByRole("button", { name: "Save" }).click();
  await page.getByRole("table", { name: "Substitute pools" }).getByText(POOL).waitFor();

  await page.goto(`${server.url}/settings/providers?waits=reports`);
  await page.getByLabel("Maximum wait, in seconds").fill("300");
  await page.getByRole("button", { name: "Save" }).click();
  await page.getByRole("table", { name: "Maximum waits" }).getByText("reports").waitFor();
  expect((await server.get("/api/v1/waits/reports")).body.max_wait_ms).toBe(5 * MINUTE);

  await page.goto(`${server.url}/alerts/rules`);
  await page.getByRole("button", { name: "Replace" }).waitFor();
  await saveScreenshot(page, "impact-rule-update");
  await page.getByRole("button", { name: "Replace" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Replace" }).click();
  await expect.poll(async () => (await server.get("/api/v1/rules/Retry storm")).body.for).toBe("0s");
});

test("notices explain a skewed clock, a silent pool and a backtest past raw retention", async () => {
  const { store, ingest } = server.services;
  const [now, key] = [Date.now(), await server.createKey(["ingest"])];
  for (const receivedAt of [now - 40 * SECOND, now - 20 * SECOND, now]) {
    vi.setSystemTime(receivedAt);
    const call = { ts: receivedAt - 2 * HOUR, provider: "openai", model: "skewed", status: 200 };
    await server.post("/api/v1/ingest", call, { key });
  }
  vi.useRealTimers();
  await server.db.sql`insert into horizons values (${floorTo(now - 3 * HOUR, HOUR) / MINUTE})`;
  await Promise.all([syncStore(store, now), ingest.counters.flush()]);
  const { body: rule } = await server.get("/api/v1/rules/Tenant hurt");

  const page = await openPage(server, "/sources");
  await page.getByText(/Its timestamps are 2 h.* behind/).waitFor();
  await page.goto(server.url + buildPoolLink("openai/default/stopped"));
  await page.getByText("This pool's steady traffic has stopped").waitFor();
  await page.goto(`${server.url}/alerts/rules/${rule.id}`);
  await page.getByText(/kept only as long as raw records/).waitFor();
});

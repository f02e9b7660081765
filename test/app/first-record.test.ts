import { exec } from "node:child_process";
import { promisify } from "node:util";
import type { Page } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { expectAccessible, openPage, saveScreenshot } from "#test/support/browser.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";

let server: TestServer;
beforeAll(async () => {
  server = await startTestServer({ pages: true });
}, 600_000);
afterAll(() => server.close());

test("tabs of the empty overview share one key, and show why a record was rejected", async () => {
  const pages = await Promise.all([openPage(server, "/"), openPage(server, "/")]);
  const readKey = async (page: Page) => /ll_[\w-]+/.exec(await page.locator("pre").innerText())![0];
  const key = await readKey(pages[0]);
  expect(await readKey(pages[1])).toBe(key);
  expect((await server.get("/api/v1/keys")).body.keys).toHaveLength(1);
  await pages[0].getByText("npm run -s loadline -- demo").waitFor();

  await server.post("/api/v1/ingest", { provider: "openai", status: 200 }, { key: key.slice(0, -1) });
  await server.services.ingest.counters.flush();
  await pages[0].getByText("The API key is unknown").waitFor();
  await server.post("/api/v1/ingest", { provider: "openai", status: 200 }, { key });
  await server.services.ingest.counters.flush();
  await pages[0].getByText("model is required").waitFor();
  await expectAccessible(pages[0]);
  await saveScreenshot(pages[0], "first-record-rejected");
});

test("Sources keeps a new key across tabs, and shows that a revoked key is still in use", async () => {
  const page = await openPage(server, "/sources");
  await page.getByRole("button", { name: "Fill in a new key" }).click();
  const installCommands = page.locator("pre").filter({ hasText: /Bearer ll_.*npm install/s });
  const key = /ll_[\w-]+/.exec(await installCommands.innerText())![0];
  await page.getByRole("tab", { name: "Proxy" }).click();
  await page.getByText(new RegExp(`${key}.*npm run -s loadline -- proxy`, "s")).waitFor();
  await page.getByRole("tab", { name: "Node.js" }).click();
  expect(await installCommands.innerText()).toContain(key);

  await server.delete(`/api/v1/keys/${(await server.get("/api/v1/keys")).body.keys[0].id}`);
  expect((await server.post("/v1/traces", {}, { key })).status).toBe(401);
  await server.services.ingest.counters.flush();
  await page.getByText("Revoked, still in use").waitFor();
  await expectAccessible(page);
  await saveScreenshot(page, "sources-revoked-key");
  await page.goto("/settings/audit");
  await page.getByText(/revoked_at: none →/).waitFor();
  await saveScreenshot(page, "audit");
});

test("with no data, the overview shows a command that puts a record on its charts", async () => {
  const page = await openPage(server, "/");
  await page.getByRole("button", { name: "Copy" }).click();
  await expectAccessible(page);
  await saveScreenshot(page, "first-record");

  const command = await page.evaluate(() => navigator.clipboard.readText());
  const { stdout } = await promisify(exec)(command);
  expect(JSON.parse(stdout)).toMatchObject({ accepted: 1, rejected: 0 });

  await page.getByRole("table", { name: "Pools" }).getByText("openai/example/gpt-4o-mini").waitFor();
  await page.getByRole("tab", { name: "Traffic" }).click();
  await page.getByRole("application", { name: "RPM" }).locator("svg").waitFor();
  await saveScreenshot(page, "first-record-sent");
});

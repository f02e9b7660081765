import type { Page } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { buildRequestLink } from "#lib/model/links.ts";
import { createPoissonArrivals, RETRY_POLICIES, recordSimulation } from "#lib/simulator/index.ts";
import { MINUTE } from "#lib/util/time.ts";
import { expectAccessible, openPage, PHONE, saveScreenshot } from "#test/support/browser.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";
import { sendRecords } from "#test/support/traffic.ts";

const SPECIAL_CHARACTER_LABEL = "<img src=x onerror=alert(1)> a/b%c 顧客 🙂";
const startTime = Date.now() - 2 * MINUTE;
const acme = {
  provider: "openai",
  model: "gpt-4o",
  tenant: "acme",
  workload: "chat",
  route: "/chat",
  task_id: "task-1",
};
const createThrottledFields = (id: string) => ({
  status: 429,
  latency_ms: 200,
  max_tokens: 4096,
  error: { message: "Rate limit reached for gpt-4o on tokens per min (TPM): Limit 30000, Used 29517, Requested 4096." },
  headers: {
    "x-request-id": id,
    "retry-after": "2",
    "x-ratelimit-limit-tokens": "30000",
    "x-ratelimit-remaining-tokens": "483",
  },
});
const fallback = { provider: "anthropic", model: "claude-sonnet-4-5", provider_request_id: "req_claude", status: 200 };
const successFields = { latency_ms: 3000, ttft_ms: 700, input_tokens: 2400, output_tokens: 310 };

let server: TestServer;
beforeAll(async () => {
  server = await startTestServer({ pages: true });
  const pool = { provider: "azure", model: "gpt-4.1", account: "eastus", limits: { tpm: 24_000 } };
  const traffic = {
    from: startTime - 5 * MINUTE,
    to: startTime - MINUTE,
    per_minute: 16,
    tenants: ["globex", "initech"],
  };
  const sizes = { input_tokens: 1200, output_tokens: 200, max_tokens: 500, labels: { workload: "search" } };
  const apps = [{ pool, retry: RETRY_POLICIES.none, arrivals: createPoissonArrivals({ ...traffic, ...sizes }, 1) }];
  const request = { ...acme, request_id: "request-1" };
  await sendRecords(server, [
    ...recordSimulation({ seed: 1, apps })(),
    {
      ...request,
      ts: startTime,
      attempt: 1,
      queue_delay_ms: 1500,
      limiter_wait_ms: 500,
      ...createThrottledFields("req_first"),
    },
    { ...request, ts: startTime + 1000, attempt: 2, retry_delay_ms: 800, ...createThrottledFields("req_second") },
    { ...request, ts: startTime + 3500, attempt: 3, retry_delay_ms: 2300, ...fallback, ...successFields },
    { ...acme, request_id: "request-2", ts: startTime + 7000, status: 200, ...successFields },
    {
      ...request,
      tenant: SPECIAL_CHARACTER_LABEL,
      task_id: SPECIAL_CHARACTER_LABEL,
      ts: startTime + 9000,
      status: 500,
      error: SPECIAL_CHARACTER_LABEL,
      final: true,
    },
  ]);
}, 600_000);
afterAll(() => server.close());

const getAttemptRows = (page: Page) => page.getByRole("table", { name: "Attempts" }).locator("tbody tr");
const getListTexts = (page: Page, list: string) =>
  page.getByRole("list", { name: list }).locator("> li").allInnerTexts();
const normalizeWhitespace = (lines: string[]) => lines.map((line) => line.replace(/\s+/g, " ").trim());
const pollValue = <Value>(getValue: () => Promise<Value>) => expect.poll(getValue, { timeout: 30_000 });

test("a provider request id opens its whole request, and the support text can be copied", async () => {
  const page = await openPage(server, `${buildRequestLink("req_second")}&tenant=nobody&range=1m`);
  await page.getByText("3 attempts in 8 s").waitFor();
  expect(normalizeWhitespace(await getListTexts(page, "Attempt timeline"))).toEqual([
    "1 429 tpm gpt-4o 200 ms",
    "2 429 tpm early gpt-4o 200 ms",
    "3 200 OK fallback claude-sonnet-4-5 3 s",
  ]);
  expect(normalizeWhitespace(await getListTexts(page, "Time spent"))).toEqual([
    "Queue 1 s",
    "Limiter wait 500 ms",
    "Throttled 400 ms",
    "Back-off 3.1 s",
    "To first byte 700 ms",
    "Response 2.3 s",
  ]);
  await page.getByText("Sent 1.2 s before the previous attempt's retry-after elapsed.").waitFor();

  await page.getByRole("button", { name: "Copy for openai support" }).click();
  const copied = await page.evaluate(() => navigator.clipboard.readText());
  for (const expectedText of [
    "req_first",
    "req_second",
    new Date(startTime + 1000).toISOString(),
    "HTTP status: 429",
    "483 remaining",
  ])
    expect(copied).toContain(expectedText);
  expect(copied).not.toMatch(/acme|claude|\/chat/);
  await expectAccessible(page);
  await saveScreenshot(page, "request");
});

test("search finds a task and a request id shared by two tenants, and reports an unknown id", async () => {
  const page = await openPage(server, "/requests");
  const searchForId = async (id: string, heading: string) => {
    await page.getByRole("searchbox").fill(id);
    await page.keyboard.press("Enter");
    await page.getByText(heading).and(page.locator("h2, p")).waitFor();
  };
  await searchForId(' "task-1", ', "4 attempts");
  expect(await getListTexts(page, "Requests")).toHaveLength(2);
  await searchForId(SPECIAL_CHARACTER_LABEL, "1 attempt");
  await page.getByRole("link", { name: SPECIAL_CHARACTER_LABEL }).first().waitFor();
  await searchForId("request-1", "2 requests");
  await searchForId("req_absent", "Nothing has the id req_absent");
  await page.goBack();
  await page.getByText("2 requests").waitFor();
  expect(await page.getByRole("searchbox").inputValue()).toBe("request-1");
});

test("the list filters, paginates, and opens a request at its own URL", async () => {
  const page = await openPage(server, "/requests");
  expect(await getAttemptRows(page).count()).toBe(50);
  await expectAccessible(page);
  await saveScreenshot(page, "requests");
  await page.getByRole("button", { name: "Show older" }).click();
  const { body } = await server.get("/api/v1/records?limit=1000");
  await pollValue(() => getAttemptRows(page).count()).toBe(body.records.length);

  await page.getByRole("button", { name: "Throttled" }).click();
  await page.getByRole("link", { name: "chat", exact: true }).first().click();
  await pollValue(() => getAttemptRows(page).count()).toBe(2);
  await getAttemptRows(page).last().getByRole("button").click();
  await page.getByRole("dialog").getByText("3 attempts in 8 s").waitFor();
  await page.reload();
  await page.getByRole("dialog").getByRole("link", { name: "req_first" }).waitFor();
  await expectAccessible(page);
  await saveScreenshot(page, "request-panel");
});

test("the tail shows new attempts, and not while it is paused", async () => {
  const page = await openPage(server, "/requests?tenant=newcomer");
  await page.getByText("No attempts for these filters").waitFor();
  const sendNewRecord = () =>
    sendRecords(server, [{ provider: "groq", model: "llama", status: 200, tenant: "newcomer" }]);
  await sendNewRecord();
  await pollValue(() => getAttemptRows(page).count()).toBe(1);

  await page.clock.install();
  await page.getByRole("button", { name: "Pause" }).click();
  await page.getByText("Updated").waitFor();
  await sendNewRecord();
  await page.clock.fastForward(2 * MINUTE);
  await page.getByText("2 min ago").waitFor();
  expect(await getAttemptRows(page).count()).toBe(1);
  await page.getByRole("button", { name: "Go live" }).click();
  await pollValue(() => getAttemptRows(page).count()).toBe(2);
});

test("a tenant-scoped viewer sees only their tenant, with pool usage redacted", async () => {
  const session = await server.logIn("viewer", ["acme"]);
  const page = await openPage(server, "/requests", { session });
  expect(await getAttemptRows(page).count()).toBe(4);
  await page.goto(buildRequestLink("request-1"));
  await page.getByText("1 request", { exact: true }).waitFor();
  const { body } = await server.get("/api/v1/records?q=request-1", { session });
  expect(JSON.stringify(body)).toContain("Used …, Requested 4096");
  expect(JSON.stringify(body)).not.toMatch(/Used 29517|:483\b|onerror/);
});

test("the requests page is accessible on mobile", async () => {
  const page = await openPage(server, "/requests", { ...PHONE, colorScheme: "dark" });
  await saveScreenshot(page, "requests-phone");
  await page.goto(buildRequestLink("task-1"));
  await page.getByText("3 attempts in 8 s").waitFor();
  await expectAccessible(page);
  await saveScreenshot(page, "request-phone");
});

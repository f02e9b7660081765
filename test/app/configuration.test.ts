import { expect, onTestFinished, test } from "vitest";
import { expectAccessible, openPage, PHONE, saveScreenshot } from "#test/support/browser.ts";
import { startTestServer } from "#test/support/server.ts";
import { sendRecords } from "#test/support/traffic.ts";

const POOL = "openai/default/gpt-4o";
const CONFIGURATION = {
  limits: [{ pool: POOL, tpm: 1000 }],
  commitments: [{ name: "Reserved", pool: POOL, hourly_usd: 2, capacity_tpm: 100, starts_on: "2027-01-01" }],
  rules: [{ name: "Throttled", window: "5m", when: { metric: "throttle_rate", op: ">", value: 0.05 } }],
  views: [{ name: "Costs", search: "metrics=cost_usd" }],
};

test("pages mark the entries that a file manages", { timeout: 600_000 }, async () => {
  const server = await startTestServer({ pages: true });
  await sendRecords(server, [{ provider: "openai", model: "gpt-4o", status: 200 }]);
  const files = [{ name: "deploy/loadline.yaml", configuration: CONFIGURATION }];
  onTestFinished(server.close);
  expect((await server.post("/api/v1/configuration/apply", { files })).status).toBe(200);
  const page = await openPage(server, "/explore", { ...PHONE, colorScheme: "dark" });
  await page.getByRole("button", { name: "Saved views" }).click();
  for (const [index, path] of [null, "/statements", "/settings/providers", "/alerts/rules"].entries()) {
    if (path) await page.goto(path);
    await page.getByText("Managed by loadline.yaml").waitFor();
    await expectAccessible(page);
    await saveScreenshot(page, `managed-${index}`);
  }
});

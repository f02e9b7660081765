import { expect, test } from "vitest";
import { formatIsoTime } from "#lib/util/time.ts";
import { expectAccessible, openPage, saveScreenshot } from "#test/support/browser.ts";
import { queryMetrics, setUpEmptyServer, T0 } from "#test/support/traffic.ts";

const server = setUpEmptyServer({ pages: true });

test("an Excel file is previewed, mapped, imported and removed", async () => {
  const page = await openPage(server, "/sources", { expectedErrors: /status of 400/ });
  const [date, time] = formatIsoTime(T0).slice(0, -1).split("T");
  const rows = [
    "Date,Time,Type,Customer,Engine,Status,Spend,Team",
    `${date},${time},chat,Café,gpt-4o,success,$1.50,search`,
    `${date},${time},chat,Café,,success, $-   ,ads`,
  ];
  const buffer = Buffer.from(rows.join("\r\n"), "latin1");
  await page.getByLabel("File", { exact: true }).setInputFiles({ name: "usage.csv", mimeType: "text/csv", buffer });
  await page.getByText(/not valid UTF-8.*“Encoding”/).waitFor();
  await page.getByLabel("Encoding").selectOption("windows-1252");
  for (const [column, field] of Object.entries({
    Customer: "tenant",
    Engine: "model",
    Spend: "cost_usd",
    Team: "labels.team",
  }))
    await page.getByLabel(`Read ${column} as`).selectOption(field);
  await page.getByLabel("Constants").fill("provider=openai");
  await page.getByText("1 record can be imported, and 1 would be rejected").waitFor();
  const card = page.locator("section", { hasText: "Import a file" }).first();
  expect(await card.innerText()).not.toMatch(/--\w/);
  await expectAccessible(page);
  await saveScreenshot(page, "import-preview");

  await page.getByRole("button", { name: "Import", exact: true }).click();
  await page.getByText("1 accepted, 0 duplicates, 1 rejected").waitFor();
  expect(await queryMetrics(server, ["cost_usd"], { group_by: ["tenant"] })).toEqual([
    { tenant: "Café", cost_usd: 1.5 },
  ]);
  const history = page.getByRole("row", { name: /usage\.csv/ });
  await history.waitFor();
  await saveScreenshot(page, "import-history");
  await history.getByRole("button", { name: "Remove" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Remove" }).click();
  await page.getByText("Uploads and runs of the import command").waitFor({ state: "detached" });
  expect(await queryMetrics(server, ["attempts"])).toEqual([{ attempts: 0 }]);
});

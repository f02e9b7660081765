import { beforeEach, expect, test } from "vitest";
import { repriceRecords } from "#ingest/writer/reprice.ts";
import { formatIsoTime, MINUTE } from "#lib/util/time.ts";
import {
  createAttempt,
  expectVerified,
  queryMetrics,
  sendRecords,
  setUpEmptyServer,
  T0,
} from "#test/support/traffic.ts";

const server = setUpEmptyServer();
beforeEach(async () => {
  await server.db.sql`delete from settings`;
  server.services.settings.invalidateCache();
});

const saveSetting = async (kind: string, fields: object) => (await server.post(`/api/v1/${kind}`, fields)).body;

async function queryCostAfterRepricing() {
  await repriceRecords(server.services, Date.now());
  return (await queryMetrics(server, ["cost_usd", "unpriced_attempts"]))[0];
}

test("a new, corrected or removed price reprices the records that it covers, and a given cost stays", async () => {
  const call = { provider: "in-house", model: "m", input_tokens: 1e6, task_id: "task" };
  const variants = [{}, { account: "west" }, { cost_usd: 100 }, { model: "other" }];
  await sendRecords(server, [
    ...variants.map((fields) => createAttempt(0, { ...call, ...fields })),
    createAttempt(120, call),
  ]);
  const price = { provider: "In-House", model: "M", output_mtok: 0 };
  const costs = [await queryCostAfterRepricing()];
  for (const fields of [
    { input_mtok: 9 },
    { input_mtok: 1 },
    { input_mtok: 10, account: "west" },
    { input_mtok: 2, valid_from: formatIsoTime(T0 + MINUTE) },
  ]) {
    await saveSetting("prices", { ...price, ...fields });
    costs.push(await queryCostAfterRepricing());
  }
  expect((await server.delete("/api/v1/prices?provider=in-house&model=M")).status).toBe(204);
  costs.push(await queryCostAfterRepricing());
  expect(costs.map(Object.values)).toEqual([
    [100, 4],
    [127, 1],
    [103, 1],
    [112, 1],
    [113, 1],
    [112, 2],
  ]);
  await expectVerified(server);
});

test("a budget, a price and a limit are normalized as records are", async () => {
  await saveSetting("aliases", { alias: "corp", provider: "openai" });
  await sendRecords(server, [createAttempt(0, { provider: "corp", tenant: "Acme", input_tokens: 1e6 })]);
  const filter = { provider: ["OpenAI"], tenant: ["acme"] };
  expect(await saveSetting("budgets", { name: "b", monthly_usd: 1, filter })).toMatchObject({
    filter: { provider: ["openai"], tenant: ["Acme"] },
    warning: null,
  });
  expect(await saveSetting("limits", { pool: "Corp/default/GPT-4o", rpm: 1 })).toMatchObject({
    pool: "openai/default/gpt-4o",
    warning: null,
  });
  const price = await saveSetting("prices", { provider: "Corp", model: "GPT-4o", input_mtok: 7, output_mtok: 7 });
  expect(price).toMatchObject({ provider: "openai", model: "gpt-4o", warning: null });
  expect((await queryCostAfterRepricing()).cost_usd).toBe(7);
  expect((await server.delete("/api/v1/limits?pool=corp/default/GPT-4o")).status).toBe(204);
});

test("a price that was set before an alias follows the provider's traffic", async () => {
  await saveSetting("prices", { provider: "corp", model: "m", input_mtok: 7, output_mtok: 7 });
  await saveSetting("aliases", { alias: "corp", provider: "azure" });
  await sendRecords(server, [createAttempt(0, { provider: "corp", model: "m", input_tokens: 1e6 })]);
  expect((await queryCostAfterRepricing()).cost_usd).toBe(7);
});

test.each([
  ["limits", { pool: "openai/default/gpt4o", rpm: 1 }, { model: "gpt4o" }],
  ["prices", { provider: "openai", model: "gpt4o", input_mtok: 1, output_mtok: 1 }, { model: "gpt4o" }],
  ["budgets", { name: "b", monthly_usd: 1, filter: { tenant: ["acne"] } }, { tenant: "acne" }],
])("an entry in %s has a warning until traffic matches it", async (kind, setting, labels) => {
  await sendRecords(server, [createAttempt(0)]);
  const listWarnings = async () => (await server.get(`/api/v1/${kind}`)).body[kind].map(({ warning }: any) => warning);
  const { warning } = await saveSetting(kind, setting);
  expect([warning, await listWarnings()]).toEqual([expect.stringMatching(/^No traffic/), [warning]]);
  await sendRecords(server, [createAttempt(1, labels)]);
  expect(await listWarnings()).toEqual([null]);
});

test("with replace=false, an existing budget is kept", async () => {
  const addBudget = async (monthly_usd: number) =>
    (await server.post("/api/v1/budgets?replace=false", { name: "b", monthly_usd })).status;
  expect([await addBudget(1), await addBudget(2)]).toEqual([200, 409]);
  expect((await server.get("/api/v1/budgets")).body.budgets).toMatchObject([{ monthly_usd: 1 }]);
});

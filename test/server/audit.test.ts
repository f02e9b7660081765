import { afterAll, beforeAll, expect, test } from "vitest";
import { runLoadline } from "#test/support/process.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";

let app: TestServer;
beforeAll(async () => {
  app = await startTestServer();
});
afterAll(() => app.close());

const listEntries = async () => (await app.get("/api/v1/audit")).body.entries;
const getLatestEntry = async () => (await listEntries())[0];
const POOL = "openai/default/gpt-4o";

test.each([
  ["limits", { pool: POOL }, { rpm: 500 }, `limit "${POOL}"`, "rpm: 500"],
  ["aliases", { alias: "oai" }, { provider: "openai" }, 'alias "oai"', "provider: openai"],
  ["merges", { pool: "openai/b/gpt-4o" }, { into: POOL }, 'merge "openai/b/gpt-4o"', `into: ${POOL}`],
  ["budgets", { name: "Agents" }, { monthly_usd: 40 }, 'budget "Agents"', "monthly_usd: 40"],
  [
    "prices",
    { provider: "openai", model: "m" },
    { input_mtok: 1, output_mtok: 2 },
    'price "openai / m"',
    "output_mtok: 2",
  ],
])("creating and deleting in %s records the object and its values", async (kind, key, values, object, line) => {
  const changes = expect.arrayContaining([line]);
  await app.post(`/api/v1/${kind}`, { ...key, ...values });
  expect(await getLatestEntry()).toMatchObject({ object, before: null, after: { ...key, ...values }, changes });
  await app.delete(`/api/v1/${kind}?${new URLSearchParams(Object.entries(key))}`);
  expect(await getLatestEntry()).toMatchObject({ object, before: { ...key, ...values }, after: null, changes });
});

test("an update lists only the fields that changed", async () => {
  await app.post("/api/v1/limits", { pool: POOL, rpm: 500, tpm: 9000 });
  await app.post("/api/v1/limits", { pool: POOL, rpm: 600 });
  expect((await getLatestEntry()).changes).toEqual(["rpm: 500 → 600"]);
  await app.put("/api/v1/storage/retention", { raw_days: 40, rollup_days: 400 });
  expect(await getLatestEntry()).toMatchObject({ object: "retention", changes: ["raw_days: 35 → 40"] });
});

test("widening a viewer's tenants is recorded, and the invitation link is not", async () => {
  const { link } = (await app.post("/api/v1/users", { email: "v@example.com", role: "viewer", tenants: ["acme"] }))
    .body;
  await app.put("/api/v1/users/V@example.com", { role: "viewer" });
  expect(await getLatestEntry()).toMatchObject({ object: 'user "v@example.com"', changes: ["tenants: acme → all"] });
  expect(JSON.stringify(await listEntries())).not.toContain(new URL(link).searchParams.get("token"));
});

test("a revoked key is named, by the API and by the command", async () => {
  const expected = { object: 'key "gateway"', changes: [expect.stringMatching(/^revoked_at: none → 20/)] };
  const createKey = async () => (await app.post("/api/v1/keys", { name: "gateway", scopes: ["ingest"] })).body.id;
  await app.delete(`/api/v1/keys/${await createKey()}`);
  expect(await getLatestEntry()).toMatchObject(expected);
  await runLoadline(["keys", "revoke", String(await createKey())], { DATABASE_URL: app.db.url });
  expect(await getLatestEntry()).toMatchObject({ ...expected, actor: "command line" });
});

test("a renamed channel is one change, which names a replaced secret without its value", async () => {
  await app.post("/api/v1/channels", { name: "old", type: "webhook", url: "http://127.0.0.1:9/first-secret" });
  await app.put("/api/v1/channels/old", { name: "new", type: "webhook", url: "http://127.0.0.1:9/second-secret" });
  expect(await getLatestEntry()).toMatchObject({
    object: 'channel "new"',
    changes: ["name: old → new"],
    details: { write_only_fields: ["url"] },
  });
  expect(JSON.stringify(await listEntries())).not.toMatch(/(first|second)-secret|whsec_/);
});

test("applying rules records each changed rule, and a dry run records nothing", async () => {
  const applyRule = (value: number, dry_run = false) =>
    app.post("/api/v1/rules/apply", {
      rules: [{ name: "R", window: "5m", when: { metric: "throttled", op: ">", value } }],
      dry_run,
    });
  await applyRule(1);
  await applyRule(2);
  await applyRule(3, true);
  expect(await getLatestEntry()).toMatchObject({ object: 'rule "R"', changes: ["when.value: 1 → 2"] });
});

test("an import and its removal are recorded, from the API and from the command", async () => {
  const createFile = (model: string) => `ts,provider,model,status\n${new Date().toISOString()},openai,${model},200\n`;
  const { id } = (await app.post("/api/v1/import?name=calls.csv", createFile("a"))).body;
  expect(await getLatestEntry()).toMatchObject({ object: 'import "calls.csv"', after: { accepted: 1 } });
  await app.delete(`/api/v1/imports/${id}`);
  expect(await getLatestEntry()).toMatchObject({ object: 'import "calls.csv"', before: { id }, after: null });
  await runLoadline(["import", "-"], { DATABASE_URL: app.db.url }, createFile("b"));
  expect(await getLatestEntry()).toMatchObject({
    actor: "command line",
    action: "Import a file",
    after: { accepted: 1 },
  });
});

test("an admin key of fewer than 16 characters is rejected", async () => {
  const runWithKey = (length: number) =>
    runLoadline(["keys", "list"], { DATABASE_URL: app.db.url, LOADLINE_ADMIN_KEY: "k".repeat(length) });
  expect(await runWithKey(15)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/LOADLINE_ADMIN_KEY.*at least 16/),
  });
  expect(await runWithKey(16)).toMatchObject({ code: 0 });
});

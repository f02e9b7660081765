import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createSettingsStore } from "#lib/settings/store.ts";
import { startTestServer } from "#test/support/server.ts";

let server: Awaited<ReturnType<typeof startTestServer>>;
beforeAll(async () => {
  server = await startTestServer();
});
afterAll(() => server.close());

const getSettings = () => server.services.settings.getSnapshot();
const deleteSetting = (kind: string, key: Record<string, string>) =>
  server.delete(`/api/v1/${kind}?${new URLSearchParams(key)}`);

describe("limits", () => {
  test("a later POST keeps omitted limits, and null clears a limit", async () => {
    const pool = "openai/default/gpt-4o";
    expect((await server.post("/api/v1/limits", { pool, rpm: 500, tpm: 30_000 })).status).toBe(200);
    const { body } = await server.post("/api/v1/limits", { pool, rpd: 10_000, tpm: null });
    expect(body).toMatchObject({ pool, rpm: 500, tpm: null, rpd: 10_000, concurrency: null });
    expect((await server.get("/api/v1/limits")).body.limits).toEqual([body]);
    expect(Object.keys((await getSettings()).limits.get(pool))).toEqual(["rpm", "rpd"]);

    expect((await deleteSetting("limits", { pool })).status).toBe(204);
    expect((await getSettings()).limits.size).toBe(0);
    expect((await deleteSetting("limits", { pool })).status).toBe(404);
  });

  test.each([
    ["Azure.AI.OpenAI/res/dep/gpt-4o-2024-08-06@eastus", "azure/res/dep/gpt-4o@eastus"],
    ["vertex/p/claude-sonnet-4@20250514", "vertex/p/claude-sonnet-4"],
    [" openai/default/gpt-4.1-2025-04-14:batch ", "openai/default/gpt-4.1:batch"],
    ["bedrock/default/amazon.nova-pro-v1:0@us-east-1", "bedrock/default/amazon.nova-pro-v1:0@us-east-1"],
  ])("normalizes %s to the pool %s", async (input, pool) => {
    expect((await server.post("/api/v1/limits", { pool: input, rpm: 1 })).body.pool).toBe(pool);
    expect((await deleteSetting("limits", { pool: input })).status).toBe(204);
  });

  test.each([
    [{ pool: "gpt-4o", rpm: 1 }, /pool: expected provider\/account\/model/],
    [{ pool: "a/b/c", rpm: 0 }, /rpm/],
    [{ pool: "a/b/c", rpm: "many" }, /rpm/],
    [{ pool: "a/b/c", tpn: 5 }, /tpn/],
    [{ pool: "a/b/c" }, /at least one of rpm/],
    [{ pool: "a/b/c\nd", rpm: 1 }, /pool/],
  ])("returns 400 for %j", async (body, message) => {
    const response = await server.post("/api/v1/limits", body);
    expect([response.status, response.body.error.message]).toEqual([400, expect.stringMatching(message)]);
  });
});

describe("merges", () => {
  const mergePools = (pool: string, into: string) => server.post("/api/v1/merges", { pool, into });

  test("resolves merge chains transitively, and the target inherits missing limits", async () => {
    await mergePools("m/x/a", "m/x/b");
    await mergePools("m/x/b", "m/x/c");
    await server.post("/api/v1/limits", { pool: "m/x/a", rpm: 1, tpm: 10 });
    await server.post("/api/v1/limits", { pool: "m/x/c", rpm: 3 });
    const { merges, limits } = await getSettings();
    expect(Object.fromEntries(merges)).toEqual({ "m/x/a": "m/x/c", "m/x/b": "m/x/c" });
    expect(limits.get("m/x/c")).toMatchObject({ rpm: { value: 3 }, tpm: { value: 10 } });
    expect((await mergePools("m/x/c", "m/x/a")).status).toBe(409);
  });

  test("returns 409 for one of two concurrent merges that would form a cycle", async () => {
    const responses = await Promise.all([mergePools("n/x/a", "n/x/b"), mergePools("n/x/b", "n/x/a")]);
    expect(responses.map((response) => response.status).sort()).toEqual([200, 409]);
  });

  test("returns 400 for merging a pool into itself, or a batch pool into a non-batch pool", async () => {
    expect((await mergePools("o/x/a", "o/x/a")).status).toBe(400);
    expect((await mergePools("o/x/a:batch", "o/x/a")).status).toBe(400);
  });
});

test("prices are keyed by provider, model and tier", async () => {
  const price = { provider: "AWS.Bedrock", model: "m", input_mtok: 1, output_mtok: 2 };
  await server.post("/api/v1/prices", price);
  await server.post("/api/v1/prices", { ...price, service_tier: "Batch" });
  await server.post("/api/v1/prices", { ...price, input_mtok: 5 });
  expect((await deleteSetting("prices", { provider: "bedrock", model: "m", service_tier: "batch" })).status).toBe(204);
  expect((await getSettings()).prices).toMatchObject([{ provider: "bedrock", service_tier: null, input_mtok: 5 }]);
});

test("a reader can list settings and cannot change them", async () => {
  const key = await server.createKey(["read"]);
  expect((await server.get("/api/v1/budgets", { key })).status).toBe(200);
  expect((await server.post("/api/v1/budgets", { name: "all", monthly_usd: 1 }, { key })).status).toBe(403);
});

test("another replica's change is seen, and the snapshot is the same object until then", async () => {
  const replica = createSettingsStore(server.db);
  const before = await replica.getSnapshot();
  await server.post("/api/v1/aliases", { alias: "Corp-Gateway", provider: "azure_openai" });
  expect(await replica.getSnapshot()).toBe(before);
  await expect
    .poll(async () => (await replica.getSnapshot()).aliases.get("corp-gateway"), { timeout: 5000 })
    .toBe("azure");
});

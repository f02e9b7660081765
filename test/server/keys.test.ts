import { afterAll, beforeAll, expect, test } from "vitest";
import { startLoadline } from "#test/support/process.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";

let app: TestServer;
beforeAll(async () => {
  app = await startTestServer();
});
afterAll(() => app.close());

test("a key is shown once, stored hashed, and stops working when revoked", async () => {
  const { body: createdKey } = await app.post("/api/v1/keys", { name: "ops", scopes: ["admin"] });
  const listed = await app.get("/api/v1/keys", { key: createdKey.key });
  expect(listed.body.keys).toMatchObject([{ name: "ops", scopes: ["admin"], tenants: null }]);
  expect(JSON.stringify([listed.body, await app.db.sql`select * from api_keys`])).not.toContain(
    createdKey.key.slice(9),
  );

  expect((await app.delete(`/api/v1/keys/${createdKey.id}`)).status).toBe(204);
  expect((await app.get("/api/v1/keys", { key: createdKey.key })).status).toBe(401);
});

test("another replica rejects a revoked key within seconds", async () => {
  const replica = await startLoadline({ DATABASE_URL: app.db.url });
  try {
    const { body: createdKey } = await app.post("/api/v1/keys", { name: "ops", scopes: ["admin"] });
    const getStatus = async () => (await replica.get("/api/v1/keys", { key: createdKey.key })).status;
    expect(await getStatus()).toBe(200);
    await app.delete(`/api/v1/keys/${createdKey.id}`);
    await expect.poll(getStatus, { timeout: 5000 }).toBe(401);
  } finally {
    await replica.stop();
  }
});

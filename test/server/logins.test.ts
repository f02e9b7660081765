import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createSetupLink, readLink } from "#lib/auth/links.ts";
import { rateLimitLogin } from "#lib/auth/login-limit.ts";
import { sanitizeReturnPath } from "#lib/auth/return-path.ts";
import { DAY, MINUTE } from "#lib/util/time.ts";
import { PASSWORD, type Session } from "#test/support/api.ts";
import { runLoadline } from "#test/support/process.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";

let app: TestServer;
let admin: Session;
beforeAll(async () => {
  app = await startTestServer({ env: { LOADLINE_PROXY_HOPS: "1" } });
});
afterAll(() => app.close());

const parseToken = (link: string) => new URL(link).searchParams.get("token")!;
const redeemToken = (body: object) => app.post("/api/v1/login/link", { password: PASSWORD, ...body }, { key: null });
const logIn = (email: string, password: string, address = "192.0.2.1") =>
  app.post("/api/v1/login", { email, password }, { key: null, headers: { "x-forwarded-for": address } });
const getCaller = (session: Session) => app.get("/api/v1/me", { session });

test("only one of several concurrently redeemed setup links creates an admin", async () => {
  const links = [
    await createSetupLink(app.db, app.url, Date.now()),
    await createSetupLink(app.db, app.url, Date.now()),
  ];
  const responses = await Promise.all(
    links.map((setupLink, index) =>
      redeemToken({ token: parseToken(setupLink!.link), email: `A${index}@example.com` }),
    ),
  );
  expect(responses.map(({ status }) => status).sort()).toEqual([204, 410]);
  expect(await createSetupLink(app.db, app.url, Date.now())).toBeNull();

  const winnerIndex = responses.findIndex(({ status }) => status === 204);
  const cookie = responses[winnerIndex]!.headers.getSetCookie()[0]!;
  expect(cookie).toMatch(/HttpOnly; SameSite=Lax/);
  admin = { email: `a${winnerIndex}@example.com`, cookie: cookie.split(";")[0]!, cookies: [] };
  expect((await getCaller(admin)).body).toMatchObject({
    name: admin.email,
    permissions: expect.arrayContaining(["admin"]),
  });
});

test("the last admin can be neither demoted nor removed", async () => {
  await app.post("/api/v1/users", { email: "never-came@example.com", role: "admin" });
  expect((await app.put(`/api/v1/users/${admin.email}`, { role: "viewer" })).status).toBe(409);
  expect((await app.delete(`/api/v1/users/${admin.email}`)).status).toBe(409);
});

test("an invitation works once, for a week, and only for its own address", async () => {
  const { body } = await app.post("/api/v1/users", { email: " New@Example.com ", role: "viewer", tenants: ["acme"] });
  const token = parseToken(body.link);
  await expect(readLink(app.db.orm, token, Date.now() + 8 * DAY)).rejects.toThrow("expired");
  expect((await redeemToken({ token, password: "short" })).body.error.message).toMatch(/password: must have at least/);
  expect((await redeemToken({ token, email: admin.email, password: "a different one" })).status).toBe(204);
  expect((await redeemToken({ token })).status).toBe(410);
  expect((await logIn(admin.email, "a different one")).status).toBe(401);
  expect((await logIn("NEW@example.com", "a different one")).status).toBe(204);
});

test("a role change, a removal and a logout take effect on the next request", async () => {
  const session = await app.logIn("editor");
  await app.put(`/api/v1/users/${session.email}`, { role: "viewer", tenants: ["acme"] });
  expect((await getCaller(session)).body).toMatchObject({ permissions: ["read"], tenants: ["acme"] });
  await app.delete(`/api/v1/users/${session.email}`);
  expect((await getCaller(session)).status).toBe(401);

  const other = await app.logIn("viewer");
  await app.post("/api/v1/logout", undefined, { session: other });
  expect((await getCaller(other)).status).toBe(401);
});

test("changing a password needs the current one and ends old sessions", async () => {
  const session = await app.logIn("viewer");
  const changePassword = (current_password: string) =>
    app.put("/api/v1/me/password", { current_password, password: "a new password" }, { session });
  expect((await changePassword("a wrong guess")).status).toBe(400);
  expect((await changePassword(PASSWORD)).status).toBe(204);
  expect((await getCaller(session)).status).toBe(401);
  expect((await logIn(session.email, "a new password")).status).toBe(204);
});

test("`users reset` prints a link that resets the password and ends sessions", async () => {
  const session = await app.logIn("admin");
  const { stdout } = await runLoadline(["users", "reset", session.email], { DATABASE_URL: app.db.url });
  expect((await redeemToken({ token: parseToken(stdout.trim()), password: "remembered now" })).status).toBe(204);
  expect((await getCaller(session)).status).toBe(401);
  expect((await logIn(session.email, "remembered now")).status).toBe(204);
});

describe("login rate limit", () => {
  test("blocks repeated wrong passwords from one address only", async () => {
    const attempts = await Promise.all(
      Array.from({ length: 14 }, (_, index) => logIn(admin.email, "wrong", `198.51.100.${index}, 192.0.2.7`)),
    );
    expect(attempts.filter(({ status }) => status === 401)).toHaveLength(10);
    expect((await logIn(admin.email, PASSWORD, "192.0.2.7")).status).toBe(429);
    expect((await logIn(admin.email, PASSWORD, "192.0.2.8")).status).toBe(204);
  });

  test("expires after its window, and does not count successful logins", async () => {
    const source = { email: admin.email, address: "192.0.2.7", now: Date.now() + 6 * MINUTE };
    for (let index = 0; index < 12; index++) expect(await rateLimitLogin(app.db, source, async () => "in")).toBe("in");
  });
});

test.each([
  [{ "sec-fetch-site": "cross-site" }, 403],
  [{ "sec-fetch-site": "same-site" }, 403],
  [{ origin: "http://elsewhere.example" }, 403],
  [{ origin: "null" }, 403],
  [{ "sec-fetch-site": "same-origin" }, 201],
])("a change with a session and %j gets %i", async (headers, status) => {
  const response = await app.post("/api/v1/keys", { name: "k", scopes: ["read"] }, { session: admin, headers });
  expect(response.status).toBe(status);
});

test.each(["//elsewhere.example", "/\\elsewhere.example", "/\t/elsewhere.example", "https://elsewhere.example"])(
  "a login never redirects to %j",
  (next) => expect(sanitizeReturnPath(next)).toBe("/"),
);

test("the audit log records actor and action, and contains no secrets", async () => {
  const { body: createdKey } = await app.post(
    "/api/v1/keys",
    { name: "audited", scopes: ["read"] },
    { session: admin },
  );
  await app.post("/api/v1/keys", { name: "refused", scopes: [] }, { session: admin });
  const { entries } = (await app.get("/api/v1/audit")).body;
  expect(entries[0]).toMatchObject({ actor: admin.email, action: "Create an API key", details: { name: "audited" } });
  expect(entries).toContainEqual(expect.objectContaining({ actor: admin.email, action: "Log in" }));
  for (const secret of [createdKey.key, PASSWORD, "token"]) expect(JSON.stringify(entries)).not.toContain(secret);
});

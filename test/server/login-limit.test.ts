import type { IncomingMessage } from "node:http";
import { afterAll, beforeAll, expect, test } from "vitest";
import { rateLimitLogin } from "#lib/auth/login-limit.ts";
import { getClientAddress } from "#server/client-address.ts";
import { PASSWORD } from "#test/support/api.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";

let app: TestServer;
beforeAll(async () => {
  app = await startTestServer();
});
afterAll(() => app.close());

const logIn = (email: string, password: string, headers: Record<string, string> = {}) =>
  app.post("/api/v1/login", { email, password }, { key: null, headers });

async function recordFailures(email: string, address: string, count: number) {
  const rejectPassword = () => Promise.reject(new Error("Wrong password"));
  for (let index = 0; index < count; index++)
    await rateLimitLogin(app.db, { email, address, now: Date.now() }, rejectPassword).catch(() => {});
}

test("failures for other accounts do not block a user at the same address", async () => {
  const { email } = await app.logIn("viewer");
  for (let index = 0; index < 12; index++) await recordFailures(`other-${index}@example.com`, "127.0.0.1", 10);
  expect((await logIn(email, PASSWORD)).status).toBe(204);
});

test("behind a proxy, failures from other addresses do not block the account's user", async () => {
  const { email } = await app.logIn("viewer");
  for (let index = 0; index < 12; index++) await recordFailures(email, `192.0.2.${index}`, 10);
  expect((await logIn(email, PASSWORD, { "x-forwarded-for": "192.0.2.3" })).status).toBe(429);
  expect((await logIn(email, PASSWORD, { "x-forwarded-for": "192.0.2.99" })).status).toBe(204);
});

test("a browser that has logged in before is not blocked by any other client's failures", async () => {
  const [{ email }, other] = [await app.logIn("viewer"), await app.logIn("viewer")];
  const getDeviceCookie = async (address: string) =>
    (await logIn(address, PASSWORD)).headers.getSetCookie().at(-1)!.split(";")[0]!;
  const [cookie, otherCookie] = [await getDeviceCookie(email), await getDeviceCookie(other.email)];
  await recordFailures(email, "127.0.0.1", 10);
  await app.db.sql`update login_tries set count = 1000 where subject = ${email}`;
  expect((await logIn(email, PASSWORD, { "x-forwarded-for": "192.0.2.99" })).status).toBe(429);
  expect((await logIn(email, PASSWORD, { cookie: otherCookie })).status).toBe(429);
  expect((await logIn(email, PASSWORD, { cookie })).status).toBe(204);
});

test("a failed login is audited without its password", async () => {
  await logIn("nobody@example.com", "mistyped password", { "x-forwarded-for": "192.0.2.5" });
  const [entry] = (await app.get("/api/v1/audit")).body.entries;
  expect(entry).toMatchObject({ action: "Failed login", object: 'user "nobody@example.com"' });
  expect(entry.details).toEqual({ address: "192.0.2.5" });
});

test("a password change invalidates the user's password link", async () => {
  const session = await app.logIn("viewer");
  const token = new URL((await app.post(`/api/v1/users/${session.email}/link`)).body.link).searchParams.get("token");
  await app.put("/api/v1/me/password", { current_password: PASSWORD, password: "a new password" }, { session });
  expect((await app.post("/api/v1/login/link", { token, password: PASSWORD }, { key: null })).status).toBe(410);
});

test.each([
  ["10.0.0.2", "198.51.100.1, 192.0.2.1, 10.0.0.1", undefined, "192.0.2.1"],
  ["::ffff:10.0.0.2", "192.0.2.1:5000", undefined, "192.0.2.1"],
  ["::1", "10.1.1.1, 10.0.0.1", undefined, "10.1.1.1"],
  ["192.0.2.1", "198.51.100.1", undefined, "192.0.2.1"],
  ["10.0.0.2", "192.0.2.1", 0, "10.0.0.2"],
  ["192.0.2.1", "198.51.100.1, 198.51.100.2", 1, "198.51.100.2"],
])("peer %s, X-Forwarded-For %j and %s proxy hops give the client %s", (remoteAddress, forwarded, hops, expected) => {
  const request = { socket: { remoteAddress }, headers: { "x-forwarded-for": forwarded } };
  expect(getClientAddress(request as unknown as IncomingMessage, hops)).toBe(expected);
});

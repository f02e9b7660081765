import { readdirSync } from "node:fs";
import { get } from "node:http";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { PACKAGE_ROOT } from "#lib/util/package-root.ts";
import type { Route } from "#server/route.ts";
import { routes } from "#server/routes/index.ts";
import type { RequestOptions } from "#test/support/api.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";

const PUBLIC_ROUTES = [
  "GET /healthz",
  "GET /readyz",
  "GET /api/v1/login",
  "POST /api/v1/login",
  "GET /api/v1/login/link",
  "POST /api/v1/login/link",
  "POST /api/v1/login/oidc",
  "GET /api/auth/callback/oidc",
  "POST /api/v1/display",
  "POST /api/v1/display/panel-data",
];

let app: TestServer;
beforeAll(async () => {
  app = await startTestServer();
});
afterAll(() => app.close());

const formatRoute = ({ method, path }: Route) => `${method} ${path}`;
const protectedRoutes = routes.filter((route) => !PUBLIC_ROUTES.includes(formatRoute(route)));

/** Returns the routes that respond to `caller` with a status other than `expectedStatus`. */
async function findStatusMismatches(expectedStatus: number, selectedRoutes: Route[], caller: RequestOptions) {
  const mismatches: string[] = [];
  for (const route of selectedRoutes) {
    const body = route.method === "GET" ? undefined : {};
    const response = await app.call(route.method, route.path.replace(/:\w+/g, "1"), body, caller);
    if (response.status !== expectedStatus) mismatches.push(`${formatRoute(route)}: ${response.status}`);
    else expect(response.body).toMatchObject({ error: { code: expect.any(String), message: expect.any(String) } });
  }
  return mismatches;
}

test("only the listed routes are open", () => {
  expect(
    routes
      .filter(({ access }) => access === "open")
      .map(formatRoute)
      .sort(),
  ).toEqual(PUBLIC_ROUTES.toSorted());
});

test("every other route returns 401 for a missing, wrong or revoked key and for an invalid session", async () => {
  const { body: revoked } = await app.post("/api/v1/keys", { name: "old", scopes: ["admin"] });
  await app.delete(`/api/v1/keys/${revoked.id}`);
  const invalidSession = { key: null, headers: { cookie: "loadline.session_token=made.up" } };
  for (const caller of [{ key: null }, { key: "ll_wrong" }, { key: revoked.key }, invalidSession]) {
    expect(await findStatusMismatches(401, protectedRoutes, caller)).toEqual([]);
  }
});

test.each([
  ["key", "ingest", ["ingest"]],
  ["key", "read", ["read"]],
  ["user", "viewer", ["read"]],
  ["user", "editor", ["ingest", "read", "edit"]],
])("a %s with %s reaches only the routes for %j", async (kind, grant, allowed) => {
  const caller = kind === "key" ? { key: await app.createKey([grant]) } : { session: await app.logIn(grant) };
  const forbiddenRoutes = protectedRoutes.filter(({ access }) => !allowed.includes(access));
  expect(await findStatusMismatches(403, forbiddenRoutes, caller)).toEqual([]);
});

test("a route that is not tenant-scoped returns 403 for a tenant-scoped key", async () => {
  const key = await app.createKey(["ingest", "read"], ["acme"]);
  const unscopedRoutes = protectedRoutes.filter((route) => !route.tenantScoped);
  expect(await findStatusMismatches(403, unscopedRoutes, { key })).toEqual([]);
});

test("keys, users and the audit log are for admins, and a reader replaces or deletes only their password", () => {
  const accessRoutes = routes.filter(({ path }) => /^\/api\/v1\/(keys|users|audit)/.test(path));
  expect(new Set(accessRoutes.map(({ access }) => access))).toEqual(new Set(["admin"]));
  const changes = routes.filter(({ method, access }) => access === "read" && !["GET", "POST"].includes(method));
  expect(changes.map(formatRoute)).toEqual(["PUT /api/v1/me/password"]);
});

test("every non-GET route returns 403 for a cross-site request with a session", async () => {
  const session = await app.logIn("admin");
  const changes = routes.filter(({ method }) => method !== "GET");
  const browsers: Record<string, string>[] = [{ "sec-fetch-site": "cross-site" }, { origin: "https://other.example" }];
  for (const headers of browsers) expect(await findStatusMismatches(403, changes, { session, headers })).toEqual([]);
});

test("no route returns 5xx for an empty body or an unknown id, and every response sets nosniff", async () => {
  for (const route of routes) {
    const body = route.method === "GET" ? undefined : {};
    const response = await app.call(route.method, route.path.replace(/:\w+/g, "99999999999999999999"), body);
    expect(response.status, formatRoute(route)).toBeLessThan(500);
    expect(response.headers.get("x-content-type-options"), formatRoute(route)).toBe("nosniff");
  }
});

const appFiles = readdirSync(join(PACKAGE_ROOT, "app"), { recursive: true, encoding: "utf8" });

test("every page but the login and display pages needs a login", async () => {
  const pages = appFiles
    .filter((file) => file.endsWith("page.tsx"))
    .map((file) => `/${dirname(file)}`.replace(/\/\(\w+\)/g, "").replace(/\[[^/]+\]/g, "1") || "/")
    .filter((path) => !["/login", "/setup", "/display"].includes(path));
  expect(pages).toContain("/settings/keys");
  for (const path of [...pages, "/no-such-page"]) {
    expect((await app.get(path, { key: null })).status, path).toBe(401);
    const { headers } = await app.get(path, { key: null, headers: { accept: "text/html" } });
    expect(headers.get("location")).toBe(`/login?next=${encodeURIComponent(path)}`);
    expect(headers.get("content-security-policy")).toContain("frame-ancestors 'none'");
  }
});

test.each(["/tenants/%E0%A4%A", "/pools/a/%", "/api/v1/slos/%zz", "/api/v1/dashboards/%00"])(
  "%s, which has a malformed escape, returns 400",
  async (path) => {
    expect(await app.get(path)).toMatchObject({
      status: 400,
      body: { error: { message: expect.stringContaining("The path") } },
    });
  },
);

test("Next defines no route handlers, which would bypass the route table", () => {
  expect(appFiles.filter((file) => /(^|\/)route\.[jt]sx?$/.test(file))).toEqual([]);
});

test.each([
  "/_next/static/../../settings",
  "/_next/static/%2e%2e/%2e%2e/settings",
  "/login/../settings",
  "/api/auth/sign-up/email",
])("%s is not open", async (path) => {
  // fetch would normalize the path first.
  const status = await new Promise((resolve) =>
    get(app.url, { path }, (response) => resolve(response.resume().statusCode)),
  );
  expect(status).toBe(401);
});

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import Provider from "oidc-provider";
import { afterAll, beforeAll, expect, test } from "vitest";
import { findFreePort } from "#db/cluster/free-port.ts";
import { createSetupLink } from "#lib/auth/links.ts";
import { PASSWORD } from "#test/support/api.ts";
import { expectAccessible, openPage, PHONE, waitForPageLoad } from "#test/support/browser.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";

const identityServer = createServer();
let server: TestServer;

/** A real OpenID provider that logs in whoever is named in its form. */
function mountIdentityProvider(issuer: string, redirect: string) {
  const provider = new Provider(issuer, {
    clients: [{ client_id: "loadline", client_secret: "client-secret", redirect_uris: [redirect] }],
    claims: { openid: ["sub"], email: ["email", "email_verified"] },
    features: { devInteractions: { enabled: false } },
    findAccount: (_: unknown, sub: string) => ({
      accountId: sub,
      claims: () => ({ sub, email: sub, email_verified: !sub.startsWith("unverified") }),
    }),
  });
  const callback = provider.callback();
  identityServer.on("request", async (request, response) => {
    const url = new URL(request.url!, issuer);
    if (!url.pathname.startsWith("/interaction/")) return callback(request, response);
    const accountId = url.searchParams.get("who");
    if (!accountId) {
      const form = '<link rel="icon" href="data:,"><form><input name="who" aria-label="Who"></form>';
      return response.writeHead(200, { "content-type": "text/html" }).end(form);
    }
    const grant = new provider.Grant({ accountId, clientId: "loadline" });
    grant.addOIDCScope("openid email");
    await provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  });
}

beforeAll(async () => {
  await once(identityServer.listen(0, "127.0.0.1"), "listening");
  const [issuer, port] = [`http://127.0.0.1:${(identityServer.address() as AddressInfo).port}`, await findFreePort()];
  mountIdentityProvider(issuer, `http://127.0.0.1:${port}/api/auth/callback/oidc`);
  const env = {
    PORT: String(port),
    LOADLINE_OIDC_ISSUER: issuer,
    LOADLINE_OIDC_CLIENT_ID: "loadline",
    LOADLINE_OIDC_CLIENT_SECRET: "client-secret",
  };
  server = await startTestServer({ pages: true, env });
}, 600_000);
afterAll(async () => {
  identityServer.close().closeAllConnections();
  await server.close();
});

const getCurrentUser = async (page: any) => (await page.request.get("/api/v1/me")).json();

test("the first admin signs up by link, and invites a tenant-scoped viewer", async () => {
  const setup = await createSetupLink(server.db, server.url, Date.now());
  const page = await openPage(server, setup!.link, { session: null });
  await expectAccessible(page);
  await page.getByLabel("Email").fill("first@example.com");
  await page.getByLabel("Password").fill(PASSWORD);
  await page.getByRole("button", { name: "Create admin" }).click();
  await page.getByText("Send your first record").waitFor();

  await page.goto("/settings/users");
  await page.getByRole("button", { name: "Invite" }).click();
  await page.getByLabel("Email").fill("colleague@example.com");
  await page.getByLabel(/tenants/i).fill("acme");
  await page.getByRole("button", { name: "Create invitation" }).click();
  const inviteePage = await openPage(server, await page.getByText(/token=/).innerText(), { session: null });
  await inviteePage.getByLabel("Password").fill(PASSWORD);
  await inviteePage.getByRole("button", { name: "Save and log in" }).click();
  await inviteePage.getByRole("heading", { name: "Overview" }).waitFor();
  expect(await getCurrentUser(inviteePage)).toMatchObject({
    name: "colleague@example.com",
    permissions: ["read"],
    tenants: ["acme"],
  });
});

async function signOnWithEmail(email: string) {
  const page = await openPage(server, "/tenants?range=6h", { session: null });
  await page.getByRole("button", { name: "Use single sign-on" }).click();
  await page.getByLabel("Who").fill(email);
  await page.keyboard.press("Enter");
  await page.waitForURL((url) => url.origin === server.url);
  return page;
}

test("single sign-on authenticates an invited user and redirects to the requested page", async () => {
  await server.post("/api/v1/users", { email: "invited@example.com", role: "editor" });
  const page = await signOnWithEmail("invited@example.com");
  expect(page.url()).toBe(`${server.url}/tenants?range=6h`);
  expect(await getCurrentUser(page)).toMatchObject({
    name: "invited@example.com",
    permissions: expect.arrayContaining(["edit"]),
  });
});

test.each(["stranger@example.com", "unverified@example.com"])("single sign-on refuses %s", async (email) => {
  await server.post("/api/v1/users", { email: "unverified@example.com", role: "admin" });
  const page = await signOnWithEmail(email);
  await page.getByText(/has not been invited|has not verified/).waitFor();
  expect((await getCurrentUser(page)).error.code).toBe("unauthorized");
});

test("on mobile, settings pages show the current tab and have no horizontal overflow", async () => {
  for (const section of ["users", "audit", "account"]) {
    const page = await openPage(server, `/settings/${section}`, PHONE);
    await waitForPageLoad(page);
    const tab = page.locator('main nav [aria-current="page"]');
    const getRightEdge = () => tab.evaluate((link) => link.getBoundingClientRect().right);
    await expect.poll(getRightEdge).toBeLessThanOrEqual(PHONE.viewport.width);
    const overflowWidths = await page.$$eval("table", (tables) =>
      tables.map((table) => table.offsetWidth - table.parentElement!.offsetWidth),
    );
    expect(overflowWidths.filter((width) => width > 0)).toEqual([]);
  }
});

import { z } from "zod";
import {
  callerSchema,
  createDeviceCookie,
  credentialsSchema,
  deletePasswordLinks,
  FAILED_LOGIN_ACTION,
  formatObjectName,
  linkRedemptionSchema,
  passwordChangeSchema,
  rateLimitLogin,
  readDeviceId,
  readLink,
  recordAudit,
  redeemLink,
  sanitizeReturnPath,
} from "#lib/auth/index.ts";
import { getCommandPrefix, UserError } from "#lib/util/index.ts";
import { getClientAddress } from "../client-address.ts";
import { defineRawRoute, defineRoute, type RequestContext } from "../route.ts";

/** Runs `checkPassword` under the login rate limit, and audits a wrong password. Returns its Set-Cookie values. */
function runPasswordCheck(
  { request, services, now }: RequestContext,
  email: string,
  checkPassword: () => Promise<string[]>,
) {
  const address = getClientAddress(request, services.config.proxyHops);
  const deviceId = readDeviceId(request.headers.cookie ?? "", email, services.secret);
  return rateLimitLogin(services.db, { email, address, deviceId, now }, () =>
    checkPassword().catch(async (error) => {
      if (error.code === "wrong_password") {
        const entry = { actor: "anonymous", action: FAILED_LOGIN_ACTION, object: formatObjectName("user", email) };
        await recordAudit(services, { ...entry, details: { address } }, now);
      }
      throw error;
    }),
  );
}

function setLoginCookies({ response, services }: RequestContext, email: string, sessionCookies: string[]): void {
  const isSecure = services.config.publicUrl?.startsWith("https:") ?? false;
  response.setHeader("set-cookie", [...sessionCookies, createDeviceCookie(email, services.secret, isSecure)]);
}

function requireOidc({ config }: RequestContext["services"]): void {
  if (!config.oidc) throw new UserError("Single sign-on is not set up.", "not_found", 404);
}

export const loginRoutes = [
  defineRoute({
    method: "GET",
    path: "/api/v1/login",
    summary: "List the available login methods, and how to run Loadline's commands on the server",
    access: "open",
    responseSchema: z.object({ oidc: z.boolean(), command: z.string().describe("Such as `npx loadline`") }),
    handler: ({ services }) => ({ oidc: services.config.oidc !== undefined, command: getCommandPrefix() }),
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/login",
    summary: "Log in with a password",
    access: "open",
    body: credentialsSchema,
    async handler(context) {
      const { services, body } = context;
      setLoginCookies(
        context,
        body.email,
        await runPasswordCheck(context, body.email, () => services.logins.logIn(body)),
      );
    },
  }),
  defineRoute({
    method: "GET",
    path: "/api/v1/login/link",
    summary: "Look up the user of a one-time link",
    access: "open",
    query: z.object({ token: z.string() }),
    responseSchema: z.object({ email: z.string().nullable() }),
    handler: async ({ services, query, now }) => ({
      email: (await readLink(services.db.orm, query.token, now))?.email ?? null,
    }),
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/login/link",
    summary: "Set a password with a one-time link, and log in",
    access: "open",
    body: linkRedemptionSchema,
    async handler(context) {
      const { services, body, now } = context;
      const email = await redeemLink(services.db, body, now);
      await recordAudit(services, { actor: email, action: "Set a password with a one-time link", details: {} }, now);
      setLoginCookies(context, email, await services.logins.logIn({ email, password: body.password }));
    },
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/login/oidc",
    summary: "Begin a single sign-on",
    access: "open",
    body: z.object({ next: z.string().max(4000).nullish() }),
    responseSchema: z.object({ url: z.string() }),
    async handler({ services, body, response }) {
      requireOidc(services);
      const { url, cookies } = await services.logins.startSingleSignOn(sanitizeReturnPath(body.next));
      response.setHeader("set-cookie", cookies);
      return { url };
    },
  }),
  defineRawRoute({
    method: "GET",
    path: "/api/auth/callback/oidc",
    summary: "Finish a single sign-on",
    access: "open",
    status: 302,
    async handler({ services, request, response }) {
      requireOidc(services);
      const { url, cookies } = await services.logins.finishSingleSignOn(
        request.url ?? "",
        request.headers.cookie ?? "",
      );
      response.writeHead(302, { location: url, "set-cookie": cookies }).end();
    },
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/logout",
    summary: "Log out",
    access: "read",
    tenantScoped: true,
    async handler({ services, request, response }) {
      response.setHeader("set-cookie", await services.logins.logOut(request.headers.cookie ?? ""));
    },
  }),
  defineRoute({
    method: "GET",
    path: "/api/v1/me",
    summary: "Get the caller's identity and permissions",
    access: "read",
    tenantScoped: true,
    responseSchema: callerSchema,
    handler: ({ principal: { kind, name, permissions, tenants } }) => ({ kind, name, permissions, tenants }),
  }),
  defineRoute({
    method: "PUT",
    path: "/api/v1/me/password",
    summary: "Change your password",
    access: "read",
    tenantScoped: true,
    body: passwordChangeSchema,
    async handler(context) {
      const { services, principal, body, now, request, response } = context;
      if (principal.kind !== "user") throw new UserError("An API key has no password.");

      const changePassword = () => services.logins.changePassword(request.headers.cookie ?? "", body);
      response.setHeader("set-cookie", await runPasswordCheck(context, principal.name, changePassword));
      await deletePasswordLinks(services.db, principal.name);
      await recordAudit(services, { actor: principal.name, action: "Change own password", details: {} }, now);
    },
  }),
];

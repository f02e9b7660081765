import type { IncomingMessage } from "node:http";
import type { Principal } from "#lib/auth/index.ts";
import { UserError } from "#lib/util/index.ts";
import type { Route } from "./route.ts";
import type { Services } from "./services.ts";

const createUnauthorizedError = (message: string) => new UserError(message, "unauthorized", 401);

const hasBearerToken = ({ headers }: IncomingMessage) => /^bearer /i.test(headers.authorization ?? "");

/** The key in `Bearer KEY`, or the password of Basic credentials, which is all that some log shippers can send. */
export function parseApiKey(authorization: string): string {
  const [, scheme = "", value = ""] = /^(\w+) +(.+)$/.exec(authorization) ?? [];
  if (scheme.toLowerCase() === "bearer") return value;
  if (scheme.toLowerCase() !== "basic")
    throw createUnauthorizedError("Send the API key as `Authorization: Bearer KEY`.");
  const credentials = Buffer.from(value, "base64").toString();
  return credentials.slice(credentials.indexOf(":") + 1);
}

export async function authenticateRequest(
  services: Services,
  request: IncomingMessage,
  now: number,
): Promise<Principal> {
  const { authorization, cookie } = request.headers;
  // A proxy in front of Loadline may add Basic credentials of its own to a browser's requests.
  const user = cookie && !hasBearerToken(request) && (await services.logins.authenticateSession(cookie));
  if (user) return user;
  if (!authorization) throw createUnauthorizedError("Log in, or send an API key as `Authorization: Bearer KEY`.");
  const principal = await services.keys.checkKey(parseApiKey(authorization), now);
  if (!principal) throw createUnauthorizedError("The API key is unknown or has been revoked.");
  return principal;
}

export function authorizeRoute(principal: Principal, route: Pick<Route, "access" | "tenantScoped">): void {
  if (route.access === "open") return;
  if (!principal.permissions.includes(route.access)) {
    const requiredScope = route.access === "edit" && principal.kind === "key" ? "admin" : route.access;
    const message =
      principal.kind === "key"
        ? `This needs a key with the ${requiredScope} scope.`
        : `Your role does not allow this: it lacks the ${route.access} permission.`;
    throw new UserError(message, "forbidden", 403);
  }
  if (principal.tenants && !route.tenantScoped) {
    throw new UserError(
      `This route covers all tenants, and your access is limited to: ${principal.tenants.join(", ")}.`,
      "forbidden",
      403,
    );
  }
}

/**
 * CSRF check: throws 403 for a cross-site write. Bearer requests are exempt, as browsers never add that header implicitly.
 * A request with neither `Sec-Fetch-Site` nor `Origin` is not from a browser, and is allowed.
 */
export function rejectCrossSiteRequest(request: IncomingMessage, publicUrl: string | undefined): void {
  const { origin, host, "sec-fetch-site": site } = request.headers;
  if (request.method === "GET" || request.method === "HEAD" || hasBearerToken(request)) return;
  const isSameOrigin = site
    ? site === "same-origin" || site === "none"
    : origin === undefined || [publicUrl, `http://${host}`, `https://${host}`].includes(origin);
  if (!isSameOrigin) throw new UserError("A page on another site cannot make changes in Loadline.", "cross_site", 403);
}

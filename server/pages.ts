import { existsSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { join } from "node:path";
import { createLazyLoader, PACKAGE_ROOT, UserError } from "#lib/util/index.ts";
import { authenticateRequest, authorizeRoute } from "./authorization.ts";
import { toUserError } from "./http.ts";
import { decodePath } from "./router.ts";
import type { Services } from "./services.ts";

/** The login and display pages, and the files that they load. No segment begins with a dot, written or encoded. */
const PUBLIC_PATH_PATTERN = /^\/(login|setup|display|icon\.svg|_next\/static(\/(?!\.|%2e)[^/\\]+)+)$/i;

const SECURITY_HEADERS = new Map([
  // Next bootstraps a page with inline scripts, and a prerendered page cannot have a nonce.
  [
    "content-security-policy",
    "default-src 'self'; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; " +
      "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
  ],
  ["x-frame-options", "DENY"],
  ["referrer-policy", "same-origin"],
]);

const OUTAGE_PAGE = `<!doctype html><html lang="en"><meta charset="utf-8"><meta http-equiv="refresh" content="5">
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<title>Database unavailable · Loadline</title>
<main style="font: 15px/1.5 system-ui; max-width: 30rem; margin: 20vh auto; padding: 1rem">
<h1 style="font-size: 1.25rem">The database is unavailable</h1>
<p>Loadline is running but cannot reach PostgreSQL. Senders are told to retry, and alerts keep their state.
This page reloads until the database is back.</p></main></html>`;

/** Loaded on the first page request, so that an ingest-only replica never loads Next. */
const getNextHandler = createLazyLoader(async () => {
  if (!existsSync(join(PACKAGE_ROOT, ".next/BUILD_ID"))) {
    throw new UserError("The pages have not been built. Run `npm run build`.", "not_built", 500);
  }
  Object.assign(process.env, { NEXT_TELEMETRY_DISABLED: "1", NODE_ENV: "production" });
  const { default: next } = await import("next");
  // Without `httpServer`, Next attaches to our server and handles every Upgrade request, which Java's HTTP client sends.
  const app = next({ dev: false, dir: PACKAGE_ROOT, httpServer: createServer(), quiet: true });
  await app.prepare();
  return app.getRequestHandler();
});

/** Pages hold no data: they fetch it from the API, which checks each call again. */
export async function servePage(
  services: Services,
  { request, response, path, now }: { request: IncomingMessage; response: ServerResponse; path: string; now: number },
): Promise<void> {
  response.setHeaders(SECURITY_HEADERS);
  // Next would answer a malformed escape with a 500.
  decodePath(path);
  if (services.config.publicUrl?.startsWith("https:"))
    response.setHeader("strict-transport-security", "max-age=31536000");
  // Next would let a shared cache keep a page for a year, past logouts and upgrades.
  if (!path.startsWith("/_next/static/")) response.setHeader("cache-control", "private, no-cache");
  if (!PUBLIC_PATH_PATTERN.test(path)) {
    try {
      authorizeRoute(await authenticateRequest(services, request, now), { access: "read", tenantScoped: true });
    } catch (error) {
      const userError = toUserError(error, services.log);
      if (!request.headers.accept?.includes("text/html")) throw userError;
      if (userError.status === 401) {
        response.writeHead(302, { location: `/login?next=${encodeURIComponent(request.url ?? "/")}` }).end();
      } else if (userError.status === 503) {
        response.writeHead(503, { "content-type": "text/html; charset=utf-8", "retry-after": "5" }).end(OUTAGE_PAGE);
      } else throw userError;
      return;
    }
  }
  await (await getNextHandler())(request, response);
}

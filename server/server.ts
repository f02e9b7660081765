import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { ANONYMOUS_PRINCIPAL } from "#lib/auth/index.ts";
import { SECOND, UserError } from "#lib/util/index.ts";
import { authenticateRequest, authorizeRoute, rejectCrossSiteRequest } from "./authorization.ts";
import { recordDeniedSender } from "./denied-senders.ts";
import { sendError, toUserError } from "./http.ts";
import { servePage } from "./pages.ts";
import type { RequestContext, Route } from "./route.ts";
import { createRouter } from "./router.ts";
import { routes } from "./routes/index.ts";
import type { Services } from "./services.ts";

const DRAIN_TIMEOUT_MS = 20 * SECOND;

export interface RunningServer {
  /** Stops listening and waits for the requests in progress. */
  close(): Promise<void>;
}

/** Listens on the configured address, and writes the bound port to `config.port`. */
export async function startServer(services: Services, extraRoutes: Route[] = []): Promise<RunningServer> {
  const { config, log } = services;
  const matchRoutes = createRouter([...routes, ...extraRoutes]);

  async function dispatchRequest(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const now = Date.now();
    const path = request.url?.split("?", 1)[0] ?? "/";
    const method = request.method === "HEAD" ? "GET" : request.method;
    const matches = matchRoutes(path);
    if (matches.length === 0 && method === "GET" && !path.startsWith("/api/")) {
      return servePage(services, { request, response, path, now });
    }
    const match = matches.find(({ route }) => route.method === method);
    if (match) services.instruments.timeResponse(`${method} ${match.route.path}`, response);
    rejectCrossSiteRequest(request, config.publicUrl);
    let principal = ANONYMOUS_PRINCIPAL;
    try {
      if (match?.route.access !== "open") principal = await authenticateRequest(services, request, now);
      if (match) authorizeRoute(principal, match.route);
    } catch (error) {
      if (match) await recordDeniedSender(services, { request, path, error, now });
      throw error;
    }
    if (match) {
      if (match.route.access === "ingest") services.disk.checkCapacity();
      const context: RequestContext = {
        services,
        principal,
        params: match.params,
        now,
        request,
        response,
        async readResource(resourcePath) {
          const resource = matchRoutes(resourcePath).find(({ route }) => route.method === "GET");
          return resource?.route.readResponseBody?.({ ...context, params: resource.params });
        },
      };
      return match.route.handleRequest(context);
    }
    if (matches.length === 0) throw new UserError(`No route matches ${path}.`, "not_found", 404);
    const allowed = matches.map(({ route }) => route.method).join(", ");
    response.setHeader("allow", allowed);
    throw new UserError(
      `${request.method} is not allowed on ${path}. Allowed methods: ${allowed}.`,
      "method_not_allowed",
      405,
    );
  }

  /** Returns the route's own error writer, if any. A path with a malformed escape matches no route. */
  function findErrorWriter({ url = "/" }: IncomingMessage): Route["sendErrorResponse"] {
    try {
      return matchRoutes(url.split("?", 1)[0] ?? "/")[0]?.route.sendErrorResponse;
    } catch {
      return undefined;
    }
  }

  // `keepAliveTimeout` exceeds a load balancer's usual 60 s, so that it never reuses a connection that is closing.
  const server = createServer({ keepAliveTimeout: 65 * SECOND }, (request, response) => {
    response.setHeader("x-content-type-options", "nosniff");
    // While draining, ask clients to close: a busy keep-alive connection never becomes idle.
    if (!server.listening) response.setHeader("connection", "close");
    dispatchRequest(request, response).catch((error) => {
      sendError(response, toUserError(error, log), findErrorWriter(request));
    });
  });
  await once(server.listen({ port: config.port, host: config.host, backlog: 4096 }), "listening").catch((error) => {
    const address = `${config.host}:${config.port}`;
    throw new UserError(
      error.code === "EADDRINUSE"
        ? `${address} is already in use. Stop the process that is listening on it, or set another PORT.`
        : `Loadline cannot listen on ${address} (${error.code}). Check HOST and PORT.`,
    );
  });
  config.port = (server.address() as AddressInfo).port;

  return {
    async close() {
      const idleCloseTimer = setInterval(() => server.closeIdleConnections(), 20);
      const drainTimer = setTimeout(() => server.closeAllConnections(), DRAIN_TIMEOUT_MS);
      await once(server.close(), "close");
      clearInterval(idleCloseTimer);
      clearTimeout(drainTimer);
    },
  };
}

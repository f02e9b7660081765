import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { Agent } from "undici";
import { getCallTarget } from "#lib/providers/index.ts";
import { UserError } from "#lib/util/index.ts";
import { describeCall, toLabel } from "../call/call.ts";
import { type CallerResponse, describeFailure, type HttpResponse, ShutdownError } from "../call/wire.ts";
import type { ClientEngine } from "../engine.ts";
import { createErrorResponse, createRejectionResponse } from "../govern/error-responses.ts";
import { checkCallerKey } from "./caller-key.ts";
import { createBodyReader, createTransport, getEndToEndHeaders, sendUpstream } from "./forward.ts";
import { readBody, readInboundHeaders } from "./inbound.ts";
import { createProxyMetrics } from "./metrics.ts";
import { resolveRoute, type Upstream, type UpstreamRoute } from "./upstreams.ts";
import { rejectUpgrade, tunnelWebSocket } from "./websocket.ts";

const createTextResponse = (contentType: string, text: string, status = 200): CallerResponse => ({
  status,
  headers: { "content-type": contentType },
  body: Buffer.from(text),
});

function toErrorResponse(error: unknown): HttpResponse<Uint8Array> {
  if (error instanceof UserError) return createErrorResponse(error.status, error.code, error.message);
  if (error instanceof ShutdownError)
    return createErrorResponse(503, "loadline_shutdown", error.message, { "x-loadline-refused": "shutdown" });
  return createErrorResponse(502, "loadline_unreachable", `Cannot reach the upstream: ${describeFailure(error)}`);
}

/** Serves the proxy's own paths, and sends every other request to its upstream. */
export class ProxyRouter {
  isDraining = false;
  // Callers have their own timeouts, and a reasoning model can be silent for many minutes.
  readonly agent = new Agent({ headersTimeout: 0, bodyTimeout: 0, keepAliveTimeout: 30_000 });
  private readonly send = createTransport(this.agent);
  private readonly metrics = createProxyMetrics(() => this.engine.getStatus());
  private readonly engine: ClientEngine;
  private readonly upstreams: Map<string, Upstream>;
  private readonly callerKey: string | undefined;

  constructor(engine: ClientEngine, upstreams: Map<string, Upstream>, callerKey: string | undefined) {
    this.engine = engine;
    this.upstreams = upstreams;
    this.callerKey = callerKey;
    engine.onRecord = this.metrics.countRecord;
  }

  /** Never rejects. */
  async handleRequest(incoming: IncomingMessage, signal: AbortSignal): Promise<CallerResponse> {
    try {
      const route = this.authorizeRequest(incoming);
      return await (route ? this.forwardRequest(incoming, route, signal) : this.serveLocalPath(incoming.url ?? "/"));
    } catch (error) {
      return toErrorResponse(error);
    }
  }

  /** WebSockets are neither recorded nor paced, but a paused tenant or workload cannot open one. */
  async handleUpgrade(incoming: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    try {
      const route = this.authorizeRequest(incoming);
      if (!route) throw this.createNotFoundError();
      const { headers, context } = readInboundHeaders(incoming, route);
      const expectedMs = this.engine.governor?.getPausedMs({
        tenant: toLabel(context.tenant),
        workload: toLabel(context.workload),
      });
      if (!expectedMs) return await tunnelWebSocket(socket, head, route.url, headers);
      rejectUpgrade(
        socket,
        createRejectionResponse(route.upstream.name, {
          refused: "override",
          reason: "paused",
          expectedMs,
          queuedMs: 0,
        }),
      );
    } catch (error) {
      rejectUpgrade(socket, toErrorResponse(error));
    }
  }

  /** Returns the request's upstream route, or `undefined` for one of the proxy's own paths. */
  private authorizeRequest({ url = "/", headers }: IncomingMessage): UpstreamRoute | undefined {
    // A page in the operator's browser can reach loopback, and a policy's fallbacks spend the operator's own keys.
    if (this.engine.isGoverning && headers.origin)
      throw new UserError("A governing proxy rejects browser requests (the Origin header is set)", "forbidden", 403);
    const route = resolveRoute(this.upstreams, url);
    if (route || !/^\/(healthz|readyz)(\?|$)/.test(url)) checkCallerKey(this.callerKey, headers, !route);
    return route;
  }

  private async forwardRequest(
    incoming: IncomingMessage,
    route: UpstreamRoute,
    signal: AbortSignal,
  ): Promise<CallerResponse> {
    const { method = "GET" } = incoming;
    const { upstream, url } = route;
    const { headers, context } = readInboundHeaders(incoming, route);
    const hasBody = "content-length" in headers || "transfer-encoding" in incoming.headers;
    const body = method === "POST" && getCallTarget(url) ? await readBody(incoming) : hasBody ? incoming : null;
    if (body instanceof Uint8Array) {
      delete headers["content-length"];
      const call = describeCall({ url, headers, body, signal }, context, upstream.name);
      if (call)
        return this.engine.executeCall(
          Object.assign(call, { via: `${incoming.headers.host}/${upstream.name}` }),
          this.send,
        );
    }
    const upstreamResponse = await sendUpstream(this.agent, url, { method, headers, body, signal });
    return {
      status: upstreamResponse.statusCode,
      headers: getEndToEndHeaders(upstreamResponse.headers),
      body: createBodyReader(upstreamResponse.body),
    };
  }

  private async serveLocalPath(requested: string): Promise<CallerResponse> {
    const [path, query] = requested.split("?", 2);
    const createJsonResponse = (payload: object, status?: number) =>
      createTextResponse("application/json", JSON.stringify(payload), status);
    switch (path) {
      case "/healthz":
        return createJsonResponse({ status: "ok" });
      case "/readyz":
        return this.isDraining ? createJsonResponse({ status: "draining" }, 503) : createJsonResponse({ status: "ok" });
      case "/metrics":
        return createTextResponse(this.metrics.contentType, await this.metrics.renderMetrics());
      case "/_loadline/status":
        return createJsonResponse(this.engine.getStatus(new URLSearchParams(query).get("tenant") ?? undefined));
      default:
        throw this.createNotFoundError();
    }
  }

  private createNotFoundError(): UserError {
    const served = [...this.upstreams.keys()].map((name) => `/${name}/...`).join(", ");
    return new UserError(`No such upstream. This proxy serves ${served}`, "not_found", 404);
  }
}

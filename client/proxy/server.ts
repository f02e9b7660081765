import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { Duplex } from "node:stream";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { UserError } from "#lib/util/index.ts";
import type { Policy } from "../api/policy.ts";
import type { EngineOptions } from "../api/types.ts";
import { describeFailure, ShutdownError } from "../call/wire.ts";
import { ClientEngine } from "../engine.ts";
import { parsePolicy } from "../govern/policy-schema.ts";
import { validateCallerKey } from "./caller-key.ts";
import { writeResponse } from "./forward.ts";
import { ProxyRouter } from "./router.ts";
import type { Upstream } from "./upstreams.ts";
import { isWebSocketUpgrade } from "./websocket.ts";

export interface ProxyOptions extends EngineOptions {
  host: string;
  port: number;
  upstreams: Map<string, Upstream>;
  /** If set, callers must send it. Required unless `host` is a loopback address. */
  callerKey?: string;
}

export interface RunningProxy {
  url: string;
  /** Throws for an invalid policy, and then keeps the previous one. */
  setPolicy(policy: Policy): void;
  /** Serves the calls already received for up to `graceMs`, records those that it drops, and ships the records. */
  close(graceMs?: number): Promise<void>;
}

/** The part of the grace period in which queued calls still start. The rest is for them to complete. */
const QUEUE_DRAIN_FRACTION = 0.5;
/** The time for which aborted calls may still write their error responses. */
const ABORT_FLUSH_MS = 500;

export async function startProxy(options: ProxyOptions): Promise<RunningProxy> {
  const { host, port, callerKey } = options;
  const createListenError = (error: unknown) =>
    new UserError(`Cannot listen on ${host} port ${port}: ${describeFailure(error)}`);
  const { address } = await lookup(host || "0.0.0.0").catch((error) => Promise.reject(createListenError(error)));
  validateCallerKey(callerKey, address);

  const engine = new ClientEngine(options);
  const router = new ProxyRouter(engine, options.upstreams, callerKey);
  const activeRequests = new Map<AbortController, Promise<void>>();
  const webSockets = new Set<Duplex>();

  async function serveRequest(incoming: IncomingMessage, response: ServerResponse, signal: AbortSignal): Promise<void> {
    const callerResponse = await router.handleRequest(incoming, signal);
    if (router.isDraining) response.shouldKeepAlive = false;
    // Closing without the last chunk tells the caller that its stream broke.
    await writeResponse(response, callerResponse).catch(() => response.socket?.destroySoon());
  }

  const server = createServer({
    requestTimeout: 0,
    keepAliveTimeout: 65_000,
    shouldUpgradeCallback: isWebSocketUpgrade,
  });
  server.on("request", (incoming, response) => {
    const controller = new AbortController();
    response.on("close", () => {
      if (!response.writableFinished) controller.abort();
      if (router.isDraining) server.closeIdleConnections();
    });
    const served = serveRequest(incoming, response, controller.signal).finally(() => activeRequests.delete(controller));
    activeRequests.set(controller, served);
  });
  server.on("upgrade", (incoming, socket, head) => {
    webSockets.add(socket.on("error", () => socket.destroy()).on("close", () => webSockets.delete(socket)));
    void router.handleUpgrade(incoming, socket, head);
  });

  function abortRequests(): void {
    const reason = new ShutdownError("The proxy shut down before the call completed");
    for (const controller of activeRequests.keys()) controller.abort(reason);
    for (const socket of webSockets) socket.destroy();
  }

  try {
    // The first lease brings the active overrides, which a restart must not bypass.
    await engine.governor?.lease?.waitForFirstRenewal();
    await once(server.listen(port, address), "listening");
  } catch (error) {
    await engine.close();
    throw createListenError(error);
  }
  return {
    url: `http://${address.includes(":") ? `[${address}]` : address}:${(server.address() as AddressInfo).port}`,
    setPolicy: (policy) => engine.governor?.setPolicy(parsePolicy(policy)),
    async close(graceMs = 20_000) {
      router.isDraining = true;
      const timers = [
        setTimeout(() => engine.governor?.shutDown(), graceMs * QUEUE_DRAIN_FRACTION),
        setTimeout(abortRequests, graceMs),
        setTimeout(() => server.closeAllConnections(), graceMs + ABORT_FLUSH_MS),
      ];
      await new Promise((resolve) => server.close(resolve));
      for (const timer of timers) clearTimeout(timer);
      await router.agent.destroy();
      await Promise.all(activeRequests.values());
      // A stream is recorded just after its response ends.
      await yieldToEventLoop();
      await engine.close();
    },
  };
}

import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { UserError } from "#lib/util/index.ts";
import { getDialect } from "../dialects/registry.ts";
import { SimulatedProviderApi, type SimulatedProviderOptions, type SimulatorStats, sendJson } from "./provider.ts";
import { parseEndpoint } from "./requests.ts";

export interface SimulatorOptions extends SimulatedProviderOptions {
  /** Default: a free one. */
  port?: number;
  /** Default 127.0.0.1. */
  host?: string;
}

export interface RunningSimulator {
  /** Anthropic's base URL and Azure's endpoint; OpenAI's base URL is this with `/v1`. */
  url: string;
  getStats(): SimulatorStats;
  close(): Promise<void>;
}

const MAX_BODY_BYTES = 32 * 1024 * 1024;
const PATHS = "POST /v1/chat/completions, /v1/responses, /v1/embeddings or /v1/messages, or GET /stats";

async function* readLimitedBody(request: IncomingMessage) {
  let bytes = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    bytes += chunk.length;
    if (bytes > MAX_BODY_BYTES) throw new UserError("The body is larger than 32 MiB.", "too_large", 413);
    yield chunk;
  }
}

async function routeRequest(
  provider: SimulatedProviderApi,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const [path = ""] = (request.url ?? "").split("?");
  const endpoint = request.method === "POST" ? parseEndpoint(path) : null;
  try {
    if (endpoint) await provider.handleCall(endpoint, request, await text(readLimitedBody(request)), response);
    else if (path === "/stats") sendJson(response, 200, provider.getStats());
    else throw new UserError(`Unknown path. Use ${PATHS}.`, "not_found", 404);
  } catch (error) {
    request.resume();
    if (response.headersSent) return void response.destroy();
    const body = getDialect(endpoint?.provider ?? "openai").buildInvalidRequestBody((error as Error).message);
    sendJson(response, error instanceof UserError ? error.status : 500, body);
  }
}

/** Serves OpenAI's, Azure's and Anthropic's APIs on one port. */
export async function startSimulator(options: SimulatorOptions = {}): Promise<RunningSimulator> {
  const provider = new SimulatedProviderApi(options);
  const server = createServer({ keepAliveTimeout: 120_000 }, (request, response) =>
    routeRequest(provider, request, response),
  );
  await once(server.listen(options.port ?? 0, options.host ?? "127.0.0.1"), "listening");
  const { address, family, port } = server.address() as AddressInfo;
  return {
    url: `http://${family === "IPv6" ? `[${address}]` : address}:${port}`,
    getStats: () => provider.getStats(),
    async close() {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
}

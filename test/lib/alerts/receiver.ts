import { once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

export interface ReceivedRequest {
  at: number;
  path: string;
  headers: IncomingHttpHeaders;
  text: string;
  body: any;
}

export type ReceiverResponse = { status: number; headers?: Record<string, string>; text?: string };

/** Starts a local mock alert receiver. It responds with 200 unless `respond` returns a response. */
export async function startReceiver(
  respond?: (request: ReceivedRequest) => ReceiverResponse | undefined | Promise<ReceiverResponse | undefined>,
) {
  const received: ReceivedRequest[] = [];
  const server = createServer(async (request, response) => {
    const raw = await text(request).catch(() => "");
    const { url: path = "", headers } = request;
    const entry = { at: Date.now(), path, headers, text: raw, body: raw ? JSON.parse(raw) : null };
    received.push(entry);
    const mockResponse = (await respond?.(entry)) ?? { status: 200 };
    response.writeHead(mockResponse.status, mockResponse.headers).end(mockResponse.text);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    received,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

export type Receiver = Awaited<ReturnType<typeof startReceiver>>;

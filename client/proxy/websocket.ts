import { request as httpRequest, type IncomingMessage, STATUS_CODES } from "node:http";
import { request as httpsRequest } from "node:https";
import { type Duplex, pipeline } from "node:stream";
import type { HeaderMap, HttpResponse } from "../call/wire.ts";
import { getEndToEndHeaders } from "./forward.ts";

const UPGRADE_HEADERS = { connection: "Upgrade", upgrade: "websocket" };

export const isWebSocketUpgrade = ({ headers }: IncomingMessage) => headers.upgrade?.toLowerCase() === "websocket";

function writeHead(socket: Duplex, status: number, headers: HeaderMap): void {
  const lines = Object.entries(headers).flatMap(([name, value]) =>
    value.split("\n").map((line) => `${name}: ${line}\r\n`),
  );
  socket.write(`HTTP/1.1 ${status} ${STATUS_CODES[status] ?? ""}\r\n${lines.join("")}\r\n`, "latin1");
}

export function rejectUpgrade(socket: Duplex, { status, headers, body }: HttpResponse<Uint8Array>): void {
  writeHead(socket, status, { ...headers, "content-length": String(body.length), connection: "close" });
  socket.end(body, () => socket.destroy());
}

/**
 * Forwards the handshake to `url`, and then bytes in both directions. A refused handshake is forwarded as it is.
 * Rejects if the upstream cannot be reached.
 */
export function tunnelWebSocket(socket: Duplex, head: Buffer, url: string, headers: HeaderMap): Promise<void> {
  return new Promise((resolve, reject) => {
    const request = url.startsWith("https:") ? httpsRequest : httpRequest;
    const handshake = request(url, { agent: false, headers: { ...headers, ...UPGRADE_HEADERS } });
    socket.once("close", () => handshake.destroy());
    handshake.on("error", reject);
    handshake.on("response", (response) => {
      writeHead(socket, response.statusCode ?? 502, { ...getEndToEndHeaders(response.headers), connection: "close" });
      pipeline(response, socket, () => socket.destroy());
      resolve();
    });
    handshake.on("upgrade", (response, upstream, upstreamHead) => {
      writeHead(socket, 101, { ...getEndToEndHeaders(response.headers), ...UPGRADE_HEADERS });
      socket.write(upstreamHead);
      upstream.setNoDelay().write(head);
      pipeline(socket, upstream, socket, () => upstream.destroy());
      resolve();
    });
    handshake.end();
  });
}

import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { pipeline, type Readable } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import type { Dispatcher } from "undici";
import { isAwsSigned } from "../call/aws-signature.ts";
import type { BodyReader, CallerResponse, HeaderMap, Transport } from "../call/wire.ts";

const HOP_BY_HOP = new Set(
  "connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer transfer-encoding upgrade host expect".split(
    " ",
  ),
);

/** The headers that belong to the message, not to one connection. */
export function getEndToEndHeaders(headers: IncomingHttpHeaders): HeaderMap {
  const retained: HeaderMap = {};
  for (const name in headers) {
    const value = headers[name];
    // Cookies cannot be joined with commas. No header has a line break, so that keeps them apart.
    const joined = Array.isArray(value) ? value.join(name === "set-cookie" ? "\n" : ", ") : value;
    if (joined !== undefined && !HOP_BY_HOP.has(name)) retained[name] = joined;
  }
  for (const headerName of String(headers.connection ?? "").split(","))
    delete retained[headerName.trim().toLowerCase()];
  return retained;
}

export function createBodyReader(stream: Readable): BodyReader {
  const chunks = stream[Symbol.asyncIterator]();
  // An abort before the first read would otherwise be an uncaught error. Reads still see it.
  stream.on("error", () => {});
  return { read: async () => (await chunks.next()).value, cancel: () => void stream.destroy() };
}

export function sendUpstream(dispatcher: Dispatcher, url: string, options: Omit<Dispatcher.RequestOptions, "path">) {
  const pathStart = url.indexOf("/", "https://".length);
  return dispatcher.request({ ...options, origin: url.slice(0, pathStart), path: url.slice(pathStart) });
}

/** The transport for model calls. It decompresses responses so that their usage can be parsed. */
export const createTransport =
  (dispatcher: Dispatcher): Transport =>
  async ({ url, headers, body, signal }) => {
    const identityHeaders = isAwsSigned(headers) ? headers : { ...headers, "accept-encoding": "identity" };
    const response = await sendUpstream(dispatcher, url, { method: "POST", headers: identityHeaders, body, signal });
    const { "content-length": _, "content-encoding": encoding, ...rest } = getEndToEndHeaders(response.headers);
    const decoder = encoding === "br" ? createBrotliDecompress : /^(gzip|deflate)$/.test(encoding ?? "") && createUnzip;
    return {
      status: response.statusCode,
      headers: encoding && !decoder ? { ...rest, "content-encoding": encoding } : rest,
      body: createBodyReader(decoder ? pipeline(response.body, decoder(), () => {}) : response.body),
    };
  };

/** Rejects when a stream breaks, by which time the caller has had its headers. */
export async function writeResponse(
  response: ServerResponse,
  { status, headers, body }: CallerResponse,
): Promise<void> {
  const cookies = headers["set-cookie"]?.split("\n");
  const head = cookies ? { ...headers, "set-cookie": cookies } : headers;
  if (body instanceof Uint8Array) {
    response.writeHead(status, { ...head, "content-length": body.length }).end(body);
    return;
  }
  response.writeHead(status, head).flushHeaders();
  for (let chunk = await body.read(); chunk; chunk = await body.read()) {
    if (response.destroyed) return body.cancel();
    if (!response.write(chunk)) await waitForDrain(response);
  }
  response.end();
}

function waitForDrain(response: ServerResponse): Promise<void> {
  return new Promise((resolve) => {
    const onDone = () => {
      response.off("drain", onDone).off("close", onDone);
      resolve();
    };
    response.on("drain", onDone).on("close", onDone);
  });
}

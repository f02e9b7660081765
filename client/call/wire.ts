/** Header names are lower case. */
export type HeaderMap = Record<string, string>;

export interface OutgoingRequest {
  url: string;
  headers: HeaderMap;
  body: string | Uint8Array;
  signal?: AbortSignal;
}

export interface BodyReader {
  /** The next chunk, or `undefined` at the end. */
  read(): Promise<Uint8Array | undefined>;
  cancel(): void;
}

export interface HttpResponse<Body = BodyReader> {
  status: number;
  statusText?: string;
  headers: HeaderMap;
  body: Body;
}

/** The response returned to the caller: a buffered body, or a stream to forward. */
export type CallerResponse = HttpResponse<Uint8Array | BodyReader>;

/** Makes one HTTP call. The client sends with `fetch`, the proxy with undici; all else is shared. */
export type Transport = (outgoing: OutgoingRequest) => Promise<HttpResponse>;

/** The abort reason of a call that the proxy ends because it is shutting down. */
export class ShutdownError extends Error {}

export const isSuccessStatus = (status: number) => status >= 200 && status < 300;

export const asBuffer = (bytes: Uint8Array) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);

export const decodeBody = (body: string | Uint8Array) => (typeof body === "string" ? body : asBuffer(body).toString());

export async function readAll(body: BodyReader): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  for (let chunk = await body.read(); chunk; chunk = await body.read()) chunks.push(chunk);
  return chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks);
}

/** Node's `fetch` says only "fetch failed" and keeps the reason in `cause`. */
export function describeFailure(error: unknown): string {
  if (!(error instanceof Error)) return "The call failed";
  if (error.name === "AbortError") return "The caller cancelled the call or timed out";
  if (error.cause instanceof Error) return describeFailure(error.cause);
  return error.message || ("code" in error ? String(error.code) : error.name);
}

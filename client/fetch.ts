import type { Context } from "./api/types.ts";
import { describeCall } from "./call/call.ts";
import { detectCallerSdk } from "./call/caller.ts";
import { extractContextHeaders, mergeContexts } from "./call/context.ts";
import {
  type BodyReader,
  type CallerResponse,
  decodeBody,
  type HeaderMap,
  type HttpResponse,
  type Transport,
} from "./call/wire.ts";
import type { ClientEngine } from "./engine.ts";
import { createNonRetryableAiError } from "./govern/ai-error.ts";

type Fetch = typeof globalThis.fetch;

/** A stream is read this far ahead of its caller, so that one which is abandoned still ends and is recorded. */
const READ_AHEAD = new ByteLengthQueuingStrategy({ highWaterMark: 8 << 20 });
const NULL_BODY_STATUSES = new Set([204, 205, 304]);
const NO_BODY: BodyReader = { read: async () => undefined, cancel() {} };

/** Wraps `innerFetch`. Requests that are not model calls are passed to it unchanged. */
export function wrapFetch(engine: ClientEngine, innerFetch: Fetch, getContext: () => Context): Fetch {
  return async (input, requestInit) => {
    const init = input instanceof Request ? await readRequestInit(input, requestInit) : (requestInit ?? {});
    const url = input instanceof Request ? input.url : String(input);
    const headers = toHeaderMap(init.headers instanceof Headers ? init.headers : new Headers(init.headers));
    const headerContext = extractContextHeaders(headers);
    const { body, method, signal } = init;
    const isReadable = method?.toUpperCase() === "POST" && (typeof body === "string" || body instanceof Uint8Array);
    const context = headerContext ? mergeContexts(getContext(), headerContext) : getContext();
    const call = isReadable && describeCall({ url, headers, body, signal: signal ?? undefined }, context);
    if (!call) return innerFetch(input, headerContext ? { ...init, headers } : init);

    // The body may be modified before it is sent.
    delete headers["content-length"];
    let finalUrl = url;
    const send: Transport = async (outgoing) => {
      const response = await innerFetch(outgoing.url, {
        ...init,
        headers: outgoing.headers,
        body: outgoing.body as BodyInit,
      });
      finalUrl = response.url;
      return fromFetchResponse(response);
    };
    const callerResponse = await engine.executeCall(call, send);
    const errorBody = callerResponse.status >= 400 && callerResponse.body instanceof Uint8Array && callerResponse.body;
    if (errorBody && engine.isGoverning && detectCallerSdk(headers, false) === "ai")
      throw createNonRetryableAiError(call, callerResponse, decodeBody(errorBody));
    return Object.defineProperty(toFetchResponse(callerResponse), "url", { value: finalUrl });
  };
}

/** A JSON body inside a `Request` has to be read out of it. Other bodies stay streams. */
async function readRequestInit(request: Request, requestInit: RequestInit | undefined): Promise<RequestInit> {
  const { method, headers, signal, redirect } = request;
  const init = { method, headers, signal, redirect, ...requestInit };
  const isReadable = request.body && init.body === undefined && headers.get("content-type")?.includes("json");
  return isReadable ? { ...init, body: new Uint8Array(await request.arrayBuffer()) } : init;
}

function toHeaderMap(headers: Headers): HeaderMap {
  const map: HeaderMap = {};
  for (const [name, value] of headers) map[name] = value;
  return map;
}

function fromFetchResponse(response: Response): HttpResponse {
  const reader = response.body?.getReader();
  return {
    status: response.status,
    statusText: response.statusText,
    headers: toHeaderMap(response.headers),
    body: reader
      ? { read: async () => (await reader.read()).value, cancel: () => void reader.cancel().catch(() => {}) }
      : NO_BODY,
  };
}

function toFetchResponse({ body, ...init }: CallerResponse): Response {
  if (NULL_BODY_STATUSES.has(init.status)) return new Response(null, init);
  if (body instanceof Uint8Array) return new Response(toReadableStream(body), init);
  const source: UnderlyingDefaultSource<Uint8Array> = {
    async pull(controller) {
      const chunk = await body.read().catch(async (error) => {
        // An error empties the queue, so the caller first gets the time to read what came before it.
        await new Promise(setImmediate);
        throw error;
      });
      if (chunk) controller.enqueue(chunk);
      else controller.close();
    },
    cancel: () => body.cancel(),
  };
  return new Response(new ReadableStream(source, READ_AHEAD), init);
}

/** Quicker than the byte stream that `Response` would make, which copies the body. */
const toReadableStream = (bytes: Uint8Array) =>
  new ReadableStream({
    start(controller) {
      controller.enqueue(bytes);
      controller.close();
    },
  });

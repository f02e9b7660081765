import type { IncomingMessage } from "node:http";
import { UserError } from "#lib/util/index.ts";
import type { Context } from "../api/types.ts";
import { getSignedHeaderNames, isAwsSigned } from "../call/aws-signature.ts";
import { extractContextHeaders, mergeContexts } from "../call/context.ts";
import type { HeaderMap } from "../call/wire.ts";
import { CALLER_KEY_HEADER } from "./caller-key.ts";
import { getEndToEndHeaders } from "./forward.ts";
import type { UpstreamRoute } from "./upstreams.ts";

const MAX_BODY_BYTES = 64 << 20;

function createSignatureError({ upstream }: UpstreamRoute, proxyHost: string | undefined): UserError {
  const endpoint = `http://${new URL(upstream.origin).host}${upstream.path}`;
  return new UserError(
    `An AWS signature (SigV4) covers the host and path, so it cannot be forwarded from /${upstream.name}/, and the proxy holds no credentials to sign again. ` +
      `Set the SDK's endpoint to ${endpoint} and its HTTP proxy to http://${proxyHost}, or use a Bedrock API key.`,
    "loadline_signature_unsupported",
  );
}

/** Splits a request's headers into those for the upstream and the call's context. */
export function readInboundHeaders(
  incoming: IncomingMessage,
  route: UpstreamRoute,
): { headers: HeaderMap; context: Context } {
  const headers = getEndToEndHeaders(incoming.headers);
  const signedNames = isAwsSigned(headers) ? getSignedHeaderNames(headers) : undefined;
  if (signedNames && !route.isAbsoluteForm) throw createSignatureError(route, incoming.headers.host);
  if (signedNames?.includes(CALLER_KEY_HEADER)) {
    const message = `The AWS signature covers ${CALLER_KEY_HEADER}, which is never forwarded. Send the key as the password in the proxy's URL.`;
    throw new UserError(message, "loadline_signature_unsupported");
  }
  // Removing a signed context header would invalidate the signature.
  const signedHeaders = signedNames && Object.entries(headers).filter(([name]) => signedNames.includes(name));
  const context = mergeContexts(extractContextHeaders(headers));
  return { headers: signedHeaders ? Object.assign(headers, Object.fromEntries(signedHeaders)) : headers, context };
}

export function readBody(incoming: IncomingMessage): Promise<Uint8Array> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const rejectOversize = () =>
      reject(new UserError("The request body exceeds the 64 MiB limit for a model call", "too_large", 413));
    if (Number(incoming.headers["content-length"]) > MAX_BODY_BYTES) return rejectOversize();
    incoming.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size > MAX_BODY_BYTES) rejectOversize();
      else chunks.push(chunk);
    });
    incoming.on("end", () => resolve(Buffer.concat(chunks))).on("error", reject);
  });
}

import { MINUTE } from "#lib/util/pure.ts";
import type { HeaderMap } from "./wire.ts";

/** AWS rejects a signature after 5 minutes; the rest is a margin for clock skew. */
export const MAX_SIGNATURE_AGE_MS = 4 * MINUTE;

/** Whether the request has a Signature Version 4, which covers its host, path, body and some headers. */
export const isAwsSigned = (headers: HeaderMap) => headers.authorization?.startsWith("AWS4-") ?? false;

export const getSignedHeaderNames = (headers: HeaderMap) =>
  /SignedHeaders=([^,\s]+)/.exec(headers.authorization ?? "")?.[1]?.split(";") ?? [];

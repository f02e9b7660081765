import { hash, timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { BlockList, isIPv6 } from "node:net";
import { UserError } from "#lib/util/index.ts";

export const CALLER_KEY_HEADER = "x-loadline-key";
const MIN_KEY_LENGTH = 16;

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

/** Throws unless `key` is acceptable for a proxy that listens on `address`. */
export function validateCallerKey(key: string | undefined, address: string): void {
  if (key !== undefined && key.length < MIN_KEY_LENGTH)
    throw new UserError(`LOADLINE_PROXY_KEY must have at least ${MIN_KEY_LENGTH} characters.`);
  if (key !== undefined || LOOPBACK.check(address, isIPv6(address) ? "ipv6" : "ipv4")) return;
  throw new UserError(
    `${address} is not a loopback address, so the proxy needs a caller key. Set LOADLINE_PROXY_KEY, and have callers send it in the ${CALLER_KEY_HEADER} header.`,
  );
}

/** Returns the token of Bearer credentials, or the password of Basic ones. */
function parseCredentials(header: string | undefined): string | undefined {
  const [, scheme, value] = /^(basic|bearer) +(.+)$/i.exec(header ?? "") ?? [];
  if (!value || scheme?.toLowerCase() === "bearer") return value;
  return Buffer.from(value, "base64")
    .toString()
    .replace(/^[^:]*:/, "");
}

/** `Authorization` counts only if `isLocalPath`; on any other path it is forwarded, and belongs to the provider. */
export function checkCallerKey(key: string | undefined, headers: IncomingHttpHeaders, isLocalPath: boolean): void {
  if (key === undefined) return;
  const candidate =
    headers[CALLER_KEY_HEADER] ??
    parseCredentials(headers["proxy-authorization"] ?? (isLocalPath ? headers.authorization : undefined));
  const digestKey = (text: string) => hash("sha256", text, "buffer");
  if (typeof candidate === "string" && timingSafeEqual(digestKey(candidate), digestKey(key))) return;
  const problem = candidate === undefined ? "missing" : "wrong";
  throw new UserError(
    `The proxy's caller key is ${problem}. Send it in the ${CALLER_KEY_HEADER} header.`,
    "loadline_unauthorized",
    401,
  );
}

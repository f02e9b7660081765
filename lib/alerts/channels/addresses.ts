import { lookup } from "node:dns/promises";
import { BlockList, isIP, isIPv6 } from "node:net";
import { UserError } from "#lib/util/index.ts";

// Cloud metadata services serve credentials on these. Loopback and private ranges are allowed: receivers run there.
const BLOCKED_ADDRESSES = new BlockList();
BLOCKED_ADDRESSES.addSubnet("169.254.0.0", 16);
BLOCKED_ADDRESSES.addSubnet("fe80::", 10, "ipv6");
BLOCKED_ADDRESSES.addSubnet("64:ff9b::a9fe:0", 112, "ipv6");
BLOCKED_ADDRESSES.addAddress("fd00:ec2::254", "ipv6");
BLOCKED_ADDRESSES.addAddress("100.100.100.200");

export const getHostname = (url: URL) => url.hostname.replace(/^\[|\]$/g, "");

/** Throws if `host` is a link-local or metadata address. Hostnames are checked after resolution. */
export function checkChannelAddress(host: string) {
  if (isIP(host) && BLOCKED_ADDRESSES.check(host.replace(/%.*/, ""), isIPv6(host) ? "ipv6" : "ipv4"))
    throw new UserError(`${host} is a link-local or metadata address, which is not allowed for channels`);
}

/** Resolves and checks `host`. Callers connect to the returned addresses, which prevents DNS rebinding. */
export async function resolveAllowedAddresses(host: string, resolve = (name: string) => lookup(name, { all: true })) {
  const addresses = await resolve(host);
  for (const { address } of addresses) checkChannelAddress(address);
  return addresses;
}

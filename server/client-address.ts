import type { IncomingMessage } from "node:http";
import { BlockList, isIPv6 } from "node:net";

const PRIVATE_SUBNETS = { "127.0.0.0": 8, "10.0.0.0": 8, "172.16.0.0": 12, "192.168.0.0": 16, "::1": 128, "fc00::": 7 };

const getFamily = (address: string) => (isIPv6(address) ? "ipv6" : "ipv4");
const privateAddresses = new BlockList();
for (const [subnet, prefixLength] of Object.entries(PRIVATE_SUBNETS))
  privateAddresses.addSubnet(subnet, prefixLength, getFamily(subnet));

/**
 * Each proxy appends its peer's address to X-Forwarded-For. The last `proxyHops` peers are trusted as proxies, or by
 * default the last ones that have loopback or private addresses.
 */
export function getClientAddress({ headers, socket }: IncomingMessage, proxyHops: number | undefined): string {
  const forwarded = String(headers["x-forwarded-for"] ?? "").split(",");
  const addresses = [...forwarded, socket.remoteAddress ?? ""]
    // Some proxies add the client's port, which changes with every connection.
    .map((address) =>
      address
        .trim()
        .replace(/^\[(.*)\]:\d+$|^([\d.]+):\d+$/, "$1$2")
        .slice(0, 64),
    )
    .filter(Boolean);
  if (proxyHops !== undefined) return addresses.at(-1 - proxyHops) ?? addresses.at(-1) ?? "";
  return addresses.findLast((address) => !privateAddresses.check(address, getFamily(address))) ?? addresses[0] ?? "";
}

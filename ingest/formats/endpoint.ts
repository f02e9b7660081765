import { getEndpointAccount, type ProviderEndpoint, parseProviderUrl } from "#lib/providers/index.ts";
import { memoizeByKey } from "#lib/util/index.ts";

/** A label that the address does not determine is omitted, so that spreading the scope keeps the sender's value. */
export interface QuotaScope {
  provider?: string;
  account?: string;
  region?: string;
}

/** Parses a sender's base URL, which may lack its scheme. */
export function parseBaseUrl(address: string): URL | null {
  const url = address.includes("://") ? address : `https://${address}`;
  return URL.parse(url);
}

const parseCachedEndpoint = memoizeByKey((address): ProviderEndpoint => {
  const url = parseBaseUrl(address);
  return url ? parseProviderUrl(url) : {};
});

/** The quota labels that `address` determines. SDKs report their own vendor as the provider, whatever their base URL. */
export function getQuotaScope(address: string | undefined, model: string): QuotaScope {
  if (!address) return {};
  const endpoint = parseCachedEndpoint(address.split("?", 1)[0] ?? address);
  const { provider, region } = endpoint;
  const account = getEndpointAccount(endpoint, model);
  return { ...(provider && { provider }), ...(account && { account }), ...(region && { region }) };
}

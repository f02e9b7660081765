import { PROVIDER_PROFILES } from "./profiles/registry.ts";

/** The labels that a provider's API URL determines. */
export interface ProviderEndpoint {
  /** Undefined when no profile's `hosts` match. */
  provider?: string;
  region?: string;
  /** The Azure resource in the hostname. */
  resource?: string;
  /** The Azure deployment in the path, whatever the host. */
  deployment?: string;
  /** An endpoint that has quotas of its own, such as Bedrock's `mantle`. */
  endpoint?: string;
}

const DEPLOYMENT_PATH = /\/openai\/deployments\/([^/]+)/;

const LOCATION_PATH = /\/locations\/(?!global\/)([a-z0-9-]+)\/publishers\//;

/** Matches `hostname` against the `hosts` of every profile. */
export function parseProviderUrl({ hostname, pathname }: Pick<URL, "hostname" | "pathname">): ProviderEndpoint {
  const deployment = DEPLOYMENT_PATH.exec(pathname)?.[1];
  for (const { id, hosts } of PROVIDER_PROFILES) {
    for (const host of hosts) {
      const match = host.exec(hostname);
      if (!match) continue;
      const { region = LOCATION_PATH.exec(pathname)?.[1], resource, endpoint } = match.groups ?? {};
      return { provider: id, region, resource, deployment, endpoint };
    }
  }
  return { deployment };
}

/** Returns the `account` label that a URL determines. At Azure the deployment is `model`, unless the path names one. */
export function getEndpointAccount(
  { resource, deployment, endpoint }: ProviderEndpoint,
  model: string,
): string | undefined {
  return resource === undefined ? (deployment ?? endpoint) : `${resource}/${deployment ?? model}`;
}

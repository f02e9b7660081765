import type { Episode } from "#lib/analysis/index.ts";

export interface TenantContribution {
  tenant: string;
  episodes: number;
  /** The episode that it added most to, and its share of demand before and during it. */
  worst: { episode: Episode; before: number | null; during: number };
}

/** Tenants that added load in episodes, ranked by the throttling or impact that it accounts for. */
export function findTopContributors(episodes: Episode[]): TenantContribution[] {
  const contributions = episodes
    // Provider-side causes are not attributed to tenants.
    .filter(({ cause }) => cause !== "capacity" && cause !== "under_quota")
    .flatMap((episode) =>
      episode.contributors
        .filter(({ label }) => label === "tenant")
        .map(({ value, share, share_before, excess_share }) => ({
          tenant: value,
          weight: Math.max(episode.throttled, episode.impacted_requests) * excess_share,
          worst: { episode, before: share_before, during: share },
        })),
    )
    .sort((a, b) => b.weight - a.weight);

  const totalsByTenant = new Map<string, TenantContribution & { weight: number }>();
  for (const { tenant, weight, worst } of contributions) {
    const sum = totalsByTenant.get(tenant) ?? { tenant, worst, episodes: 0, weight: 0 };
    totalsByTenant.set(tenant, { ...sum, episodes: sum.episodes + 1, weight: sum.weight + weight });
  }
  return [...totalsByTenant.values()].sort((a, b) => b.weight - a.weight);
}

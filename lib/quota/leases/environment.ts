import { CHARGES, resolveMergedPool } from "#lib/model/index.ts";
import { getPoolProvider, normalizeProvider, resolveQuotaKey } from "#lib/providers/index.ts";
import type { Store } from "#lib/query/index.ts";
import type { Settings } from "#lib/settings/index.ts";
import { CUBES, scanRollups, toEpochMinute } from "#lib/storage/index.ts";
import { MINUTE, SECOND } from "#lib/util/index.ts";
import { mapQuotaKinds, type QuotaAmounts, type QuotaKind } from "./amounts.ts";
import type { QuotaEnvironment } from "./types.ts";

const WINDOW_MS = 30 * SECOND;
const MAX_LAG_MS = 2 * MINUTE;

/** The limit that each charge counts against, and the charge per minute that equals one unit of that limit. */
const CHARGE_UNITS: Record<(typeof CHARGES)[number], [QuotaKind, number]> = {
  requests: ["rpm", 1],
  tokens: ["tpm", 1],
  input: ["input_tpm", 1],
  output: ["output_tpm", 1],
  us: ["concurrency", MINUTE * 1000],
};

/** Returns each quota's per-minute usage by calls that no governor controls, over its latest complete `WINDOW_MS`. */
export async function readUngovernedUsage(store: Store, now: number): Promise<Map<string, QuotaAmounts>> {
  const { merges, splits } = await store.settings.getSnapshot();
  const firstMinute = toEpochMinute(now - MAX_LAG_MS - WINDOW_MS);
  const unmergedPools: string[] = [];
  const { cells, groups, starts } = await scanRollups(store, {
    cube: CUBES.load,
    edges: [firstMinute, toEpochMinute(now) + 1],
    perMinuteFrom: firstMinute,
    measures: CHARGES.flatMap((name) => [`charged_${name}`, `governed_${name}`] as const),
    getGroupIndex: ({ kind, pool }) => (kind === "load" ? unmergedPools.push(pool ?? "") - 1 : -1),
  });

  const usage = new Map<string, QuotaAmounts>();
  for (let cell = 0; cell < cells.count; cell++) {
    const pool = unmergedPools[groups[cell] ?? 0] ?? "";
    const windowEnd = now - Math.min(store.lag.current.pools.get(pool) ?? 0, MAX_LAG_MS);
    // A minute's charge is assumed to be spread evenly over the part of it that has been received.
    const start = (starts[cell] ?? 0) * MINUTE;
    const end = Math.min(start + MINUTE, windowEnd);
    const overlapMs = end - Math.max(start, windowEnd - WINDOW_MS);
    if (overlapMs <= 0) continue;
    const amounts = usage.getOrInsertComputed(resolveQuotaKey(resolveMergedPool(pool, merges), splits), () => ({}));
    for (const name of CHARGES) {
      const [kind, unitSize] = CHARGE_UNITS[name];
      const charge = cells.getSum(cell, `charged_${name}`) - cells.getSum(cell, `governed_${name}`);
      amounts[kind] = (amounts[kind] ?? 0) + ((charge / unitSize) * (overlapMs / (end - start)) * MINUTE) / WINDOW_MS;
    }
  }
  return usage;
}

export function createQuotaEnvironment(
  { aliases, merges, splits, limits, saved }: Settings,
  ungovernedUsage: ReadonlyMap<string, QuotaAmounts>,
): QuotaEnvironment {
  const getQuotaKey = (pool: string) => resolveQuotaKey(pool, splits);
  const limitsByQuota = Map.groupBy(limits, ([pool]) => getQuotaKey(pool));
  return {
    resolvePool(pool) {
      const provider = getPoolProvider(pool);
      return resolveMergedPool(normalizeProvider(provider, aliases) + pool.slice(provider.length), merges);
    },
    getQuotaKey,
    getConfiguredLimits: (quotaKey) =>
      mapQuotaKinds((kind) =>
        Math.min(...(limitsByQuota.get(quotaKey) ?? []).flatMap(([, poolLimits]) => poolLimits[kind]?.value ?? [])),
      ),
    getUngovernedUsage: (quotaKey) => ungovernedUsage.get(quotaKey) ?? {},
    getCountingOverrides(pool) {
      const provider = getPoolProvider(pool);
      return saved.counting
        .filter((rule) => rule.provider === normalizeProvider(provider, aliases))
        .filter(({ account }) => account === null || pool.startsWith(`${provider}/${account}/`))
        .map(({ updated_at: _updatedAt, ...rule }) => ({ ...rule, provider }));
    },
  };
}

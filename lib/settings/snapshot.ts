import { LIMIT_KINDS, type LimitKind } from "#lib/model/index.ts";
import type { PriceOverride } from "#lib/providers/index.ts";
import { resolveFilterAliases, resolvePoolAlias, resolvePriceAliases } from "./normalize.ts";
import type { Budget, SavedSettings } from "./schemas.ts";

/** `as_of` is when it was configured, in epoch milliseconds. */
export type ConfiguredLimits = Partial<Record<LimitKind, { value: number; as_of: number }>>;

/** The settings, indexed for ingest and queries. Object identity is stable until a setting changes. */
export interface Settings {
  /** Lower-case name to provider. */
  aliases: ReadonlyMap<string, string>;
  /** Source pool to merge target, resolved transitively. */
  merges: ReadonlyMap<string, string>;
  /** The pools that do not share the quota that their provider documents for them. */
  splits: ReadonlySet<string>;
  /** By merge target. A limit that the target lacks is inherited from a pool merged into it. */
  limits: ReadonlyMap<string, ConfiguredLimits>;
  prices: readonly PriceOverride[];
  budgets: readonly Budget[];
  /** The installation's reporting time zone. */
  timezone: string;
  /** `max_wait_ms` by workload; the key `null` applies to all other workloads. */
  maxWaits: ReadonlyMap<string | null, number>;
  saved: SavedSettings;
}

/** Returns the successive merge targets of `pool`, stopping at the end of the chain or at a cycle. */
export function resolveMergeChain(directMerges: ReadonlyMap<string, string>, pool: string): string[] {
  const chain = new Set<string>();
  for (let next = directMerges.get(pool); next !== undefined && !chain.has(next); next = directMerges.get(next))
    chain.add(next);
  return [...chain];
}

export function buildSettingsSnapshot(saved: SavedSettings): Settings {
  const aliases = new Map(saved.aliases.map(({ alias, provider }) => [alias, provider]));
  const directMerges = new Map(saved.merges.map(({ pool, into }) => [pool, into]));
  const merges = new Map(saved.merges.map(({ pool }) => [pool, resolveMergeChain(directMerges, pool).at(-1) ?? pool]));

  const limits = new Map<string, ConfiguredLimits>();
  const unmergedFirst = saved.limits.toSorted((a, b) => Number(merges.has(a.pool)) - Number(merges.has(b.pool)));
  // A limit that was set before its provider got an alias follows the traffic to the new name.
  const aliased =
    aliases.size === 0 ? [] : unmergedFirst.map((entry) => ({ ...entry, pool: resolvePoolAlias(entry.pool, aliases) }));
  for (const entry of [...unmergedFirst, ...aliased]) {
    const pool = merges.get(entry.pool) ?? entry.pool;
    const configured = limits.get(pool) ?? {};
    for (const kind of LIMIT_KINDS) {
      const value = entry[kind];
      if (value != null) configured[kind] ??= { value, as_of: Date.parse(entry.updated_at) };
    }
    limits.set(pool, configured);
  }

  const prices = resolvePriceAliases(saved.prices, aliases);
  const budgets = saved.budgets.map((budget) => ({ ...budget, filter: resolveFilterAliases(budget.filter, aliases) }));
  const splits = new Set(saved.splits.map(({ pool }) => pool));
  const timezone = saved.reporting[0]?.timezone ?? "UTC";
  const maxWaits = new Map(
    saved.waits.map(({ workload, max_wait_ms }) => [workload === "*" ? null : workload, max_wait_ms]),
  );
  return { maxWaits, timezone, aliases, merges, splits, limits, prices, budgets, saved };
}

import type { Dimension, Filter } from "#lib/model/index.ts";
import { getPoolProvider, normalizePoolName, normalizeProvider, type PriceOverride } from "#lib/providers/index.ts";

type Aliases = ReadonlyMap<string, string>;

/** Normalizes `pool` as the labels of a record are, with the user's `aliases`. */
export function resolvePoolAlias(pool: string, aliases?: Aliases): string {
  const provider = getPoolProvider(pool);
  return normalizePoolName(normalizeProvider(provider, aliases) + pool.slice(provider.length));
}

/** Returns `filter` with each value replaced by those that `replaceValue` returns for it. */
export function mapFilterValues(
  filter: Filter,
  replaceValue: (dimension: Dimension, value: string) => string[],
): Filter {
  const entries = Object.entries(filter).map(([dimension, condition = []]) => {
    const mapValues = (values: readonly (string | null)[]) => [
      ...new Set(values.flatMap((value) => (value === null ? [null] : replaceValue(dimension as Dimension, value)))),
    ];
    return [dimension, Array.isArray(condition) ? mapValues(condition) : { not: mapValues(condition.not) }];
  });
  return Object.fromEntries(entries);
}

/** Normalizes one value of `dimension` as ingest does. */
export function normalizeLabelValue(dimension: Dimension, value: string, aliases?: Aliases): string {
  if (dimension === "provider") return normalizeProvider(value, aliases);
  if (dimension === "pool") return resolvePoolAlias(value.trim(), aliases);
  return dimension === "service_tier" ? value.trim().toLowerCase() : value.trim();
}

/** An aliased provider matches under both names, because records from before the alias keep the old one. */
export const resolveFilterAliases = (filter: Filter, aliases: Aliases) =>
  mapFilterValues(filter, (dimension, value) => [
    normalizeLabelValue(dimension, value),
    normalizeLabelValue(dimension, value, aliases),
  ]);

/** Appends a copy of each of `prices` whose provider has an alias, under the provider that the alias names. */
export const resolvePriceAliases = (prices: readonly PriceOverride[], aliases: Aliases): PriceOverride[] => [
  ...prices,
  ...prices.flatMap((price) => {
    const provider = aliases.get(price.provider);
    return provider === undefined ? [] : [{ ...price, provider }];
  }),
];

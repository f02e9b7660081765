import { type Dimension, type Filter, isAttemptDimension, type Labels, POOL_LABELS } from "#lib/model/index.ts";
import {
  getPoolName,
  matchesCountingOverride,
  matchesPriceOverride,
  normalizeProvider,
  resolveQuotaKey,
} from "#lib/providers/index.ts";
import {
  mapFilterValues,
  normalizeLabelValue,
  resolveFilterAliases,
  resolvePoolAlias,
  resolvePriceAliases,
  type Setting,
  type SettingKind,
} from "#lib/settings/index.ts";
import { DAY, formatIsoTime, HOUR } from "#lib/util/index.ts";
import { runQuery } from "./metrics/query.ts";
import type { Store } from "./store.ts";

const LOOKBACK_DAYS = 35;
const MAX_COMPARED_VALUES = 20_000;
const NO_TRAFFIC = `No traffic of the last ${LOOKBACK_DAYS} days matches`;

/** Returns `value`, or its spelling in `knownValues` if that differs only in case. */
function findSpelling(value: string, knownValues: readonly (string | null | undefined)[]): string {
  if (knownValues.includes(value)) return value;
  return knownValues.find((known) => known?.toLowerCase() === value.toLowerCase()) ?? value;
}

/** Compares settings with recent traffic, so that one which could never apply is corrected or reported. */
export class TrafficMatcher {
  private poolLabels: Promise<Labels[]> | undefined;
  private readonly store: Store;
  private readonly now: number;

  constructor(store: Store, now: number) {
    this.store = store;
    this.now = now;
  }

  /** Resolves the aliases in `setting`, and spells its names as the traffic does. */
  async normalizeSetting<Kind extends SettingKind>(kind: Kind, setting: Setting<Kind>): Promise<Setting<Kind>> {
    const { aliases } = await this.store.settings.getSnapshot();
    if (kind === "counting")
      return { ...setting, provider: normalizeProvider((setting as Setting<"counting">).provider, aliases) };
    if (kind === "limits" || kind === "splits") {
      const pool = resolvePoolAlias((setting as Setting<"limits">).pool, aliases);
      return { ...setting, pool: findSpelling(pool, (await this.listPoolLabels()).map(getPoolName)) };
    }
    if (kind === "prices") {
      const price = setting as Setting<"prices">;
      const known = await this.listPoolLabels();
      const model = findSpelling(
        price.model,
        known.map((labels) => labels.model),
      );
      const account =
        price.account &&
        findSpelling(
          price.account,
          known.map((labels) => labels.account),
        );
      return { ...setting, provider: normalizeProvider(price.provider, aliases), model, account };
    }
    if (kind !== "budgets") return setting;
    const { filter } = setting as Setting<"budgets">;
    const knownValues = new Map<Dimension, (string | null | undefined)[]>();
    for (const dimension of Object.keys(filter) as Dimension[]) {
      const rows = isAttemptDimension(dimension) ? [] : await this.queryTraffic([dimension]);
      knownValues.set(
        dimension,
        rows.map((row) => row[dimension] as string | null),
      );
    }
    const spellValue = (dimension: Dimension, value: string) => {
      const [sent, resolved] = [normalizeLabelValue(dimension, value), normalizeLabelValue(dimension, value, aliases)];
      const known = knownValues.get(dimension) ?? [];
      // Records from before an alias keep the old name, which `resolveFilterAliases` extends to the new one.
      return [findSpelling(known.includes(sent) ? sent : resolved, known)];
    };
    return { ...setting, filter: mapFilterValues(filter, spellValue) };
  }

  /** Returns a warning if `setting` applies to no recent traffic, otherwise `null`. */
  async findWarning<Kind extends SettingKind>(kind: Kind, setting: Setting<Kind>): Promise<string | null> {
    const { aliases, merges, splits } = await this.store.settings.getSnapshot();
    if (kind === "budgets") {
      const [total] = await this.queryTraffic(
        [],
        resolveFilterAliases((setting as Setting<"budgets">).filter, aliases),
      );
      return total?.attempts ? null : `${NO_TRAFFIC} this budget's filter.`;
    }
    if (kind === "counting") {
      const isUsed = (await this.listPoolLabels()).some((labels) =>
        matchesCountingOverride(setting as Setting<"counting">, labels),
      );
      return isUsed ? null : `${NO_TRAFFIC} this rule's provider, model and account.`;
    }
    if (kind === "limits" || kind === "splits") {
      const { pool } = setting as Setting<"limits">;
      const resolveQuota = (name: string) => resolveQuotaKey(merges.get(name) ?? name, splits);
      const names = [pool, resolvePoolAlias(pool, aliases)].map(resolveQuota);
      const isUsed = (await this.listPoolLabels()).some((labels) => names.includes(resolveQuota(getPoolName(labels))));
      return isUsed ? null : `${NO_TRAFFIC} the pool ${pool}.`;
    }
    if (kind !== "prices") return null;
    const prices = resolvePriceAliases([{ ...(setting as Setting<"prices">), valid_from: null }], aliases);
    const isUsed = (await this.listPoolLabels()).some((labels) =>
      prices.some((price) => matchesPriceOverride(price, { ts: this.now, labels })),
    );
    return isUsed ? null : `${NO_TRAFFIC} this price's provider, model, account and tier.`;
  }

  private listPoolLabels(): Promise<Labels[]> {
    this.poolLabels ??= this.queryTraffic([...POOL_LABELS]) as Promise<Labels[]>;
    return this.poolLabels;
  }

  private async queryTraffic(group_by: Dimension[], filter: Filter = {}) {
    const range = { from: formatIsoTime(this.now - LOOKBACK_DAYS * DAY), to: formatIsoTime(this.now + HOUR) };
    const query = { ...range, group_by, filter, limit: MAX_COMPARED_VALUES, timezone: "UTC" };
    return (await runQuery(this.store, { metrics: ["attempts"], ...query }, this.now)).rows;
  }
}

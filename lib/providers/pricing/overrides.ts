import type { Labels, PricingDetails } from "#lib/model/index.ts";
import { getBaseModel } from "../names.ts";
import { type ModelRates, toRates } from "./rates.ts";

/** Dollars a million tokens. Cache tokens with no price of their own cost what other input does. */
export interface PriceOverride {
  provider: string;
  /** Compared without case. It also covers the model's dated names. */
  model: string;
  /** `null` is every tier that has no override of its own. */
  service_tier: string | null;
  /** `null` is every account that has no override of its own. */
  account?: string | null;
  /** ISO 8601. The override covers calls from this time on. */
  valid_from?: string | null;
  input_mtok: number;
  output_mtok: number;
  cache_read_mtok: number | null;
  cache_write_mtok: number | null;
}

/** What selects the price of a call. */
export interface PricedCall {
  ts: number;
  labels: Pick<Labels, "provider" | "model" | "service_tier"> & Partial<Pick<Labels, "account" | "region">>;
  pricing?: PricingDetails | null;
}

export interface ResolvedOverride {
  account: string | null;
  validFrom: number;
  /** The override is for the call's own tier, so no tier multiplier applies. */
  isForTier: boolean;
  isForExactModel: boolean;
  rates: ModelRates | null;
}

/** Returns the `overrides` that can price `model` on `tier`, in order of precedence. */
export function resolveOverrides(
  overrides: readonly PriceOverride[],
  provider: string,
  model: string,
  tier: string,
): ResolvedOverride[] {
  const name = model.toLowerCase();
  const unprefixed = name.startsWith(`${provider}/`) ? name.slice(provider.length + 1) : name;
  return overrides
    .filter(
      (override) =>
        override.provider === provider &&
        [name, unprefixed, getBaseModel(unprefixed)].includes(override.model.toLowerCase()) &&
        (override.service_tier ?? tier) === tier,
    )
    .map((override) => ({
      account: override.account ?? null,
      validFrom: override.valid_from ? Date.parse(override.valid_from) : Number.MIN_SAFE_INTEGER,
      isForTier: override.service_tier !== null,
      isForExactModel: override.model.toLowerCase() === name,
      rates: toRates({
        input_mtok: override.input_mtok,
        output_mtok: override.output_mtok,
        cache_read_mtok: override.cache_read_mtok ?? undefined,
        cache_write_mtok: override.cache_write_mtok ?? undefined,
      }),
    }))
    .sort(
      (a, b) =>
        Number(b.account !== null) - Number(a.account !== null) ||
        Number(b.isForTier) - Number(a.isForTier) ||
        Number(b.isForExactModel) - Number(a.isForExactModel) ||
        b.validFrom - a.validFrom,
    );
}

export function findOverride(candidates: readonly ResolvedOverride[], call: PricedCall): ResolvedOverride | undefined {
  for (const candidate of candidates) {
    if (candidate.validFrom <= call.ts && (candidate.account === null || candidate.account === call.labels.account))
      return candidate;
  }
  return undefined;
}

/** Whether `override` can affect the cost of `call`, under any of the models that served it. */
export function matchesPriceOverride(override: PriceOverride, call: PricedCall): boolean {
  const { labels, pricing } = call;
  return [labels.model, pricing?.model, ...(pricing?.iterations ?? []).map(({ model }) => model)].some(
    (model) =>
      model &&
      findOverride(resolveOverrides([override], labels.provider ?? "", model, labels.service_tier ?? ""), call),
  );
}

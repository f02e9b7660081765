import type { Usage } from "@pydantic/genai-prices";
import type { PricedParts, TokenCounts } from "#lib/model/index.ts";
import { memoizeByKey } from "#lib/util/index.ts";
import { getBaseModel } from "../names.ts";
import type { RegionalPremium } from "../profile.ts";
import { getProviderProfile } from "../profiles/registry.ts";
import { TOKEN_COUNT_FIELDS } from "../usage/read.ts";
import { createListSchedule, getTierMultiplier, type ListPrice, type PriceSchedule } from "./list-prices.ts";
import {
  findOverride,
  type PricedCall,
  type PriceOverride,
  type ResolvedOverride,
  resolveOverrides,
} from "./overrides.ts";
import { calculateUsageCost } from "./rates.ts";

export interface PriceableAttempt extends TokenCounts, PricedCall {}

/** Everything that can price one model of one provider on one tier. */
interface ModelPrices {
  overrides: readonly ResolvedOverride[];
  schedule: PriceSchedule | null;
  tierMultiplier: number | null;
  premiums: readonly RegionalPremium[];
}

type PriceLookup = (labels: PricedCall["labels"], model: string) => ModelPrices;

const MAX_CACHED_MODELS = 20_000;

/** Caches prices by tier, provider and model. Senders choose all three, so it is cleared above `MAX_CACHED_MODELS`. */
function createPriceLookup(overrides: readonly PriceOverride[]): PriceLookup {
  let modelCount = 0;
  const createCache = () =>
    memoizeByKey((tier) =>
      memoizeByKey((provider) =>
        memoizeByKey((model): ModelPrices => {
          modelCount++;
          return {
            overrides: resolveOverrides(overrides, provider, model, tier),
            schedule: createListSchedule(provider, model, tier),
            tierMultiplier: getTierMultiplier(provider, model, tier),
            premiums: getProviderProfile(provider).regionalPremiums.filter((premium) =>
              premium.model.test(model.toLowerCase()),
            ),
          };
        }),
      ),
    );
  let cache = createCache();
  return ({ provider, service_tier }, model) => {
    if (modelCount > MAX_CACHED_MODELS) [modelCount, cache] = [0, createCache()];
    return cache(service_tier ?? "")(provider ?? "")(model);
  };
}

const lookUpListPrices = createPriceLookup([]);
const lookupByOverrides = new WeakMap<readonly PriceOverride[], PriceLookup>();

/**
 * Chooses between the requested model and the one that the response names. The latter wins, unless only the former
 * has a price, or it has an override, or it qualifies the latter, as Bedrock's `global.anthropic.` does.
 */
function selectModelPrices(call: PricedCall, lookUpPrices: PriceLookup): ModelPrices {
  const { provider, model } = call.labels;
  const requested = lookUpPrices(call.labels, model ?? "");
  const servedModel = call.pricing?.model;
  if (servedModel === undefined) return requested;
  const served = lookUpPrices(call.labels, servedModel);
  const isQualified = provider !== "azure" && requested.schedule !== null && model?.includes(getBaseModel(servedModel));
  if (findOverride(requested.overrides, call)) return { ...served, overrides: requested.overrides };
  if (findOverride(served.overrides, call)) return served;
  return isQualified || served.schedule === null ? requested : served;
}

function getRegionalMultiplier({ premiums }: ModelPrices, { ts, labels, pricing }: PricedCall): number {
  if (premiums.length === 0) return 1;
  const region = pricing?.geography ?? labels.region ?? "";
  return premiums.find((premium) => ts >= (premium.from ?? ts) && premium.region.test(region))?.multiplier ?? 1;
}

/** The library needs the overlap of the cache with each modality. Where none is reported, the minimum is assumed. */
function buildLibraryUsage(counts: TokenCounts, parts: PricedParts): Usage {
  const cacheRead = counts.cache_read_tokens ?? 0;
  const cacheWrite = counts.cache_write_tokens ?? 0;
  const input = Math.max(counts.input_tokens ?? 0, cacheRead + cacheWrite);
  const inferOverlap = (modalityTokens = 0) => Math.max(0, modalityTokens + cacheRead - input);
  return {
    input_tokens: input,
    output_tokens: counts.output_tokens ?? 0,
    cache_read_tokens: cacheRead,
    cache_write_tokens: cacheWrite,
    ...(parts.input_audio_tokens && { cache_audio_read_tokens: inferOverlap(parts.input_audio_tokens) }),
    ...(parts.input_image_tokens && { cache_image_read_tokens: inferOverlap(parts.input_image_tokens) }),
    ...(parts.input_video_tokens && { cache_video_read_tokens: inferOverlap(parts.input_video_tokens) }),
    ...parts,
  };
}

const hasTokenCounts = (counts: TokenCounts) =>
  (counts.input_tokens ?? counts.output_tokens ?? counts.cache_read_tokens ?? counts.cache_write_tokens) !== null;

/** Prices `parts` with the library. `scale` multiplies the cost of tokens, but not the fees of tools. */
function calculatePartsCost(list: ListPrice, counts: TokenCounts, parts: PricedParts, scale: number): number | null {
  const price = list.priceParts(buildLibraryUsage(counts, parts));
  if (!price) return null;
  const cost = price.metered * scale + price.fees;
  // A cost of 0 without token rates or counts means that the usage is not in the unit that the model is priced in.
  return cost === 0 && !(list.rates && hasTokenCounts(counts)) ? null : cost;
}

function calculateModelCost(
  prices: ModelPrices,
  call: PricedCall,
  counts: TokenCounts,
  parts: PricedParts | undefined,
): number | null {
  const list = prices.schedule?.(call.ts) ?? null;
  const override = findOverride(prices.overrides, call);
  if (override?.rates && hasTokenCounts(counts)) {
    const tierRatio = override.isForTier ? 1 : (list?.tierRatio ?? prices.tierMultiplier ?? 1);
    const cost = calculateUsageCost(override.rates, counts) * tierRatio;
    // Parts keep the ratio to the plain tokens that they have in the list price.
    const listCost = parts && list?.rates ? calculateUsageCost(list.rates, counts) : 0;
    return list && parts && listCost > 0 ? calculatePartsCost(list, counts, parts, cost / listCost) : cost;
  }
  if (!list) return null;
  const premium = getRegionalMultiplier(prices, call);
  if (parts) return calculatePartsCost(list, counts, parts, premium);
  return list.rates && hasTokenCounts(counts) ? calculateUsageCost(list.rates, counts) * premium : null;
}

/**
 * What an attempt cost in dollars; `null` when its model or tier has no price, or it reported no usage. Look-ups are
 * cached for each `overrides` array, so pass the same one until it changes.
 */
export function calculateCost(attempt: PriceableAttempt, overrides: readonly PriceOverride[]): number | null {
  const { pricing } = attempt;
  if (!hasTokenCounts(attempt) && !pricing?.parts) return null;
  const lookUpPrices =
    overrides.length === 0 ? lookUpListPrices : lookupByOverrides.getOrInsertComputed(overrides, createPriceLookup);
  const prices = selectModelPrices(attempt, lookUpPrices);
  if (!pricing?.iterations) return calculateModelCost(prices, attempt, attempt, pricing?.parts);

  // Each iteration has its own model, and reaches the long-context price separately.
  const remainder = { ...attempt };
  let iterationsCost = 0;
  for (const iteration of pricing.iterations) {
    const iterationPrices = iteration.model === undefined ? prices : lookUpPrices(attempt.labels, iteration.model);
    const cost = calculateModelCost(iterationPrices, attempt, iteration, iteration.parts);
    if (cost === null) return null;
    iterationsCost += cost;
    for (const field of TOKEN_COUNT_FIELDS)
      remainder[field] = Math.max(0, (remainder[field] ?? 0) - (iteration[field] ?? 0));
  }
  const cost = calculateModelCost(prices, attempt, remainder, pricing.parts);
  return cost === null ? null : cost + iterationsCost;
}

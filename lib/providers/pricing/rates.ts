import type { ModelPrice } from "@pydantic/genai-prices";
import type { TokenCounts } from "#lib/model/index.ts";

/** Dollars a million tokens. A tier's price applies to the whole call once its input is above the tier's start. */
interface TokenRate {
  base: number;
  tiers: readonly { start: number; price: number }[];
}

export interface ModelRates {
  input: TokenRate;
  output: TokenRate;
  cacheRead: TokenRate;
  cacheWrite: TokenRate;
  perCall: number;
}

function toRate(price: ModelPrice[string], multiplier: number): TokenRate {
  if (typeof price !== "object") return { base: (price ?? 0) * multiplier, tiers: [] };
  const tiers = price.tiers.map((tier) => ({ start: tier.start, price: tier.price * multiplier }));
  return { base: price.base * multiplier, tiers: tiers.sort((a, b) => a.start - b.start) };
}

/** `null` for a model that is priced by something other than tokens, such as hours of audio. */
export function toRates(prices: ModelPrice, multiplier = 1): ModelRates | null {
  const { input_mtok, output_mtok, cache_read_mtok, cache_write_mtok, requests_kcount } = prices;
  const isFree = Object.keys(prices).length === 0;
  if (!isFree && (input_mtok ?? output_mtok ?? requests_kcount) === undefined) return null;
  return {
    input: toRate(input_mtok, multiplier),
    output: toRate(output_mtok, multiplier),
    cacheRead: toRate(cache_read_mtok ?? input_mtok, multiplier),
    cacheWrite: toRate(cache_write_mtok ?? input_mtok, multiplier),
    perCall: toRate(requests_kcount, multiplier).base / 1000,
  };
}

function getTierPrice(rate: TokenRate, input: number): number {
  let price = rate.base;
  for (const tier of rate.tiers) if (input > tier.start) price = tier.price;
  return price;
}

export function calculateUsageCost(rates: ModelRates, usage: TokenCounts): number {
  const cacheReadTokens = usage.cache_read_tokens ?? 0;
  const cacheWriteTokens = usage.cache_write_tokens ?? 0;
  const input = Math.max(usage.input_tokens ?? 0, cacheReadTokens + cacheWriteTokens);
  const perMillion =
    (input - cacheReadTokens - cacheWriteTokens) * getTierPrice(rates.input, input) +
    cacheReadTokens * getTierPrice(rates.cacheRead, input) +
    cacheWriteTokens * getTierPrice(rates.cacheWrite, input) +
    (usage.output_tokens ?? 0) * getTierPrice(rates.output, input);
  return perMillion / 1e6 + rates.perCall;
}

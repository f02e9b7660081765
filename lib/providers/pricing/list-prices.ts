import { calcPrice, type ModelInfo, type PriceContext, type Usage } from "@pydantic/genai-prices";
import { DAY } from "#lib/util/index.ts";
import { getBaseModel, isBatch } from "../names.ts";
import { getProviderProfile } from "../profiles/registry.ts";
import { type ModelRates, toRates } from "./rates.ts";

/** A model's list price at one time, for one service tier. */
export interface ListPrice {
  /** `null` if the model is not priced by the token. */
  rates: ModelRates | null;
  /** The input price of the tier as a multiple of the standard one. */
  tierRatio: number;
  /** Prices usage that has parts with prices of their own; `null` if the library cannot. */
  priceParts(usage: Usage): { metered: number; fees: number } | null;
}

/** `null` when the tier has no known price. */
export type PriceSchedule = (ts: number) => ListPrice | null;

const getTimeOfDay = (ts: number) => ((ts % DAY) + DAY) % DAY;

/** The dates and the times of day at which a model's price may change. */
function listPriceChanges({ prices, price_variants = [] }: ModelInfo) {
  const dates: number[] = [];
  const times: number[] = [];
  for (const { constraint } of [...(Array.isArray(prices) ? prices : []), ...price_variants]) {
    if (constraint?.type === "start_date") dates.push(Date.parse(constraint.start_date));
    else if (constraint) {
      for (const time of [constraint.start_time, constraint.end_time]) {
        times.push(getTimeOfDay(Date.parse(`1970-01-01T${time}`)));
      }
    }
  }
  return { dates, times };
}

function countPassedBoundaries(boundaries: readonly number[], time: number): number {
  let passedCount = 0;
  for (const boundary of boundaries) if (time >= boundary) passedCount++;
  return passedCount;
}

/** Returns the profile's multiplier for `tier`, or `null` if the tier's price is unknown. */
export function getTierMultiplier(provider: string, model: string, tier: string): number | null {
  const entry = getProviderProfile(provider).tierMultipliers.find(
    (candidate) => candidate.tier === tier && (candidate.model?.test(model.toLowerCase()) ?? true),
  );
  if (entry) return entry.multiplier;
  return isBatch(tier) || tier === "provisioned" ? null : 1;
}

/** The names under which the library may list `model`, most exact first. */
function listModelNames(provider: string, model: string): string[] {
  // Gateways and SDKs put a path before the name: `openai/gpt-4o`, `models/gemini-2.5-pro`.
  const unprefixed = model.slice(model.indexOf("/") + 1);
  const names = [model, unprefixed, getBaseModel(unprefixed), getBaseModel(model)];
  if (provider === "azure") names.push(model.replace("gpt-35", "gpt-3.5"));
  // The `bedrock-mantle` endpoint omits the version.
  if (provider === "bedrock") names.push(`${model}-1:0`);
  if (provider === "openrouter") names.push(model.replace(/:(?:nitro|floor|exacto)$/, ""));
  return names;
}

interface PriceQuery {
  name: string;
  providerId: string;
  timestamp: Date;
  priceContext?: PriceContext;
}

const lookUpPrices = ({ name, ...options }: PriceQuery) => calcPrice({}, name, options)?.model_price ?? {};

function createListPrice(query: PriceQuery, multiplier: number, standardRates: ModelRates | null): ListPrice {
  const { name, ...options } = query;
  const rates = toRates(lookUpPrices(query), multiplier);
  return {
    rates,
    tierRatio: rates && standardRates?.input.base ? rates.input.base / standardRates.input.base : multiplier,
    priceParts(usage) {
      try {
        const price = calcPrice(usage, name, options);
        if (!price) return null;
        const metered = price.input_price + price.output_price;
        return { metered: metered * multiplier, fees: price.total_price - metered };
      } catch {
        // The library rejects parts that exceed their total.
        return null;
      }
    },
  };
}

/** Uses the library's price for `tier` if it has one, and otherwise the profile's multiplier. */
function findListPrice(standard: PriceQuery, tier: string): ListPrice | null {
  const { name, providerId } = standard;
  const standardRates = toRates(lookUpPrices(standard));
  if (tier === "") return createListPrice(standard, 1, standardRates);
  const source = { ...standard, providerId: getProviderProfile(providerId).tierPriceProvider ?? providerId };
  const variant = {
    ...source,
    priceContext: isBatch(tier) ? { processing: tier } : ({ service_tier: tier } as PriceContext),
  };
  if (JSON.stringify(lookUpPrices(variant)) !== JSON.stringify(lookUpPrices(source)))
    return createListPrice(variant, 1, standardRates);
  const multiplier = getTierMultiplier(providerId, name, tier);
  return multiplier === null ? null : createListPrice(standard, multiplier, standardRates);
}

/**
 * Returns the list prices that genai-prices has for `model`, or `null`. Its look-up takes about 30 µs, so the result is
 * cached per period.
 */
export function createListSchedule(providerId: string, model: string, tier: string): PriceSchedule | null {
  const findModel = (name: string) => calcPrice({}, name, { providerId, timestamp: new Date(0) })?.model;
  const name = listModelNames(providerId, model).find(findModel);
  const info = name === undefined ? undefined : findModel(name);
  if (name === undefined || info === undefined) return null;

  const { dates, times } = listPriceChanges(info);
  const periods: (ListPrice | null | undefined)[] = [];
  return (ts) => {
    const period =
      countPassedBoundaries(dates, ts) * (times.length + 1) +
      (times.length && countPassedBoundaries(times, getTimeOfDay(ts)));
    if (periods[period] === undefined)
      periods[period] = findListPrice({ name, providerId, timestamp: new Date(ts) }, tier);
    return periods[period];
  };
}

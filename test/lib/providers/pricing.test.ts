import { calcPrice, findProvider } from "@pydantic/genai-prices";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { PROVIDER_PROFILES } from "#lib/providers/index.ts";
import { calculateCost } from "#lib/providers/pricing/cost.ts";

const NO_TOKENS = { input_tokens: null, output_tokens: null, cache_read_tokens: null, cache_write_tokens: null };
const MILLION_EACH = { input_tokens: 1e6, output_tokens: 1e6 };
const getCost = (provider, model, tokens, { tier = null, ts = Date.UTC(2027, 0, 2), overrides = [] } = {}) =>
  calculateCost({ ...NO_TOKENS, ...tokens, ts, labels: { provider, model, service_tier: tier } }, overrides);

const models = PROVIDER_PROFILES.map(({ id }) => id)
  .flatMap((provider) => (findProvider({ providerId: provider })?.models ?? []).map((info) => ({ provider, info })))
  .filter(
    ({ provider, info }) => calcPrice({}, info.id, { providerId: provider })?.model_price.input_mtok !== undefined,
  );
const changing = models.filter(({ info }) => Array.isArray(info.prices));
const tiered = models.filter(({ info }) => JSON.stringify(info.prices).includes("tiers"));
const batched = models.filter(({ info }) => info.price_variants?.some(({ when }) => when.processing === "batch"));
const flexible = models.filter(({ info }) => info.price_variants?.some(({ when }) => when.service_tier === "flex"));

const count = fc.oneof(fc.nat(2000), fc.nat(400_000), fc.constantFrom(0, 128_000, 200_000, 200_001, 272_000));
// On or just before a half hour, where prices change.
const times = fc
  .tuple(fc.nat(3 * 365 * 48), fc.constantFrom(0, -1))
  .map(([halfHours, offsetMs]) => Date.UTC(2024, 6, 1) + halfHours * 1_800_000 + offsetMs);

test.each([
  ["any model", models, null, undefined],
  ["dated and time-of-day prices", changing, null, undefined],
  ["tiered prices", tiered, null, undefined],
  ["the flex tier", flexible, "flex", { service_tier: "flex" }],
  ["batch prices", batched, "batch", { processing: "batch" }],
])("equals the library's own price for %s", async (_, candidates, tier, priceContext) => {
  expect(candidates.length).toBeGreaterThan(5);
  await fc.assert(
    fc.property(
      fc.constantFrom(...candidates),
      times,
      count,
      count,
      count,
      count,
      ({ provider, info }, ts, uncached, read, written, output) => {
        const usage = {
          input_tokens: uncached + read + written,
          output_tokens: output,
          cache_read_tokens: read,
          cache_write_tokens: written,
        };
        const options = { providerId: provider, timestamp: new Date(ts) };
        const expected = calcPrice(usage, info.id, { ...options, priceContext });
        // Before a model's tier price begins, the library gives the full price.
        fc.pre(tier === null || expected.total_price !== calcPrice(usage, info.id, options).total_price);
        expect(getCost(provider, info.id, usage, { tier, ts })).toBeCloseTo(expected.total_price, 10);
      },
    ),
    { seed: 7, numRuns: 1500 },
  );
});

test("batch is half price where the provider says so, and unpriced where nothing is known", () => {
  expect(getCost("azure", "gpt-4o", MILLION_EACH, { tier: "batch" })).toBe(
    getCost("azure", "gpt-4o", MILLION_EACH) / 2,
  );
  expect(getCost("deepseek", "deepseek-chat", MILLION_EACH)).toBeGreaterThan(0);
  expect(getCost("deepseek", "deepseek-chat", MILLION_EACH, { tier: "batch" })).toBeNull();
});

test("returns null for usage that has no price", () => {
  expect(getCost("openai", "no-such-model", MILLION_EACH)).toBeNull();
  expect(getCost("self-hosted", "gpt-4o", MILLION_EACH)).toBeNull();
  expect(getCost("openai", "whisper-1", MILLION_EACH)).toBeNull();
  expect(getCost("openai", "gpt-4o", {})).toBeNull();
});

test("a path before the model's name, or cache counts above the input, still give a price", () => {
  expect(getCost("openai", "openai/gpt-4o", MILLION_EACH)).toBe(12.5);
  expect(getCost("openai", "gpt-4o", { input_tokens: 5, cache_read_tokens: 1e6 })).toBe(1.25);
});

test("an override covers dated names and other tiers, unless they have their own", () => {
  const override = {
    provider: "openai",
    model: "gpt-4o",
    service_tier: null,
    input_mtok: 2,
    output_mtok: 4,
    cache_read_mtok: null,
    cache_write_mtok: null,
  };
  const overrides = [override, { ...override, service_tier: "flex", input_mtok: 1 }];
  const getTierCost = (tier) =>
    getCost("openai", "gpt-4o-2024-08-06", { ...MILLION_EACH, cache_read_tokens: 10 }, { tier, overrides });
  expect([getTierCost(null), getTierCost("batch"), getTierCost("flex")]).toEqual([6, 3, 5]);
  expect(getCost("azure", "gpt-4o", MILLION_EACH, { overrides })).toBe(12.5);
});

import { defineProfile, HALF_PRICE_BATCH, HALF_PRICE_FLEX, type TierMultiplier } from "../profile.ts";

const DATA_RESIDENCY_REGIONS = "us|eu|ae|au|ca|gb|in|jp|kr|sg";

/** The faster tiers cost a different multiple for each model, so only a list price can price them. */
export const OPENAI_TIER_MULTIPLIERS: readonly TierMultiplier[] = [
  HALF_PRICE_BATCH,
  HALF_PRICE_FLEX,
  ...["priority", "fast", "ultrafast"].map((tier) => ({ tier, multiplier: null })),
];

export default defineProfile({
  id: "openai",
  name: "OpenAI",
  aliases: ["text-completion-openai"],
  hosts: [new RegExp(`^(?<region>${DATA_RESIDENCY_REGIONS})\\.api\\.openai\\.com$`), /(^|\.)api\.openai\.com$/],
  requestIdHeaders: ["x-request-id"],
  signals: [{ throttleClass: "acceleration", status: 503, text: /\bslow down\b/ }],
  counting: { reserves: "larger", settles: false, chargesFailures: true },
  day: "refills",
  refills: true,
  tierMultipliers: OPENAI_TIER_MULTIPLIERS,
  regionalPremiums: [
    {
      region: new RegExp(`^(${DATA_RESIDENCY_REGIONS})$`),
      model: /^gpt-(5\.[4-9]|[6-9]|realtime-2\.[1-9])/,
      multiplier: 1.1,
    },
  ],
});

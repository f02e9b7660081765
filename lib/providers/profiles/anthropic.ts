import { defineProfile, HALF_PRICE_BATCH, type TierMultiplier } from "../profile.ts";

export const CLAUDE_FAST_MULTIPLIERS: readonly TierMultiplier[] = [
  { tier: "fast", model: /opus-4[-.][67]\b/, multiplier: 6 },
  { tier: "fast", model: /opus-(4[-.]8|5)\b(?![-.]\d\b)/, multiplier: 2 },
  { tier: "fast", multiplier: null },
];

export default defineProfile({
  id: "anthropic",
  name: "Anthropic",
  hosts: [/^api\.anthropic\.com$/],
  requestIdHeaders: ["request-id"],
  counting: { freeCacheReads: true },
  countingExceptions: [{ model: /3[-.]5-haiku|haiku-3[-.]5/, rules: { freeCacheReads: false } }],
  refills: true,
  families: [
    { name: "Opus 4.5 to 4.8", model: /opus-4[-.][5-8]\b/i },
    { name: "Sonnet 4.5 to 4.6", model: /sonnet-4[-.][56]\b/i },
  ],
  hasFastQuota: true,
  tierMultipliers: [HALF_PRICE_BATCH, ...CLAUDE_FAST_MULTIPLIERS],
  regionalPremiums: [{ region: /^us-only$/, model: /claude/, multiplier: 1.1 }],
});

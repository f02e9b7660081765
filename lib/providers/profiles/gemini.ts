import { defineProfile, HALF_PRICE_BATCH, HALF_PRICE_FLEX, type TierMultiplier } from "../profile.ts";
import { QUOTA_SENTENCE_ALONE } from "../signals.ts";

export const GOOGLE_TIER_MULTIPLIERS: readonly TierMultiplier[] = [
  HALF_PRICE_BATCH,
  HALF_PRICE_FLEX,
  { tier: "priority", multiplier: 1.8 },
];

export default defineProfile({
  id: "gemini",
  name: "Gemini API",
  aliases: ["gcp.gemini", "gcp.gen_ai", "google", "google.generative-ai", "google_genai", "google-ai-studio"],
  hosts: [/^generativelanguage\.googleapis\.com$/],
  signals: [
    { throttleClass: "capacity", status: 503 },
    { throttleClass: "unknown", requiresRateLimit: true, text: QUOTA_SENTENCE_ALONE },
  ],
  counting: { outputWeight: 0 },
  day: { zone: "America/Los_Angeles" },
  tierMultipliers: GOOGLE_TIER_MULTIPLIERS,
  omitsReasoningTokens: true,
});

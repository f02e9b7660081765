import { defineProfile, HALF_PRICE_BATCH } from "../profile.ts";

export default defineProfile({
  id: "mistral",
  name: "Mistral",
  aliases: ["mistral_ai", "codestral"],
  hosts: [/^(api|codestral)\.mistral\.ai$/],
  tierMultipliers: [HALF_PRICE_BATCH],
  requestsStreamUsage: false,
});

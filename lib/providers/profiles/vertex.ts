import { defineProfile } from "../profile.ts";
import { CLAUDE_FAST_MULTIPLIERS } from "./anthropic.ts";
import { GOOGLE_TIER_MULTIPLIERS } from "./gemini.ts";

/** Lineage quotas apply to the global and multi-region endpoints. */
const LINEAGE_REGION = /^(|global|us|eu)$/;
const NON_GLOBAL_REGION = /^(?!global$)./;

export default defineProfile({
  id: "vertex",
  name: "Vertex AI",
  aliases: ["vertex_ai", "vertex_ai_beta", "gcp.vertex_ai", "google.vertex", "google-vertex-ai"],
  hosts: [
    /^((?<region>[a-z0-9-]+)-)?aiplatform\.googleapis\.com$/,
    /^aiplatform\.(?<region>[a-z0-9-]+)\.rep\.googleapis\.com$/,
  ],
  signals: [
    { throttleClass: "capacity", text: /^(?!.*(?:quota exceeded|provisioned)).*resource (?:has been )?exhausted/s },
  ],
  day: { zone: "America/Los_Angeles" },
  families: [
    { name: "Claude Opus 4.8 and later", model: /claude-opus-(4-[89]|[5-9])\b/i, region: LINEAGE_REGION },
    { name: "Claude Sonnet 5 and later", model: /claude-sonnet-[5-9]\b/i, region: LINEAGE_REGION },
    { name: "Claude Haiku 5.5 and later", model: /claude-haiku-(5-[5-9]|[6-9])\b/i, region: LINEAGE_REGION },
    { name: "Claude Fable 5 and later", model: /claude-fable-[5-9]\b/i, region: LINEAGE_REGION },
  ],
  hasFastQuota: true,
  tierMultipliers: [...GOOGLE_TIER_MULTIPLIERS, ...CLAUDE_FAST_MULTIPLIERS],
  regionalPremiums: [
    { region: NON_GLOBAL_REGION, model: /claude-[a-z]+-(4[-.][5-9]|[5-9])\b/, multiplier: 1.1 },
    { region: NON_GLOBAL_REGION, model: /gemini-[3-9](?!.*preview)/, multiplier: 1.1, from: Date.UTC(2026, 6, 1) },
  ],
  omitsReasoningTokens: true,
});

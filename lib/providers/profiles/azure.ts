import { DAY } from "#lib/util/pure.ts";
import { defineProfile } from "../profile.ts";
import anthropic from "./anthropic.ts";
import { OPENAI_TIER_MULTIPLIERS } from "./openai.ts";

export default defineProfile({
  id: "azure",
  name: "Azure OpenAI",
  aliases: [
    "azure.ai.openai",
    "az.ai.openai",
    "azure.ai.inference",
    "az.ai.inference",
    "azure_openai",
    "azure_ai",
    "azure_text",
    "microsoft_foundry",
  ],
  hosts: [
    /^(?<resource>[^.]+)\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)$/,
    /^(?<resource>[^.]+)\.[^.]+\.(models|inference)\.ai\.azure\.com$/,
    /^(?<region>[a-z0-9]+)\.api\.cognitive\.microsoft\.com$/,
  ],
  requestIdHeaders: ["apim-request-id", "x-request-id"],
  signals: [
    { throttleClass: "daily", requiresRateLimit: true, text: /per 86400s|byday\b/ },
    // Azure returns a one-day retry-after for a request that exceeds the deployment's per-minute limit.
    { throttleClass: "oversize", requiresRateLimit: true, waitMs: DAY },
  ],
  counting: { reserves: "sum", settles: false, chargesFailures: true },
  countingExceptions: [
    { tier: "provisioned", rules: { settles: true, chargesFailures: false, freeCacheReads: true } },
    { model: /claude/, rules: { reserves: "prompt", settles: true, chargesFailures: false, freeCacheReads: true } },
  ],
  tierMultipliers: OPENAI_TIER_MULTIPLIERS,
  tierPriceProvider: "openai",
  regionalPremiums: anthropic.regionalPremiums,
});

import { defineProfile, HALF_PRICE_BATCH, HALF_PRICE_FLEX } from "../profile.ts";

export default defineProfile({
  id: "bedrock",
  name: "Amazon Bedrock",
  aliases: ["aws.bedrock", "amazon-bedrock", "bedrock_converse", "bedrock_mantle", "aws", "amazon"],
  hosts: [
    /(^|\.)bedrock-runtime(-fips)?\.(?<region>[a-z0-9-]+)\.((vpce\.)?amazonaws\.com|api\.aws)$/,
    /^bedrock-(?<endpoint>mantle)\.(?<region>[a-z0-9-]+)\.api\.aws$/,
  ],
  requestIdHeaders: ["x-amzn-requestid"],
  signals: [{ throttleClass: "rpm", requiresRateLimit: true, text: /^(?!.*\btokens\b).*too many requests/s }],
  counting: { reserves: "sum", freeCacheReads: true },
  // The burndown rates of the `bedrock-runtime` endpoint. `bedrock-mantle` has separate input and output quotas instead.
  countingExceptions: [
    { model: /claude-(?!instant|v\d|3-(?:5-)?(?:haiku|sonnet|opus))/, rules: { outputWeight: 5 } },
    { model: /claude-[a-z]+-4[-.]8\b/, rules: { outputWeight: 15 } },
    { model: /claude-(?:sonnet-5|opus-5|fable-5[-.]1)\b|gpt-5\.6\b/, rules: { outputWeight: 10 } },
    { account: /mantle$/, rules: { outputWeight: 1 } },
  ],
  tierMultipliers: [HALF_PRICE_BATCH, HALF_PRICE_FLEX, { tier: "priority", multiplier: 1.75 }],
});

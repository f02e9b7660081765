import type { ExtraIteration, PricingDetails, TokenCounts } from "#lib/model/index.ts";
import { addCounts, NO_FIELDS, type RawFields, toFieldList, toFields, toTokenCount } from "../fields.ts";
import { getProviderProfile } from "../profiles/registry.ts";
import { parseServiceTier } from "../service-tier.ts";
import { readBilledCost } from "./billed.ts";
import { readPricedParts } from "./parts.ts";
import { reconcileCounts } from "./reconcile.ts";
import { readAnthropicCounts, readReportedCounts } from "./shapes.ts";

/** What a usage object says besides its token counts. */
export interface UsageDetails {
  pricing: PricingDetails | null;
  /** The amount that the provider billed. */
  cost_usd: number | null;
  /** The tier that served the call, as `parseServiceTier` returns it. */
  service_tier: string | null;
}

export const TOKEN_COUNT_FIELDS = ["input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"] as const;

const MAX_EXTRA_ITERATIONS = 32;
/** Names that reach a `jsonb` column are restricted to printable ASCII. */
const STORABLE_NAME = /^[ -~]{1,200}$/;

const toStorableName = (name: unknown) => (typeof name === "string" && STORABLE_NAME.test(name) ? name : undefined);

/** Returns the usage object of a response `body`, under the name that its API uses. */
export function findUsageObject(body: RawFields): RawFields | undefined {
  const usage = toFields(
    body.usage ??
      body.usageMetadata ??
      body.usage_metadata ??
      body.token_usage ??
      body.usage_info ??
      body["amazon-bedrock-invocationMetrics"] ??
      (toFields(body.meta).billed_units && body.meta),
  );
  return usage === NO_FIELDS ? undefined : usage;
}

/** Some senders pass the object that contains the usage. */
const unwrapUsage = (rawUsage: unknown) => findUsageObject(toFields(rawUsage)) ?? toFields(rawUsage);

/** Anthropic bills compaction and advisor iterations, but excludes them from the top-level counts. */
function readExtraIterations(provider: string, usage: RawFields): ExtraIteration[] {
  return toFieldList(usage.iterations)
    .filter(({ type }) => type === "compaction" || type === "advisor_message")
    .map((iteration) => ({
      ...reconcileCounts(readAnthropicCounts(iteration)),
      model: toStorableName(iteration.model),
      parts: readPricedParts(provider, iteration),
    }));
}

/** Reads the token counts of a provider's usage object. */
export function readUsage(provider: string, rawUsage: unknown): TokenCounts {
  const usage = unwrapUsage(rawUsage);
  const reported = readReportedCounts(usage);
  reported.omitsReasoning ??= getProviderProfile(provider).omitsReasoningTokens;
  if (provider === "perplexity") {
    // Perplexity bills reasoning and citations as output, in addition to the completion.
    reported.output = addCounts(
      reported.output,
      addCounts(reported.reasoning ?? null, toTokenCount(usage.citation_tokens)),
    );
    [reported.reasoning, reported.total] = [null, null];
  }
  const counts = reconcileCounts(reported);
  // A gateway that converts the usage to OpenAI's shape has already added the iterations.
  if (usage.iterations == null || usage.prompt_tokens != null) return counts;
  for (const iteration of readExtraIterations(provider, usage))
    for (const field of TOKEN_COUNT_FIELDS) counts[field] = addCounts(counts[field], iteration[field]);
  return counts;
}

/** Reads what affects the price of a call, other than its token counts, from a provider's usage object. */
export function readUsageDetails(provider: string, rawUsage: unknown): UsageDetails {
  const usage = unwrapUsage(rawUsage);
  const parts = readPricedParts(provider, usage);
  const iterations = usage.iterations ? readExtraIterations(provider, usage).slice(0, MAX_EXTRA_ITERATIONS) : [];
  const geography = usage.inference_geo === "us" ? "us-only" : undefined;
  const pricing: PricingDetails | null =
    parts || geography || iterations.length > 0
      ? { ...(parts && { parts }), ...(geography && { geography }), ...(iterations.length > 0 && { iterations }) }
      : null;
  const tier = usage.service_tier ?? usage.serviceTier ?? usage.trafficType ?? usage.traffic_type ?? usage.speed;
  return {
    pricing,
    cost_usd: readBilledCost(provider, usage),
    service_tier: parseServiceTier(usage.speed === "fast" ? "fast" : tier),
  };
}

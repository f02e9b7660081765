import { ValidationError } from "#ingest/core/validation-error.ts";
import { MAX_COUNT, type PricingDetails, type TokenCounts } from "#lib/model/index.ts";
import { getServedModel, readUsage, type UsageDetails } from "#lib/providers/index.ts";
import type { AttemptInput } from "./schema.ts";

const USAGE_OUT_OF_RANGE = new ValidationError("usage", `must hold whole numbers from 0 to ${MAX_COUNT}`);
const INPUT_EXCLUDES_CACHE = new ValidationError(
  "input_tokens",
  "is less than the cache tokens, which it must include: add them, or send the provider's own usage object",
);
const NO_USAGE: TokenCounts = {
  input_tokens: null,
  output_tokens: null,
  cache_read_tokens: null,
  cache_write_tokens: null,
};

/** Returns the token counts of `record`. Its own fields take precedence over those of `usage`. */
export function resolveTokenCounts(
  record: AttemptInput,
  provider: string,
  usage: unknown,
  isMapped: boolean,
): TokenCounts | ValidationError {
  const reported = usage == null ? NO_USAGE : readUsage(provider, usage);
  let input = record.input_tokens ?? reported.input_tokens;
  const output = record.output_tokens ?? reported.output_tokens;
  const cacheRead = record.cache_read_tokens ?? reported.cache_read_tokens;
  const cacheWrite = record.cache_write_tokens ?? reported.cache_write_tokens;
  const cached = (cacheRead ?? 0) + (cacheWrite ?? 0);
  if (input !== null && input < cached) {
    // The sender of a mapped format cannot correct this, and it can only mean that cache tokens were excluded.
    if (!isMapped) return INPUT_EXCLUDES_CACHE;
    input += cached;
  }
  if (Math.max(input ?? cached, output ?? 0) > MAX_COUNT) return USAGE_OUT_OF_RANGE;
  // Gateways and instrumentation log zeros for a response that had no usage.
  if (isMapped && input === 0 && !output) return NO_USAGE;
  return { input_tokens: input, output_tokens: output, cache_read_tokens: cacheRead, cache_write_tokens: cacheWrite };
}

export function resolvePricingDetails(
  record: AttemptInput,
  provider: string,
  details: UsageDetails | null,
): PricingDetails | null {
  const model = getServedModel(provider, record.model, record.response_model);
  const pricing = details?.pricing ?? null;
  return model === undefined ? pricing : { ...pricing, model };
}

import { type RawFields, toFields } from "./fields.ts";
import { parseServiceTier, STANDARD_TIER } from "./service-tier.ts";

function toPositiveInteger(value: unknown): number | undefined {
  const number = typeof value === "string" ? Number(value) : value;
  return typeof number === "number" && Number.isSafeInteger(number) && number > 0 ? number : undefined;
}

/** Returns the output cap in a request's `parameters`, times the number of candidates. */
export function getMaxOutputTokens(parameters: RawFields): number | undefined {
  const config = toFields(parameters.generationConfig ?? parameters.generation_config ?? parameters.inferenceConfig);
  const cap = toPositiveInteger(
    parameters.max_completion_tokens ??
      parameters.max_tokens ??
      parameters.max_output_tokens ??
      config.maxOutputTokens ??
      config.max_output_tokens ??
      config.maxTokens,
  );
  const candidateCount = Math.max(
    toPositiveInteger(parameters.n ?? config.candidateCount) ?? 1,
    toPositiveInteger(parameters.best_of) ?? 1,
  );
  return cap && cap * candidateCount;
}

/** Returns the tier that a request's `parameters` select; `null` for the standard tier. */
export function getRequestedTier(parameters: RawFields): string | null {
  const tier = parseServiceTier(
    parameters.speed === "fast" ? "fast" : (parameters.service_tier ?? parameters.serviceTier),
  );
  return tier === STANDARD_TIER ? null : tier;
}

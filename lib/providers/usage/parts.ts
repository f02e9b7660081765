import { MAX_COUNT, type PricedParts } from "#lib/model/index.ts";
import { type RawFields, toAmount, toFieldList, toFields } from "../fields.ts";
import { getCacheWriteDetails, getInputDetails, getOutputDetails } from "./shapes.ts";

/** Google's modalities that have a price of their own. */
const MODALITIES = new Map([
  ["audio", "audio"],
  ["image", "image"],
  ["document", "image"],
  ["video", "video"],
]);

/** Collects the positive amounts of a usage object under the unit names of genai-prices. */
class PartCollector {
  parts: PricedParts | undefined;

  addPart(unit: string, value: unknown): void {
    const amount = value ? toAmount(value) : null;
    if (!amount || amount > MAX_COUNT) return;
    this.parts ??= {};
    this.parts[unit] = (this.parts[unit] ?? 0) + amount;
  }

  /** Reads Google's list of `{modality, tokenCount}`. The modality replaces `*` in `unitPattern`. */
  addModalities(unitPattern: string, list: unknown): void {
    if (!list) return;
    for (const entry of toFieldList(list)) {
      const modality = typeof entry.modality === "string" && MODALITIES.get(entry.modality.toLowerCase());
      if (modality)
        this.addPart(unitPattern.replace("*", modality), entry.tokenCount ?? entry.token_count ?? entry.tokens);
    }
  }
}

function addGoogleParts(collector: PartCollector, usage: RawFields): void {
  collector.addModalities(
    "input_*_tokens",
    usage.promptTokensDetails ?? usage.prompt_tokens_details ?? usage.input_tokens_by_modality,
  );
  collector.addModalities(
    "input_*_tokens",
    usage.toolUsePromptTokensDetails ?? usage.tool_use_prompt_tokens_details ?? usage.tool_use_tokens_by_modality,
  );
  collector.addModalities(
    "cache_*_read_tokens",
    usage.cacheTokensDetails ?? usage.cache_tokens_details ?? usage.cached_tokens_by_modality,
  );
  collector.addModalities(
    "output_*_tokens",
    usage.candidatesTokensDetails ??
      usage.candidates_tokens_details ??
      usage.responseTokensDetails ??
      usage.response_tokens_details ??
      usage.output_tokens_by_modality,
  );
}

/** Returns the parts of `usage` that may have a price of their own; `undefined` if it has none. */
export function readPricedParts(provider: string, usage: RawFields): PricedParts | undefined {
  const collector = new PartCollector();
  const input = getInputDetails(usage);
  const output = getOutputDetails(usage);
  const cached = toFields(input.cached_tokens_details);
  collector.addPart("input_audio_tokens", input.audio_tokens ?? input.audio);
  collector.addPart("input_image_tokens", input.image_tokens);
  collector.addPart("input_video_tokens", input.video_tokens);
  collector.addPart("cache_audio_read_tokens", cached.audio_tokens);
  collector.addPart("cache_image_read_tokens", cached.image_tokens);
  collector.addPart("output_audio_tokens", output.audio_tokens ?? output.audio);
  collector.addPart("output_image_tokens", output.image_tokens);
  addGoogleParts(collector, usage);

  collector.addPart("cache_write_1h_tokens", getCacheWriteDetails(usage).ephemeral_1h_input_tokens);
  for (const { ttl, inputTokens } of toFieldList(usage.cacheDetails))
    if (ttl === "1h") collector.addPart("cache_write_1h_tokens", inputTokens);

  collector.addPart(
    "web_searches",
    toFields(usage.server_tool_use).web_search_requests ?? input.web_search_requests ?? usage.num_search_queries,
  );
  const seconds = usage.seconds ?? usage.billable_audio_seconds ?? usage.prompt_audio_seconds;
  collector.addPart("audio_seconds", seconds);
  collector.addPart("input_audio_seconds", seconds);
  collector.addPart("input_text_messages", usage.input_text_messages);
  collector.addPart("input_document_pages", usage.pages_processed);
  if (provider === "perplexity") {
    collector.addPart("output_reasoning_tokens", usage.reasoning_tokens);
    collector.addPart("output_citation_tokens", usage.citation_tokens);
  }
  // Cohere does not bill the tokens that it adds to a prompt.
  const billed = toFields(usage.tokens && (usage.billed_units ?? usage.billedUnits));
  collector.addPart("input_tokens", billed.input_tokens ?? billed.inputTokens);
  collector.addPart("output_tokens", billed.output_tokens ?? billed.outputTokens);
  return collector.parts;
}

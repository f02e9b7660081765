import { addCounts, NO_FIELDS, type RawFields, toFields, toTokenCount } from "../fields.ts";
import type { ReportedCounts } from "./reconcile.ts";

/** Chat Completions, Responses, Realtime and LangChain each spell these two fields differently. */
export const getInputDetails = (usage: RawFields) =>
  toFields(usage.prompt_tokens_details ?? usage.input_tokens_details ?? usage.input_token_details);
export const getOutputDetails = (usage: RawFields) =>
  toFields(usage.completion_tokens_details ?? usage.output_tokens_details ?? usage.output_token_details);

/** The object that holds the cache writes by time to live. */
export function getCacheWriteDetails(usage: RawFields): RawFields {
  const details = getInputDetails(usage);
  return toFields(usage.cache_creation ?? details.cache_creation_token_details ?? details);
}

/** LangChain reports a total of 0 when it has the counts by time to live. */
function readCacheWrites(usage: RawFields, total: unknown): number | null {
  const { ephemeral_5m_input_tokens: short, ephemeral_1h_input_tokens: long } = getCacheWriteDetails(usage);
  const count = toTokenCount(total);
  return count || (addCounts(toTokenCount(short), toTokenCount(long)) ?? count);
}

/** OpenAI's APIs, the APIs compatible with them, and LangChain's `usage_metadata`. */
function readOpenAiCounts(usage: RawFields): ReportedCounts {
  const details = getInputDetails(usage);
  const outputDetails = getOutputDetails(usage);
  return {
    input: toTokenCount(usage.prompt_tokens ?? usage.input_tokens ?? usage.promptTokens),
    output: toTokenCount(usage.completion_tokens ?? usage.output_tokens ?? usage.completionTokens),
    cacheRead: toTokenCount(
      details.cached_tokens ??
        details.cache_read ??
        details.flex_cache_read ??
        details.priority_cache_read ??
        usage.prompt_cache_hit_tokens ??
        usage.cache_read_input_tokens ??
        usage.cached_tokens ??
        usage.cached_input_tokens ??
        usage.cache_read_tokens ??
        usage.num_cached_tokens ??
        usage.cached_prompt_text_tokens,
    ),
    cacheWrite: readCacheWrites(
      usage,
      details.cache_write_tokens ??
        details.cache_creation_tokens ??
        details.cache_creation_input_tokens ??
        details.cache_creation ??
        usage.cache_creation_input_tokens ??
        usage.cache_write_tokens,
    ),
    reasoning: toTokenCount(
      outputDetails.reasoning_tokens ??
        outputDetails.reasoning ??
        usage.reasoning_tokens ??
        usage.reasoning_output_tokens,
    ),
    total: toTokenCount(usage.total_tokens ?? usage.totalTokens),
  };
}

export const readAnthropicCounts = (usage: RawFields): ReportedCounts => ({
  input: toTokenCount(usage.input_tokens),
  output: toTokenCount(usage.output_tokens),
  cacheRead: toTokenCount(usage.cache_read_input_tokens),
  cacheWrite: readCacheWrites(usage, usage.cache_creation_input_tokens),
  excludesCache: true,
});

/** Google reports thoughts and tool results separately from the output and the prompt. */
function buildGoogleCounts(
  ...fields: [prompt: unknown, tools: unknown, output: unknown, thoughts: unknown, cached: unknown, total: unknown]
): ReportedCounts {
  const [prompt = null, tools = null, output = null, thoughts = null, cacheRead = null, total] =
    fields.map(toTokenCount);
  return {
    input: addCounts(prompt, tools),
    output: addCounts(output, thoughts),
    cacheRead,
    cacheWrite: null,
    reasoning: thoughts,
    total,
    omitsReasoning: thoughts === null,
  };
}

/** `generateContent` and the Live API, in the casing of the REST API or of the Python SDK. */
const readGoogleCounts = (usage: RawFields) =>
  buildGoogleCounts(
    usage.promptTokenCount ?? usage.prompt_token_count,
    usage.toolUsePromptTokenCount ?? usage.tool_use_prompt_token_count,
    usage.candidatesTokenCount ??
      usage.candidates_token_count ??
      usage.responseTokenCount ??
      usage.response_token_count,
    usage.thoughtsTokenCount ?? usage.thoughts_token_count,
    usage.cachedContentTokenCount ?? usage.cached_content_token_count,
    usage.totalTokenCount ?? usage.total_token_count,
  );

const readInteractionCounts = (usage: RawFields) =>
  buildGoogleCounts(
    usage.total_input_tokens,
    usage.total_tool_use_tokens,
    usage.total_output_tokens,
    usage.total_thought_tokens ?? usage.total_reasoning_tokens,
    usage.total_cached_tokens,
    usage.total_tokens,
  );

/** The AI SDK's shape, whose input includes the cache, and Bedrock's and Cursor's, whose input does not. */
function readCamelCaseCounts(usage: RawFields): ReportedCounts {
  const input = toTokenCount(usage.inputTokens ?? usage.inputTokenCount);
  const output = toTokenCount(usage.outputTokens ?? usage.outputTokenCount);
  const cacheRead = toTokenCount(usage.cacheReadInputTokens ?? usage.cacheReadInputTokenCount ?? usage.cacheReadTokens);
  const cacheWrite = toTokenCount(
    usage.cacheWriteInputTokens ??
      usage.cacheWriteInputTokenCount ??
      usage.cacheCreationInputTokens ??
      usage.cacheWriteTokens,
  );
  if (cacheRead !== null || cacheWrite !== null) return { input, output, cacheRead, cacheWrite, excludesCache: true };
  const details = toFields(usage.inputTokenDetails);
  return {
    input,
    output,
    cacheRead: toTokenCount(details.cacheReadTokens ?? usage.cachedInputTokens),
    cacheWrite: toTokenCount(details.cacheWriteTokens),
    reasoning: toTokenCount(toFields(usage.outputTokenDetails).reasoningTokens ?? usage.reasoningTokens),
    total: toTokenCount(usage.totalTokens),
  };
}

/** Ollama's native API, then Llama and Titan on Bedrock's InvokeModel. */
const readPlainCounts = (usage: RawFields): ReportedCounts => ({
  input: toTokenCount(usage.prompt_eval_count ?? usage.prompt_token_count ?? usage.inputTextTokenCount),
  output: toTokenCount(usage.eval_count ?? usage.generation_token_count),
  cacheRead: null,
  cacheWrite: null,
});

/** Detects the shape of `usage` by its fields, since providers and gateways implement each other's APIs. */
export function readReportedCounts(usage: RawFields): ReportedCounts {
  if (usage.prompt_tokens != null) return readOpenAiCounts(usage);
  if ((usage.cache_read_input_tokens ?? usage.cache_creation_input_tokens) != null) return readAnthropicCounts(usage);
  if (
    (usage.eval_count ?? usage.prompt_eval_count ?? usage.generation_token_count ?? usage.inputTextTokenCount) != null
  )
    return readPlainCounts(usage);
  if ((usage.promptTokenCount ?? usage.prompt_token_count) != null) return readGoogleCounts(usage);
  if (usage.total_input_tokens != null) return readInteractionCounts(usage);
  if ((usage.inputTokens ?? usage.outputTokens ?? usage.inputTokenCount) != null) return readCamelCaseCounts(usage);
  // Cohere nests its counts.
  const nested = toFields(usage.tokens ?? usage.billed_units ?? usage.billedUnits);
  if (nested.inputTokens != null) return readCamelCaseCounts(nested);
  return readOpenAiCounts(nested === NO_FIELDS ? usage : { ...usage, ...nested });
}

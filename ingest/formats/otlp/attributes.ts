import { isKnownHeader } from "#lib/providers/index.ts";
import { memoizeByKey } from "#lib/util/index.ts";
import { resolveFieldName } from "../native/names.ts";

const slots = new Map<string, number>();

/** Allocates a slot in a span's values for each of `names`. Earlier names take precedence. */
const defineAttribute = (...names: string[]): SpanAttribute => names.map((name) => slots.getOrInsert(name, slots.size));
export type SpanAttribute = readonly number[];

const prefixAssociationKeys = (...keys: string[]) => keys.map((key) => `traceloop.association.properties.${key}`);
const prefixUsageKeys = (...keys: string[]) => keys.map((key) => `gen_ai.usage.${key}`);

/** The allowlist for all dialects. No other attribute is decoded, so prompts are skipped as bytes. */
export const A = {
  operation: defineAttribute("gen_ai.operation.name", "llm.request.type"),
  provider: defineAttribute(
    "gen_ai.provider.name",
    "gen_ai.system",
    "ai.model.provider",
    "llm.provider",
    "llm.system",
    "gen_ai.model.provider",
  ),
  model: defineAttribute("gen_ai.request.model", "ai.model.id", "llm.request.model_name", "embedding.model_name"),
  responseModel: defineAttribute("gen_ai.response.model", "ai.response.model", "llm.model_name"),
  responseId: defineAttribute("gen_ai.response.id"),
  providerRequestId: defineAttribute("anthropic.request.id"),
  address: defineAttribute("url.full", "gen_ai.openai.api_base", "openai.api_base", "server.address"),
  region: defineAttribute("aws.region"),
  maxTokens: defineAttribute("gen_ai.request.max_tokens", "ai.settings.maxOutputTokens"),
  choices: defineAttribute("gen_ai.request.choice.count"),
  servedTier: defineAttribute(
    "openai.response.service_tier",
    "anthropic.response.service_tier",
    "gen_ai.openai.response.service_tier",
    "gen_ai.response.service_tier",
    "gen_ai.usage.service_tier",
  ),
  requestedTier: defineAttribute(
    "openai.request.service_tier",
    "anthropic.request.service_tier",
    "gen_ai.openai.request.service_tier",
    "gen_ai.request.service_tier",
  ),
  speed: defineAttribute("speed"),
  input: defineAttribute(
    ...prefixUsageKeys("input_tokens", "prompt_tokens"),
    "ai.usage.inputTokens",
    "ai.usage.promptTokens",
    "ai.usage.tokens",
    "llm.token_count.prompt",
    "input_tokens",
  ),
  output: defineAttribute(
    ...prefixUsageKeys("output_tokens", "completion_tokens"),
    "ai.usage.outputTokens",
    "ai.usage.completionTokens",
    "llm.token_count.completion",
    "output_tokens",
  ),
  total: defineAttribute(
    "gen_ai.usage.total_tokens",
    "llm.usage.total_tokens",
    "llm.token_count.total",
    "ai.usage.totalTokens",
  ),
  reasoning: defineAttribute(
    ...prefixUsageKeys("reasoning.output_tokens", "reasoning_tokens", "output_tokens.reasoning"),
    ...prefixUsageKeys("details.reasoning_tokens", "details.thoughts_tokens"),
    "llm.usage.reasoning_tokens",
    "llm.token_count.completion_details.reasoning",
    "ai.usage.outputTokenDetails.reasoningTokens",
    "ai.usage.reasoningTokens",
  ),
  inputAudio: defineAttribute(
    ...prefixUsageKeys("audio.input_tokens", "details.input_audio_tokens"),
    "llm.token_count.prompt_details.audio",
  ),
  outputAudio: defineAttribute(
    ...prefixUsageKeys("audio.output_tokens", "details.output_audio_tokens"),
    "llm.token_count.completion_details.audio",
  ),
  outputImage: defineAttribute(...prefixUsageKeys("image.output_tokens")),
  longCacheWrite: defineAttribute(
    ...prefixUsageKeys("cache_creation.ephemeral_1h_input_tokens"),
    "anthropic.usage.cache_creation.ephemeral_1h_input_tokens",
  ),
  compactionInput: defineAttribute("anthropic.usage.compaction.input_tokens"),
  compactionOutput: defineAttribute("anthropic.usage.compaction.output_tokens"),
  billedCost: defineAttribute(...prefixUsageKeys("total_cost", "cost")),
  cacheRead: defineAttribute(
    ...prefixUsageKeys("cache_read.input_tokens", "cache_read_input_tokens", "input_tokens.cached"),
    ...prefixUsageKeys("prompt_token_details.cached_read_tokens", "details.cache_read_tokens", "cached_tokens"),
    ...prefixUsageKeys("cached_input_tokens", "details.cache_read_input_tokens"),
    "ai.usage.inputTokenDetails.cacheReadTokens",
    "ai.usage.cachedInputTokens",
    "llm.token_count.prompt_details.cache_read",
    "cache_read_tokens",
  ),
  cacheWrite: defineAttribute(
    ...prefixUsageKeys("cache_write.input_tokens", "cache_creation.input_tokens", "cache_creation_input_tokens"),
    ...prefixUsageKeys(
      "prompt_token_details.cached_write_tokens",
      "cache_write_input_tokens",
      "input_tokens.cache_write",
    ),
    ...prefixUsageKeys("details.cache_write_tokens", "details.cache_creation_input_tokens"),
    "ai.usage.inputTokenDetails.cacheWriteTokens",
    "llm.token_count.prompt_details.cache_write",
    "cache_creation_tokens",
  ),
  firstChunkSeconds: defineAttribute("gen_ai.response.time_to_first_chunk"),
  status: defineAttribute("http.response.status_code", "http.status_code"),
  resends: defineAttribute("http.request.resend_count"),
  errorType: defineAttribute("error.type", "gen_ai.error.type"),
  errorCode: defineAttribute("error.code", "gen_ai.error.code"),
  errorMessage: defineAttribute("error.message", "gen_ai.error", "exception.message"),
  exceptionType: defineAttribute("exception.type"),
  tenant: defineAttribute(
    "ai.telemetry.metadata.tenant",
    "ai.telemetry.metadata.tenantId",
    "ai.settings.context.tenant",
    "ai.settings.context.tenantId",
    ...prefixAssociationKeys("tenant", "tenant_id", "customer_id", "org_id", "user_id"),
    "bifrost.customer.name",
    "bifrost.customer.id",
    "metadata.user_api_key_end_user_id",
    "gen_ai.request.user",
    "user.id",
    "enduser.id",
  ),
  team: defineAttribute("bifrost.team.name", "bifrost.team.id", "metadata.user_api_key_team_alias"),
  workload: defineAttribute(
    "ai.settings.context.workload",
    "ai.telemetry.functionId",
    "traceloop.workflow.name",
    "gen_ai.agent.name",
    "bifrost.virtual_key.name",
    "bifrost.virtual_key.id",
    "metadata.user_api_key_alias",
  ),
  service: defineAttribute("service.name"),
  environment: defineAttribute("deployment.environment.name", "deployment.environment"),
  version: defineAttribute("service.version"),
  sdk: defineAttribute("telemetry.sdk.name"),
  language: defineAttribute("telemetry.sdk.language"),
  eventName: defineAttribute("event.name"),
  aiOperation: defineAttribute("ai.operationId"),
  aiInput: defineAttribute("ai.prompt.messages", "ai.values"),
  aiUserAgent: defineAttribute("ai.request.headers.user-agent"),
  aiToolChoice: defineAttribute("ai.prompt.toolChoice"),
  aiMetadata: defineAttribute("ai.telemetry.metadata.tenant", "ai.telemetry.metadata.tenantId"),
  aiFinishReason: defineAttribute("ai.response.finishReason"),
  aiFirstChunkMs: defineAttribute("ai.response.msToFirstChunk"),
  inferenceKind: defineAttribute("openinference.span.kind"),
  inferenceParameters: defineAttribute("llm.invocation_parameters"),
  traceloopKind: defineAttribute("traceloop.span.kind"),
  bifrostRequest: defineAttribute("bifrost.request.id"),
  bifrostRetries: defineAttribute("bifrost.retries", "retry.count", "gen_ai.number_of_retries"),
  bifrostFallback: defineAttribute("bifrost.fallback_index", "gen_ai.fallback_index"),
  claudeCodeSuccess: defineAttribute("success"),
  claudeCodeStatus: defineAttribute("status_code"),
  claudeCodeError: defineAttribute("error"),
  claudeCodeRequestId: defineAttribute("request_id"),
  claudeCodeFirstChunkMs: defineAttribute("ttft_ms"),
  litellmHidden: defineAttribute("hidden_params"),
  litellmRoute: defineAttribute("metadata.user_api_key_request_route"),
};

export const SLOT_COUNT = slots.size;

/** Where an attribute's value goes: a slot, a native field, a custom label or a response header. */
export type AttributeTarget = number | { field: string } | { label: string } | { header: string };

/** The AI SDK and OpenLLMetry put a prefix of their own before what the application sets. */
const OWN_FIELD =
  /^(?:ai\.telemetry\.metadata\.|ai\.settings\.context\.|traceloop\.association\.properties\.)?loadline\.(.+)/;
const HEADER = /^(?:http\.response\.header|loadline\.headers)\.(.+)/;

export const resolveAttributeTarget = memoizeByKey((name): AttributeTarget | null => {
  const slot = slots.get(name);
  if (slot !== undefined) return slot;
  const header = HEADER.exec(name)?.[1];
  if (header !== undefined) return isKnownHeader(header) ? { header } : null;
  const ownName = OWN_FIELD.exec(name)?.[1] ?? "";
  if (ownName.startsWith("labels.")) return { label: ownName.slice("labels.".length) };
  const field = resolveFieldName(ownName);
  return field === null ? null : { field };
});

/** Retries of one call have the same input, so a checksum of it links them. Nothing else of it is kept. */
export const isChecksumOnly = (target: AttributeTarget) => typeof target === "number" && A.aiInput.includes(target);

import { type FieldCase, toOtlpAttributes } from "./field-cases.ts";

type Expectation = FieldCase["expect"];

const toSourceUrl = (thread: string) => `https://github.com/${thread.replace("#", "/issues/")}`;

function createRecordCase(name: string, thread: string, records: object | object[], expect: Expectation): FieldCase {
  const body = [records].flat().map((record) => ({ ts: "{{iso}}", tenant: "{{tenant}}", status: 200, ...record }));
  return { name, source: toSourceUrl(thread), path: "/api/v1/ingest", body, expect };
}

const createErrorCase = (name: string, thread: string, provider: string, error: unknown, throttleClass: string) =>
  createRecordCase(
    name,
    thread,
    { provider, model: "model", status: 429, error },
    { "record.throttle_class": throttleClass },
  );

function createSpanCase(
  name: string,
  thread: string,
  scope: string,
  attributes: object,
  expect: Expectation,
): FieldCase {
  const span = {
    traceId: "{{trace:t}}",
    spanId: "{{span:a}}",
    name: "chat",
    startTimeUnixNano: "{{ns}}",
    endTimeUnixNano: "{{ns+900}}",
    attributes: toOtlpAttributes({ "gen_ai.operation.name": "chat", "loadline.tenant": "{{tenant}}", ...attributes }),
  };
  const body = { resourceSpans: [{ scopeSpans: [{ scope: { name: scope }, spans: [span] }] }] };
  return { name, source: toSourceUrl(thread), path: "/v1/traces", body, expect };
}

const TOKENS = { input_tokens: 100_000, output_tokens: 10_000 };
const QUOTA_SENTENCE = "You exceeded your current quota, please check your plan and billing details.";

/** Each is rebuilt from the thread that it names. Costs are worked out from the providers' list prices. */
export const REPORTED_CASES: FieldCase[] = [
  createErrorCase(
    "scaleway-tokens-a-minute",
    "LibreChat-AI/agents#357",
    "openai",
    { status: 429, error: "INSUFFICIENT QUOTA", message: "You exceeded your current quota of tokens per minute." },
    "tpm",
  ),
  createErrorCase(
    "scaleway-concurrency",
    "LibreChat-AI/agents#357",
    "openai",
    { status: 429, error: "INSUFFICIENT QUOTA", message: "You exceeded your current limit of concurrent requests." },
    "concurrency",
  ),
  createErrorCase(
    "alibaba-billing-sentence-with-link",
    "can1357/oh-my-pi#8476",
    "openai",
    {
      code: "insufficient_quota",
      message: `${QUOTA_SENTENCE} For details, see: https://help.aliyun.com/zh/model-studio/error-code#token-limit`,
    },
    "tpm",
  ),
  createErrorCase(
    "alibaba-billing-sentence",
    "can1357/oh-my-pi#8476",
    "dashscope",
    { code: "insufficient_quota", message: QUOTA_SENTENCE },
    "tpm",
  ),
  createErrorCase(
    "moonshot-suspended",
    "MoonshotAI/kimi-code#1857",
    "moonshot",
    {
      error: { type: "exceeded_current_quota_error", message: "Your account is suspended due to insufficient balance" },
    },
    "billing",
  ),
  createErrorCase(
    "minimax-five-hour-window",
    "MiniMax-AI/MiniMax-M2.7#36",
    "anthropic",
    {
      error: {
        type: "rate_limit_error",
        message: "usage limit exceeded, 5-hour usage limit reached for Token Plan Starter (2056)",
      },
    },
    "daily",
  ),
  createErrorCase(
    "minimax-balance",
    "modelscope/modelscope#1691",
    "openai",
    "Error code: 429 - {'error': {'message': 'insufficient balance (1008)', 'type': 'insufficient_balance_error'}}",
    "billing",
  ),
  createErrorCase(
    "vertex-requests-by-base-model",
    "cline/cline#651",
    "vertex",
    "Quota exceeded for aiplatform.googleapis.com/online_prediction_requests_per_base_model with base model: anthropic-claude-3-5-sonnet-v2.",
    "rpm",
  ),
  createErrorCase(
    "vertex-embedding-tokens",
    "cocoindex-io/cocoindex#1151",
    "vertex",
    "RESOURCE_EXHAUSTED: Quota exceeded for aiplatform.googleapis.com/embed_content_input_tokens_per_minute_per_base_model with base model: gemini-embedding.",
    "tpm",
  ),

  // 2 + 491 + the cache at Sonnet's prices, and 159,419 + 7,805 at Opus's.
  createRecordCase(
    "anthropic-advisor",
    "ccusage/ccusage#1115",
    {
      provider: "anthropic",
      model: "claude-sonnet-4-6",
      usage: {
        input_tokens: 2,
        output_tokens: 491,
        cache_read_input_tokens: 100_000,
        cache_creation_input_tokens: 0,
        iterations: [
          { type: "message", input_tokens: 2, output_tokens: 491, cache_read_input_tokens: 100_000 },
          { type: "advisor_message", model: "claude-opus-4-7", input_tokens: 159_419, output_tokens: 7805 },
        ],
      },
    },
    { input_tokens: 259_421, output_tokens: 8296, cost_usd: 0.037371 + 0.99222, quota_tokens: 493 },
  ),
  createRecordCase(
    "anthropic-declined-fallback-hop",
    "miiiiiiich/agent-walker#39",
    {
      provider: "anthropic",
      model: "claude-fable-5",
      response_model: "claude-opus-4-8",
      usage: {
        ...TOKENS,
        iterations: [
          { type: "message", model: "claude-fable-5", input_tokens: 100_000, output_tokens: 5 },
          { type: "fallback_message", model: "claude-opus-4-8", ...TOKENS },
        ],
      },
    },
    { input_tokens: 100_000, cost_usd: 0.75 },
  ),
  createRecordCase(
    "anthropic-fast-mode",
    "tontinton/maki#272",
    { provider: "anthropic", model: "claude-opus-4-8", usage: { ...TOKENS, speed: "fast", service_tier: "standard" } },
    { cost_usd: 1.5, "record.pool": "anthropic/default/claude-opus-4-8:fast" },
  ),
  createRecordCase(
    "anthropic-fast-mode-not-served",
    "anomalyco/models.dev#4123",
    {
      request_params: { model: "claude-opus-4-6", speed: "fast" },
      url: "https://api.anthropic.com/v1/messages",
      usage: { ...TOKENS, speed: "standard" },
    },
    { cost_usd: 0.75, "record.service_tier": null },
  ),
  createRecordCase(
    "anthropic-us-only-inference",
    "BerriAI/litellm#29238",
    { provider: "anthropic", model: "claude-opus-4-8", usage: { ...TOKENS, inference_geo: "us" } },
    { cost_usd: 0.825 },
  ),
  createRecordCase(
    "vertex-regional-endpoint",
    "BerriAI/litellm#37543",
    {
      url: "https://aiplatform.eu.rep.googleapis.com/v1/projects/p/locations/eu/publishers/anthropic/models/claude-opus-4-8:rawPredict",
      usage: TOKENS,
    },
    { cost_usd: 0.825, "record.pool": "vertex/default/claude-opus-4-8@eu" },
  ),
  createRecordCase(
    "vertex-global-endpoint",
    "BerriAI/litellm#40692",
    { provider: "vertex", model: "claude-opus-4-8", region: "global", usage: TOKENS },
    { cost_usd: 0.75 },
  ),
  createRecordCase(
    "vertex-flex-traffic",
    "BerriAI/litellm#37647",
    {
      provider: "vertex",
      model: "gemini-2.5-flash",
      usage: { promptTokenCount: 100_000, candidatesTokenCount: 10_000, trafficType: "ON_DEMAND_FLEX" },
    },
    { cost_usd: 0.0275, "record.service_tier": "flex" },
  ),
  createRecordCase(
    "bedrock-global-profile",
    "anthropics/claude-code#83690",
    {
      provider: "bedrock",
      model: "global.anthropic.claude-sonnet-4-6",
      response_model: "claude-sonnet-4-6",
      usage: TOKENS,
    },
    { cost_usd: 0.45 },
  ),
  createRecordCase(
    "bedrock-flex-tier",
    "RooCodeInc/Roo-Code#9874",
    {
      provider: "bedrock",
      model: "us.amazon.nova-pro-v1:0",
      headers: { "x-amzn-bedrock-service-tier": "flex" },
      usage: { inputTokens: 100_000, outputTokens: 10_000 },
    },
    { cost_usd: 0.056 },
  ),
  createRecordCase(
    "bedrock-application-profile",
    "coder/coder#28877",
    {
      provider: "bedrock",
      model: "arn:aws:bedrock:us-east-1:111122223333:application-inference-profile/abc123",
      response_model: "claude-opus-4-8",
      usage: TOKENS,
    },
    { cost_usd: 0.825, quota_tokens: 250_000 },
  ),
  createRecordCase(
    "bedrock-counts-in-headers",
    "cohere-ai/cohere-python#531",
    {
      provider: "bedrock",
      model: "cohere.command-r-v1:0",
      headers: { "X-Amzn-Bedrock-Input-Token-Count": "120", "X-Amzn-Bedrock-Output-Token-Count": "30" },
    },
    { input_tokens: 120, output_tokens: 30 },
  ),
  createRecordCase(
    "openrouter-own-key",
    "tailcallhq/forgecode#1641",
    {
      provider: "openrouter",
      model: "openai/gpt-4o",
      usage: {
        prompt_tokens: 9171,
        completion_tokens: 113,
        cost: 0,
        is_byok: true,
        cost_details: { upstream_inference_cost: 0.0360795 },
      },
    },
    { cost_usd: 0.0360795 },
  ),
  createRecordCase(
    "xai-cost-in-ticks",
    "BerriAI/litellm#39441",
    {
      provider: "xai",
      model: "grok-4",
      usage: { input_tokens: 900, output_tokens: 80, cost_in_usd_ticks: 235_021_000 },
    },
    { cost_usd: 0.0235021 },
  ),
  createRecordCase(
    "perplexity-request-fee",
    "vercel/ai#13705",
    {
      provider: "perplexity",
      model: "sonar",
      usage: { prompt_tokens: 50, completion_tokens: 100, cost: { request_cost: 0.005, total_cost: 0.00515 } },
    },
    { cost_usd: 0.00515 },
  ),
  createRecordCase(
    "gemini-tool-use-prompt",
    "QuantumNous/new-api#2935",
    {
      provider: "gemini",
      model: "gemini-3-flash-preview",
      usage: {
        usageMetadata: {
          promptTokenCount: 151,
          candidatesTokenCount: 1089,
          totalTokenCount: 20_689,
          toolUsePromptTokenCount: 18_329,
          thoughtsTokenCount: 1120,
        },
      },
    },
    { input_tokens: 18_480, output_tokens: 2209 },
  ),
  // 100 text and 900 audio tokens in at $0.50 and $3, and 500 audio tokens out at $12.
  createRecordCase(
    "gemini-live-audio",
    "tutur3u/platform#5293",
    {
      provider: "gemini",
      model: "gemini-live-2.5-flash",
      usage: {
        promptTokenCount: 1000,
        responseTokenCount: 500,
        totalTokenCount: 1500,
        promptTokensDetails: [
          { modality: "TEXT", tokenCount: 100 },
          { modality: "AUDIO", tokenCount: 900 },
        ],
        responseTokensDetails: [{ modality: "AUDIO", tokenCount: 500 }],
      },
    },
    { output_tokens: 500, cost_usd: 0.00875 },
  ),
  createRecordCase(
    "langchain-usage-metadata",
    "langchain-ai/langchainjs#10839",
    {
      provider: "anthropic",
      model: "claude-sonnet-4-6",
      usage: {
        input_tokens: 10_000,
        output_tokens: 100,
        total_tokens: 10_100,
        input_token_details: { cache_read: 8000, cache_creation: 1000 },
      },
    },
    { input_tokens: 10_000, cache_read_tokens: 8000, cost_usd: 0.01065 },
  ),
  createRecordCase(
    "cohere-billed-units",
    "567-labs/instructor#2620",
    {
      provider: "cohere",
      model: "command-r-plus",
      usage: {
        billed_units: { input_tokens: 100, output_tokens: 10 },
        tokens: { input_tokens: 300, output_tokens: 12 },
      },
    },
    { input_tokens: 300, cost_usd: 0.00035 },
  ),
  createSpanCase(
    "strands-cache-only-in-total",
    "Arize-ai/openinference#3243",
    "strands.telemetry.tracer",
    {
      "gen_ai.system": "aws.bedrock",
      "gen_ai.request.model": "us.anthropic.claude-sonnet-4-6",
      "gen_ai.usage.input_tokens": 6000,
      "gen_ai.usage.output_tokens": 50,
      "gen_ai.usage.total_tokens": 11_050,
      "gen_ai.usage.cache_read_input_tokens": 4000,
      "gen_ai.usage.cache_write_input_tokens": 1000,
    },
    { input_tokens: 11_000, output_tokens: 50, cache_write_tokens: 1000 },
  ),
  createSpanCase(
    "logfire-cache-excluded",
    "pydantic/logfire#1812",
    "logfire.anthropic",
    {
      "gen_ai.system": "anthropic",
      "gen_ai.request.model": "claude-sonnet-4-6",
      "gen_ai.usage.input_tokens": 20,
      "gen_ai.usage.output_tokens": 50,
      "gen_ai.usage.cache_read.input_tokens": 4000,
    },
    { input_tokens: 4020 },
  ),
];

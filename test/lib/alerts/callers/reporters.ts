import { formatIsoTime, SECOND } from "#lib/util/time.ts";
import type { CallerAttempt, CallerRequest } from "./model.ts";

/** A log entry, and the time at which its sender emits it. */
export interface LogEntry {
  at: number;
  body: object;
}

/** `model` names the run's pool, and prefixes its tenants and ids. */
type Report = (request: CallerRequest, model: string, id: string) => LogEntry[];

const getEndTime = ({ ts, latencyMs }: CallerAttempt) => ts + latencyMs;
const getStatus = ({ failure }: CallerAttempt) => (failure ? failure.status : 200);
const getModel = ({ isFallback }: CallerAttempt, model: string) => (isFallback ? `${model}-fallback` : model);
const getHeaders = ({ failure }: CallerAttempt) =>
  failure?.retryAfterMs ? { "retry-after": String(failure.retryAfterMs / SECOND) } : {};
const getMessage = ({ failure }: CallerAttempt) =>
  failure?.message ?? (failure?.status ? "error" : "Request timed out.");

const reportAsClient: Report = ({ tenant, arrivedAt, inputTokens, outputTokens, isBatch, attempts }, model, id) =>
  attempts.map((attempt, index) => ({
    at: getEndTime(attempt),
    body: {
      ts: attempt.ts,
      provider: "openai",
      model: getModel(attempt, model),
      service_tier: isBatch ? "batch" : undefined,
      partial: attempt.failure?.isPartial,
      tenant: `${model} ${tenant}`,
      request_id: id,
      attempt: index + 1,
      final: index === attempts.length - 1,
      status: getStatus(attempt),
      headers: getHeaders(attempt),
      latency_ms: attempt.latencyMs,
      queue_delay_ms: (index === 0 && attempt.ts - arrivedAt) || undefined,
      refused:
        attempt.failure?.refusedBy && { governor: "deadline", tenant_limit: "tenant_limit" }[attempt.failure.refusedBy],
      ...(attempt.failure
        ? { error: getMessage(attempt) }
        : { input_tokens: inputTokens, output_tokens: outputTokens }),
    },
  }));

/** An application's own logging, which does not know whether a retry will follow. */
const reportWithoutFinal: Report = (...parameters) =>
  reportAsClient(...parameters).map(({ at, body }) => ({ at, body: { ...body, final: undefined } }));

const createKongReport =
  (hasRetryCount: boolean): Report =>
  ({ tenant, inputTokens, outputTokens, attempts }, model, id) =>
    attempts.map((attempt, index) => ({
      at: getEndTime(attempt),
      body: {
        started_at: attempt.ts,
        source: attempt.failure?.refusedBy ? "kong" : "upstream",
        upstream_uri: "/v1/chat/completions",
        request: { id: `${id}-${index}`, headers: hasRetryCount ? { "x-stainless-retry-count": String(index) } : {} },
        response: { status: getStatus(attempt) ?? 504, headers: getHeaders(attempt) },
        latencies: { request: attempt.latencyMs },
        consumer: { custom_id: `${model} ${tenant}` },
        ai: {
          proxy: {
            meta: { provider_name: "openai", request_model: model },
            usage: attempt.failure ? {} : { prompt_tokens: inputTokens, completion_tokens: outputTokens },
          },
        },
      },
    }));

const reportAsEnvoy: Report = ({ tenant, inputTokens, outputTokens, attempts }, model, id) =>
  attempts.map((attempt, index) => ({
    at: getEndTime(attempt),
    body: {
      start_time: formatIsoTime(attempt.ts),
      duration: attempt.latencyMs,
      response_code: getStatus(attempt) ?? 504,
      response_flags: attempt.failure?.refusedBy ? "RL" : attempt.failure?.isPartial ? "UC" : "-",
      attempts: attempt.failure?.refusedBy ? 0 : 1,
      "x-request-id": `${id}-${index}`,
      "x-stainless-retry-count": String(index),
      tenant: `${model} ${tenant}`,
      "gen_ai.request.model": model,
      "gen_ai.provider.name": "default/openai/route",
      ...getHeaders(attempt),
      ...(!attempt.failure && { "gen_ai.usage.input_tokens": inputTokens, "gen_ai.usage.output_tokens": outputTokens }),
    },
  }));

/** LiteLLM retries by itself, and logs only a request's first failure and its success. */
const reportAsLiteLlm: Report = ({ tenant, inputTokens, outputTokens, attempts }, model, id) =>
  attempts
    .filter(({ failure }, index) => index === 0 || !failure)
    .map((attempt) => ({
      at: getEndTime(attempt),
      body: {
        id,
        litellm_call_id: id,
        call_type: "acompletion",
        status: attempt.failure ? "failure" : "success",
        custom_llm_provider: "openai",
        model: getModel(attempt, model),
        model_id: "deployment",
        startTime: attempt.ts / SECOND,
        endTime: getEndTime(attempt) / SECOND,
        end_user: `${model} ${tenant}`,
        prompt_tokens: inputTokens,
        completion_tokens: outputTokens,
        metadata: { user_api_key_request_route: "/v1/chat/completions" },
        hidden_params: { additional_headers: getHeaders(attempt) },
        error_information: attempt.failure && {
          error_code: String(attempt.failure.status ?? 408),
          error_message: getMessage(attempt),
          error_rate_limit_category: attempt.failure.refusedBy ? "litellm_rate_limit" : undefined,
        },
      },
    }));

/** One span covers the caller's limiter and all of the SDK's attempts. */
const reportAsSpan: Report = ({ tenant, arrivedAt, inputTokens, outputTokens, isBatch, attempts }, model) => {
  const last = attempts.at(-1)!;
  const attributes = {
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": "openai",
    "gen_ai.request.model": model,
    "loadline.tenant": `${model} ${tenant}`,
    ...(isBatch && { "loadline.service_tier": "batch" }),
    ...(last.failure
      ? { "error.type": String(last.failure.status ?? "APIConnectionTimeoutError") }
      : { "gen_ai.usage.input_tokens": inputTokens, "gen_ai.usage.output_tokens": outputTokens }),
  };
  const traceId = crypto.randomUUID().replaceAll("-", "");
  const body = {
    traceId,
    spanId: traceId.slice(16),
    name: `chat ${model}`,
    kind: 3,
    startTimeUnixNano: `${arrivedAt}000000`,
    endTimeUnixNano: `${getEndTime(last)}000000`,
    status: last.failure ? { code: 2, message: getMessage(last) } : {},
    attributes: Object.entries(attributes).map(([key, value]) => ({
      key,
      value: typeof value === "number" ? { intValue: value } : { stringValue: value },
    })),
  };
  return [{ at: getEndTime(last), body }];
};

const defineReporter = (path: string, report: Report, toBody = (entries: object[]): object => entries) => ({
  path,
  report,
  toBody,
});

export const REPORTERS = {
  client: defineReporter("/api/v1/ingest", reportAsClient),
  client_without_final: defineReporter("/api/v1/ingest", reportWithoutFinal),
  kong: defineReporter("/api/v1/ingest/kong", createKongReport(true)),
  kong_without_count: defineReporter("/api/v1/ingest/kong", createKongReport(false)),
  envoy: defineReporter("/api/v1/ingest/envoy", reportAsEnvoy),
  litellm: defineReporter("/api/v1/ingest/litellm", reportAsLiteLlm),
  spans: defineReporter("/v1/traces", reportAsSpan, (spans) => ({ resourceSpans: [{ scopeSpans: [{ spans }] }] })),
};

export type ReporterName = keyof typeof REPORTERS;

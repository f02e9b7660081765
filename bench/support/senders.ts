import { ProtobufTraceSerializer } from "@opentelemetry/otlp-transformer";
import { type ReadableSpan, TracerProvider } from "@opentelemetry/sdk-trace";
import type { BenchmarkAttempt } from "./workload.ts";

const tracer = new TracerProvider().getTracer("bench");

function buildSpan({ ts, status, latency_ms, ...attempt }: BenchmarkAttempt): ReadableSpan {
  const headers = Object.entries(attempt.headers).map(([name, value]) => [`http.response.header.${name}`, [value]]);
  const span = tracer.startSpan(`chat ${attempt.model}`, {
    startTime: Date.parse(ts),
    attributes: {
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": attempt.provider,
      "gen_ai.request.model": attempt.model,
      "gen_ai.request.max_tokens": attempt.max_tokens,
      "gen_ai.response.id": attempt.provider_request_id,
      "gen_ai.usage.input_tokens": attempt.input_tokens,
      "gen_ai.usage.output_tokens": attempt.output_tokens,
      "error.type": status === 200 ? undefined : String(status),
      "loadline.tenant": attempt.tenant,
      "loadline.route": attempt.route,
      "loadline.workload": attempt.workload,
      ...Object.fromEntries(headers),
    },
  });
  span.end(Date.parse(ts) + latency_ms);
  Object.assign(span.spanContext(), { traceId: attempt.task_id });
  return span as unknown as ReadableSpan;
}

const createJsonEncoder = (buildEntry: (attempt: BenchmarkAttempt) => object) => (attempts: BenchmarkAttempt[]) =>
  Buffer.from(JSON.stringify(attempts.map(buildEntry)));

/** The workload as each sender would log it, without prompts. */
export const SENDERS: Record<string, { path: string; type?: string; encode(attempts: BenchmarkAttempt[]): Buffer }> = {
  "Native JSON array": { path: "/api/v1/ingest", encode: createJsonEncoder((attempt) => attempt) },
  "OTLP protobuf": {
    path: "/v1/traces",
    type: "application/x-protobuf",
    encode: (attempts) => Buffer.from(ProtobufTraceSerializer.serializeRequest(attempts.map(buildSpan))!),
  },
  LiteLLM: {
    path: "/api/v1/ingest/litellm",
    encode: createJsonEncoder((attempt) => ({
      id: attempt.provider_request_id,
      litellm_call_id: attempt.request_id,
      trace_id: attempt.task_id,
      startTime: Date.parse(attempt.ts) / 1000,
      endTime: (Date.parse(attempt.ts) + attempt.latency_ms) / 1000,
      custom_llm_provider: attempt.provider,
      model: attempt.model,
      api_base: `https://api.${attempt.provider}.example/v1`,
      status: attempt.error ? "failure" : "success",
      error_information: { error_code: String(attempt.status), error_message: attempt.error },
      end_user: attempt.tenant,
      prompt_tokens: attempt.input_tokens,
      completion_tokens: attempt.output_tokens,
      metadata: { user_api_key_request_route: attempt.route, user_api_key_alias: attempt.workload },
      hidden_params: { additional_headers: attempt.headers },
    })),
  },
  Kong: {
    path: "/api/v1/ingest/kong",
    encode: createJsonEncoder((attempt) => ({
      started_at: Date.parse(attempt.ts),
      source: "upstream",
      request: { id: attempt.provider_request_id },
      response: { status: attempt.status, headers: attempt.headers },
      latencies: { request: attempt.latency_ms },
      consumer: { custom_id: attempt.tenant, username: attempt.workload },
      route: { name: attempt.route },
      ai: {
        proxy: {
          meta: { provider_name: attempt.provider, request_model: attempt.model },
          usage: { prompt_tokens: attempt.input_tokens, completion_tokens: attempt.output_tokens },
        },
      },
    })),
  },
  Envoy: {
    path: "/api/v1/ingest/envoy",
    encode: createJsonEncoder((attempt) => ({
      start_time: attempt.ts,
      duration: attempt.latency_ms,
      response_code: attempt.status,
      tenant: attempt.tenant,
      workload: attempt.workload,
      "x-envoy-origin-path": attempt.route,
      "x-request-id": attempt.provider_request_id,
      "gen_ai.provider.name": `default/${attempt.provider}/route`,
      "gen_ai.request.model": attempt.model,
      "gen_ai.usage.input_tokens": attempt.input_tokens,
      "gen_ai.usage.output_tokens": attempt.output_tokens,
      ...attempt.headers,
    })),
  },
};

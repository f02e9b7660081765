export interface SenderSetup {
  id: string;
  name: string;
  /** Where to put the snippet, and which data the sender can report. */
  note: string;
  renderSnippet(url: string, key: string): string;
}

/** Shown on the Sources page. A test checks that docs/senders.md contains the same snippets. */
export const SENDER_SETUPS: SenderSetup[] = [
  {
    id: "client",
    name: "Node.js",
    note: "Works with the openai, @anthropic-ai/sdk and ai packages, and sees every attempt.",
    renderSnippet: (url, key) => `import { createLoadline } from "loadline/client";
import OpenAI from "openai";

const loadline = createLoadline({ url: "${url}", key: "${key}" });
const openai = new OpenAI({ fetch: loadline.fetch });

await loadline.with({ tenant: "acme" }, () =>
  openai.chat.completions.create({ model: "gpt-4o-mini", messages: [{ role: "user", content: "Hello" }] }),
);`,
  },
  {
    id: "python",
    name: "Python",
    note: "Install it with pip install ./client/python in a clone. It records each attempt of the openai and anthropic packages.",
    renderSnippet: (url, key) => `import loadline
import openai

loadline.instrument(url="${url}", key="${key}")

with loadline.context(tenant="acme", task_id="ticket-42", labels={"environment": "prod"}):
    openai.OpenAI().chat.completions.create(model="gpt-4o-mini", messages=[{"role": "user", "content": "Hello"}])`,
  },
  {
    id: "proxy",
    name: "Proxy",
    note: "For any language, or behind a gateway. It sees every attempt. Labels go in headers such as x-loadline-tenant.",
    renderSnippet: (url, key) => `LOADLINE_URL=${url} LOADLINE_KEY=${key} \\
  loadline proxy --upstream openai=https://api.openai.com

# In the application:
export OPENAI_BASE_URL=http://127.0.0.1:4291/openai/v1`,
  },
  {
    id: "otlp",
    name: "OpenTelemetry",
    note: "Set these for an application with GenAI instrumentation. Most GenAI spans hide the SDK's retries.",
    renderSnippet: (url, key) => `export OTEL_EXPORTER_OTLP_ENDPOINT=${url}
export OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf
export OTEL_EXPORTER_OTLP_HEADERS="authorization=Bearer%20${key}"
export OTEL_METRICS_EXPORTER=none`,
  },
  {
    id: "litellm",
    name: "LiteLLM",
    note: "Add this to the proxy's config.yaml. LiteLLM logs only the first failure of a request, and discards entries that arrive during a send; deploy/litellm has a callback that keeps them.",
    renderSnippet: (url, key) => `litellm_settings:
  callbacks: [loadline]
  turn_off_message_logging: true
callback_settings:
  loadline:
    callback_type: generic_api
    endpoint: ${url}/api/v1/ingest/litellm
    headers:
      Authorization: Bearer ${key}
    max_retries: 6
    retry_delay: 1
    timeout: 10`,
  },
  {
    id: "kong",
    name: "Kong",
    note: "Add this plugin, and set logging.log_statistics to true in the AI Proxy plugin.",
    renderSnippet: (url, key) => `plugins:
  - name: http-log
    config:
      http_endpoint: ${url}/api/v1/ingest/kong
      headers:
        Authorization: Bearer ${key}
      queue:
        max_batch_size: 200`,
  },
  {
    id: "envoy",
    name: "Envoy",
    note: "Put this under spec.telemetry of the EnvoyProxy resource, and ship the log to /api/v1/ingest/envoy with Vector or Fluent Bit. Token counts need llmRequestCosts on the route, with the same metadata keys.",
    renderSnippet: () => `accessLog:
  settings:
    - sinks: [{ type: File, file: { path: /dev/stdout } }]
      format:
        type: JSON
        json:
          start_time: "%START_TIME%"
          duration: "%DURATION%"
          response_code: "%RESPONSE_CODE%"
          response_flags: "%RESPONSE_FLAGS%"
          response_code_details: "%RESPONSE_CODE_DETAILS%"
          attempts: "%UPSTREAM_REQUEST_ATTEMPT_COUNT%"
          x-request-id: "%REQ(X-REQUEST-ID)%"
          ":authority": "%REQ(:AUTHORITY)%"
          tenant: "%REQ(X-LOADLINE-TENANT)%"
          request_id: "%REQ(X-LOADLINE-REQUEST-ID)%"
          x-stainless-retry-count: "%REQ(X-STAINLESS-RETRY-COUNT)%"
          gen_ai.request.model: "%REQ(X-AI-EG-MODEL)%"
          gen_ai.provider.name: "%DYNAMIC_METADATA(io.envoy.ai_gateway:backend_name)%"
          backend: "%UPSTREAM_METADATA(aigateway.envoy.io:per_route_rule_backend_name)%"
          gen_ai.response.model: "%DYNAMIC_METADATA(io.envoy.ai_gateway:response_model)%"
          gen_ai.usage.input_tokens: "%DYNAMIC_METADATA(io.envoy.ai_gateway:llm_input_token)%"
          gen_ai.usage.output_tokens: "%DYNAMIC_METADATA(io.envoy.ai_gateway:llm_output_token)%"
          gen_ai.usage.cached_input_tokens: "%DYNAMIC_METADATA(io.envoy.ai_gateway:llm_cached_input_token)%"
          gen_ai.usage.cache_creation_input_tokens: "%DYNAMIC_METADATA(io.envoy.ai_gateway:llm_cache_creation_input_token)%"
          upstream_request_id: "%RESP(X-REQUEST-ID)%"
          request-id: "%RESP(REQUEST-ID)%"
          apim-request-id: "%RESP(APIM-REQUEST-ID)%"
          x-amzn-requestid: "%RESP(X-AMZN-REQUESTID)%"
          retry-after: "%RESP(RETRY-AFTER)%"
          x-ratelimit-limit-requests: "%RESP(X-RATELIMIT-LIMIT-REQUESTS)%"
          x-ratelimit-remaining-requests: "%RESP(X-RATELIMIT-REMAINING-REQUESTS)%"
          x-ratelimit-limit-tokens: "%RESP(X-RATELIMIT-LIMIT-TOKENS)%"
          x-ratelimit-remaining-tokens: "%RESP(X-RATELIMIT-REMAINING-TOKENS)%"`,
  },
  {
    id: "vector",
    name: "Vector",
    note: "Ships a file of native records. For a gateway's log, add /litellm, /kong or /envoy to the address.",
    renderSnippet: (url, key) => `sources:
  llm_log:
    type: file
    include: [/var/log/llm/*.ndjson]
sinks:
  loadline:
    type: http
    inputs: [llm_log]
    uri: ${url}/api/v1/ingest
    encoding: { codec: json }
    compression: gzip
    auth: { strategy: bearer, token: "${key}" }`,
  },
  {
    id: "fluent-bit",
    name: "Fluent Bit",
    note: "Ships native records. For a gateway's log, add /litellm, /kong or /envoy to the URI.",
    renderSnippet(url, key) {
      const { hostname, port, protocol } = new URL(url);
      const secure = protocol === "https:";
      return `[OUTPUT]
    Name        http
    Match       llm.*
    Host        ${hostname}
    Port        ${port || (secure ? 443 : 80)}
    tls         ${secure ? "On" : "Off"}
    URI         /api/v1/ingest
    Format      json
    Header      Authorization Bearer ${key}
    Retry_Limit no_limits`;
    },
  },
];

import { type JsonObject, toNumber, toObject, toText } from "../core/fields.ts";
import { MAX_ATTEMPTS } from "../core/limits.ts";
import { ValidationError } from "../core/validation-error.ts";
import { getQuotaScope } from "./endpoint.ts";
import type { LogFormat } from "./format.ts";
import { extractLabelFields } from "./gateway-labels.ts";
import { mapRetryCount, RETRY_COUNT_HEADER } from "./retry-count.ts";

const NOT_AN_ENTRY = new ValidationError("started_at", "is required: is this a log entry of Kong's http-log plugin?");
const NO_STATISTICS = new ValidationError(
  "ai",
  "is missing: set logging.log_statistics to true in the AI Proxy plugin",
);
const MODEL_PATH = /\/(?:completions|messages|responses|embeddings|converse(?:-stream)?)(?:\?|$)|enerateContent/;

const readModelName = (name: unknown) => (name === "UNSPECIFIED" ? undefined : toText(name));

export const kongFormat: LogFormat = {
  name: "kong",
  title: "Kong",
  summary: "Send the log of Kong's http-log plugin",
  signatureFields: ["started_at", "latencies"],
  toRecord(entry) {
    if (entry.started_at == null) return NOT_AN_ENTRY;
    const request = toObject(entry.request);
    const response = toObject(entry.response);
    const headers = toObject(response.headers);
    const ai = toObject(entry.ai);
    const call = toObject(ai.proxy ?? ai["ai-proxy"]);
    const meta = toObject(call.meta);
    const status = toNumber(response.status) ?? 0;
    const upstreamAttempts = Array.isArray(entry.tries) ? entry.tries.map(toObject) : [];
    const cached = toText(toObject(call.cache ?? ai.cache).cache_status ?? headers["x-cache-status"]) === "Hit";
    // `source` is also "kong" after an upstream timeout, but then `tries` is not empty.
    const rejectedByGateway =
      !cached &&
      status >= 400 &&
      entry.source === "kong" &&
      upstreamAttempts.length === 0 &&
      !toText(entry.upstream_status);
    const route = toText(toObject(entry.route).name);

    const [, headerProvider, headerModel] = /^([^/]+)\/(.+)/.exec(toText(headers["x-kong-llm-model"]) ?? "") ?? [];
    const loggedModel = readModelName(meta.request_model) ?? readModelName(meta.response_model) ?? headerModel;
    if (loggedModel === undefined && !(rejectedByGateway && status === 429)) {
      if (!MODEL_PATH.test(toText(entry.upstream_uri) ?? "")) return null;
      if (status < 400) return NO_STATISTICS;
    }
    // Kong can reject a request before it reads the model. The route's name is then used as the model.
    const model = loggedModel ?? route ?? toText(toObject(entry.service).name) ?? "unknown";
    const resource = toText(meta.azure_instance_id);
    const host = resource ? `${resource}.openai.azure.com` : toText(toObject(entry.service).host);
    const requestHeaders = toObject(request.headers);
    const consumer = toObject(entry.consumer);
    const requestId = toText(requestHeaders["x-loadline-request-id"]);
    const retried = upstreamAttempts.slice(0, -1);
    return {
      ts: entry.started_at,
      id: request.id,
      provider: toText(meta.provider_name) ?? headerProvider ?? "kong",
      model,
      ...(host && getQuotaScope(host + (toText(entry.upstream_uri) ?? ""), toText(meta.azure_deployment_id) ?? model)),
      tenant: toText(consumer.custom_id) ?? toText(consumer.username) ?? toText(requestHeaders["x-loadline-tenant"]),
      workload:
        toText(requestHeaders["x-loadline-workload"]) ?? (toText(consumer.custom_id) && toText(consumer.username)),
      route,
      labels: extractLabelFields(requestHeaders),
      response_model: readModelName(meta.response_model),
      request_id: requestId,
      task_id: toText(requestHeaders["x-loadline-task-id"]),
      attempts: retried.length > 0 ? Math.min(upstreamAttempts.length, MAX_ATTEMPTS) : undefined,
      status: response.status,
      headers: rejectedByGateway || cached ? undefined : headers,
      throttle_class: status < 300 && retried.some(({ code }) => toNumber(code) === 429) ? "unknown" : undefined,
      throttled_by: rejectedByGateway ? "gateway" : undefined,
      latency_ms: toObject(entry.latencies).request,
      ...(cached ? { cache_hit: true, cost_usd: 0 } : status < 400 && mapUsage(toObject(call.usage))),
      unlinked: status >= 400 && requestId === undefined,
      ...(requestId === undefined && mapRetryCount(requestHeaders[RETRY_COUNT_HEADER], status >= 400)),
    };
  },
};

/** Older versions name the counts in the singular. */
const mapUsage = (usage: JsonObject): JsonObject => ({
  usage,
  input_tokens: usage.prompt_token,
  output_tokens: usage.completion_token,
  ttft_ms: Math.max(0, toNumber(usage.time_to_first_token) ?? 0) || undefined,
});

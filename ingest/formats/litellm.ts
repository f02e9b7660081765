import { MAX_LABEL_LENGTH, type ThrottleClass } from "#lib/model/index.ts";
import { getMaxOutputTokens, getRequestedTier, parseServiceTier, resolveServiceTier } from "#lib/providers/index.ts";
import { memoizeByKey, SECOND } from "#lib/util/index.ts";
import { type JsonObject, toNumber, toObject, toText } from "../core/fields.ts";
import { ValidationError } from "../core/validation-error.ts";
import { getQuotaScope, parseBaseUrl } from "./endpoint.ts";
import type { LogFormat } from "./format.ts";
import { extractLiteLlmLabels } from "./gateway-labels.ts";
import { mapRetryCount, RETRY_COUNT_HEADER } from "./retry-count.ts";

const NOT_A_MODEL_CALL = /mcp|file|vector_store|batch|fine_?tun|assistant|thread|search$|_get_|aget_|delete|cancel/;
const NOT_AN_ENTRY = new ValidationError(
  "startTime",
  "is required: is this a log entry of LiteLLM's generic_api callback?",
);
const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;

const THROTTLE_CLASS_BY_LIMIT_TYPE = new Map<unknown, ThrottleClass>([
  ["requests", "rpm"],
  ["tokens", "tpm"],
  ["concurrent_requests", "concurrency"],
  ["budget", "billing"],
]);

const PROVIDER_HOST =
  /^api\.|\.(?:azure\.com|azure-api\.net|microsoft\.com|googleapis\.com|amazonaws\.com)$|^openrouter\.ai$/;

/** `host:port/name`, when the base URL could be a `loadline proxy`, which serves each upstream under its name. */
const parseProxyAddress = memoizeByKey((base) => {
  const url = parseBaseUrl(base);
  const name = url?.pathname.split("/")[1];
  const isLoadlineProxy = url && name && !/^v\d/.test(name) && (url.port !== "" || !PROVIDER_HOST.test(url.hostname));
  return isLoadlineProxy ? `${url.host}/${name}`.slice(0, 200) : null;
});

export const litellmFormat: LogFormat = {
  name: "litellm",
  title: "LiteLLM",
  summary: "Send the log of LiteLLM's generic_api callback",
  signatureFields: ["startTime", "call_type"],
  // LiteLLM logs null when it fails to build an entry.
  skipsNullEntries: true,
  toRecord(entry) {
    if (entry.startTime == null) return NOT_AN_ENTRY;
    const loggedModel = toText(entry.model) ?? toText(entry.model_group);
    if (loggedModel === undefined || NOT_A_MODEL_CALL.test(toText(entry.call_type) ?? "")) return null;
    const metadata = toObject(entry.metadata);
    const hidden = toObject(entry.hidden_params);
    const parameters = toObject(entry.model_parameters);
    const errorInfo = toObject(entry.error_information);
    const provider =
      toText(entry.custom_llm_provider) ??
      toText(errorInfo.llm_provider) ??
      /^([\w-]+)\//.exec(loggedModel)?.[1] ??
      "litellm";
    const model = loggedModel.startsWith(`${provider}/`) ? loggedModel.slice(provider.length + 1) : loggedModel;
    const base = toText(entry.api_base) ?? toText(hidden.api_base) ?? "";
    const failed = toText(entry.status)?.toLowerCase() === "failure";
    const cached = entry.cache_hit === true || toText(entry.cache_hit)?.toLowerCase() === "true";
    const rejectedByGateway = failed && isGatewayRejection(entry, errorInfo);
    const links = extractLinkIds(entry, metadata);
    const team = toText(metadata.user_api_key_team_alias) ?? toText(metadata.user_api_key_team_id);
    const id = toText(entry.id);
    return {
      ts: entry.startTime,
      // A failure has the request's id, and a cached response repeats the id of the original.
      id: id && `${id.slice(-150)}:${failed ? "failure" : "success"}:${toText(entry.startTime)}`,
      provider,
      model,
      ...getQuotaScope(base, model),
      tenant: toText(entry.end_user) ?? toText(metadata.user_api_key_end_user_id) ?? team,
      project: team,
      workload: toText(metadata.user_api_key_alias),
      route: toText(metadata.user_api_key_request_route),
      labels: extractLiteLlmLabels(entry.request_tags, metadata),
      service_tier: resolveServiceTier(
        getRequestedTier(parameters),
        parseServiceTier(toObject(entry.response).service_tier),
      ),
      ...links,
      max_tokens: getMaxOutputTokens(parameters),
      latency_ms: calculateElapsedMs(entry.startTime, entry.endTime),
      headers: cached || rejectedByGateway ? undefined : hidden.additional_headers,
      ...(failed ? mapFailure(entry, errorInfo, rejectedByGateway) : mapSuccess(entry, metadata, cached)),
      hides_retries: true,
      unlinked: failed && (rejectedByGateway || links.request_id === undefined),
      ...mapRetryCount(toObject(metadata.requester_custom_headers)[RETRY_COUNT_HEADER], failed),
      via: cached || rejectedByGateway ? undefined : parseProxyAddress(base),
    };
  },
};

/** Older versions log no category, but a call that was rejected before routing has no deployment. */
function isGatewayRejection(entry: JsonObject, errorInfo: JsonObject): boolean {
  const category = toText(errorInfo.error_rate_limit_category);
  if (category !== undefined) return category.startsWith("litellm");
  const message = toText(errorInfo.error_message) ?? "";
  return !toText(entry.api_base) && !toText(entry.model_id) && !/[a-z]Exception\b/i.test(message);
}

/** In the proxy, a request's attempts share one call id; in the Python router they share only the trace id. */
function extractLinkIds(entry: JsonObject, metadata: JsonObject) {
  const trace = toText(entry.trace_id);
  const call = toText(metadata.user_api_key_request_route) && toText(entry.litellm_call_id);
  // LiteLLM's own trace ids are UUIDs. Any other is the caller's session, which spans many requests.
  if (call || (trace !== undefined && !UUID.test(trace))) return { request_id: call, task_id: trace };
  return { request_id: trace };
}

function mapFailure(entry: JsonObject, errorInfo: JsonObject, rejectedByGateway: boolean): JsonObject {
  const code = toNumber(errorInfo.error_code) ?? 0;
  const message = toText(errorInfo.error_message) ?? toText(entry.error_str);
  return {
    status: code >= 400 && code < 600 ? code : undefined,
    error: { error_class: toText(errorInfo.error_class), message: message ?? "failure" },
    provider_request_id: toText(errorInfo.error_provider_request_id),
    throttle_class: THROTTLE_CLASS_BY_LIMIT_TYPE.get(errorInfo.error_rate_limit_type),
    throttled_by: rejectedByGateway ? "gateway" : undefined,
    final: rejectedByGateway || undefined,
  };
}

function mapSuccess(entry: JsonObject, metadata: JsonObject, cached: boolean): JsonObject {
  if (cached) return { status: 200, final: true, cache_hit: true, cost_usd: 0 };
  const response = toObject(entry.response);
  return {
    status: 200,
    final: true,
    input_tokens: entry.prompt_tokens,
    output_tokens: entry.completion_tokens,
    usage: toObject(metadata.usage_object ?? response.usage),
    response_model: toText(response.model)?.slice(0, MAX_LABEL_LENGTH),
    ttft_ms: entry.stream ? calculateElapsedMs(entry.startTime, entry.completionStartTime) : undefined,
    // LiteLLM writes 0 for a model that it has no price for.
    cost_usd: toNumber(entry.response_cost) || undefined,
  };
}

function calculateElapsedMs(start: unknown, end: unknown): number | undefined {
  const [from, to] = [start, end].map((time) => (toNumber(time) ?? Date.parse(toText(time) ?? "") / SECOND) * SECOND);
  const elapsed = Math.round((to ?? Number.NaN) - (from ?? Number.NaN));
  return elapsed >= 0 ? elapsed : undefined;
}

import { isKnownHeader, PROVIDER_PROFILES } from "#lib/providers/index.ts";
import { memoizeByKey } from "#lib/util/index.ts";
import { type JsonObject, toNumber, toText } from "../core/fields.ts";
import { MAX_ATTEMPTS } from "../core/limits.ts";
import { ValidationError } from "../core/validation-error.ts";
import { getQuotaScope } from "./endpoint.ts";
import type { LogFormat } from "./format.ts";
import { extractLabelFields } from "./gateway-labels.ts";
import { mapRetryCount, RETRY_COUNT_HEADER } from "./retry-count.ts";

const NOT_AN_ENTRY = new ValidationError(
  "start_time",
  "is required: is this a JSON access log line of Envoy AI Gateway?",
);

/** Cloud providers come first, because `azure-openai` and `aws-anthropic` use the cloud provider's quota. */
const PROVIDER_WORDS = [
  ["azure", "azure"],
  ["aws", "bedrock"],
  ["bedrock", "bedrock"],
  ["gcp", "vertex"],
  ["vertex", "vertex"],
  ...PROVIDER_PROFILES.map(({ id }) => [id, id]),
];

const findProviderWord = memoizeByKey((name) => {
  const words = name.toLowerCase().split(/[^a-z\d]+/);
  return PROVIDER_WORDS.find(([word = ""]) => words.includes(word))?.[1] ?? null;
});

/** Headers and model names that identify a provider. A cloud provider's request id comes first, as above. */
const PROVIDER_BY_HEADER = { "apim-request-id": "azure", "x-amzn-requestid": "bedrock", "request-id": "anthropic" };
const PROVIDER_BY_MODEL = [
  [/^(?:[a-z-]{2,6}\.)?(?:anthropic|amazon|meta)\./, "bedrock"],
  [/^(?:gpt-(?!oss)|o\d\b|text-embedding-(?:3|ada))/, "openai"],
  [/^claude-/, "anthropic"],
] as const;

/** Before version 1.1 only a success has `gen_ai.provider.name`, so a failure needs other evidence. */
function inferProvider(entry: JsonObject, model: string, reachedProvider: boolean): string {
  // Both are `namespace/backend/route/...`.
  const path = toText(entry["gen_ai.provider.name"]) ?? toText(entry.backend);
  const backend = path?.split("/")[1] ?? path;
  if (backend !== undefined) return findProviderWord(backend) ?? backend;
  if (!reachedProvider) return "envoy";
  return (
    Object.entries(PROVIDER_BY_HEADER).find(([header]) => toText(entry[header]))?.[1] ??
    findProviderWord(toText(entry.upstream_cluster) ?? toText(entry.route_name) ?? "") ??
    PROVIDER_BY_MODEL.find(([pattern]) => pattern.test(model))?.[1] ??
    "envoy"
  );
}

export const envoyFormat: LogFormat = {
  name: "envoy",
  title: "Envoy",
  summary: "Send Envoy AI Gateway's access log",
  signatureFields: ["start_time", "response_code"],
  toRecord(entry) {
    if (entry.start_time == null) return NOT_AN_ENTRY;
    const model = toText(entry["gen_ai.request.model"]) ?? toText(entry["gen_ai.response.model"]);
    if (model === undefined) return null;
    const status = toNumber(entry.response_code) || undefined;
    const flags = toText(entry.response_flags)?.split(",") ?? [];
    const details = toText(entry.response_code_details);
    const attemptCount = toNumber(entry.attempts);
    const failed = status === undefined || status >= 400;
    const rejectedByGateway =
      flags.includes("RL") || (failed && (attemptCount === 0 || /rate_limited/.test(details ?? "")));
    const interrupted = !failed && flags.some((flag) => ["UC", "UR", "UT", "SI", "UPE"].includes(flag));
    const scope = getQuotaScope(`${toText(entry[":authority"]) ?? ""}${toText(entry.upstream_path) ?? ""}`, model);
    const id = toText(entry["x-request-id"]);
    const requestId = toText(entry.request_id);
    return {
      ts: entry.start_time,
      // A caller can choose x-request-id, and repeat it on a retry.
      id: id && `${id.slice(-150)}:${toText(entry.start_time)}`,
      provider: toText(entry.provider) ?? scope.provider ?? inferProvider(entry, model, !rejectedByGateway),
      model,
      response_model: toText(entry["gen_ai.response.model"]),
      account: scope.account,
      region: scope.region,
      labels: extractLabelFields(entry),
      tenant: toText(entry.tenant),
      workload: toText(entry.workload),
      route: toText(entry["x-envoy-origin-path"])?.split("?", 1)[0],
      request_id: requestId,
      task_id: toText(entry.task_id),
      provider_request_id: rejectedByGateway ? undefined : readUpstreamRequestId(entry, id),
      attempts: attemptCount && attemptCount > 1 ? Math.min(attemptCount, MAX_ATTEMPTS) : undefined,
      status,
      error: status === undefined || interrupted ? (details ?? (flags.join() || "no response")) : undefined,
      partial: interrupted || undefined,
      headers: rejectedByGateway ? undefined : extractHeaders(entry),
      throttled_by: rejectedByGateway ? "gateway" : undefined,
      latency_ms: entry.duration,
      input_tokens: entry["gen_ai.usage.input_tokens"],
      output_tokens: entry["gen_ai.usage.output_tokens"],
      cache_read_tokens: entry["gen_ai.usage.cached_input_tokens"],
      cache_write_tokens: entry["gen_ai.usage.cache_creation_input_tokens"],
      hides_retries: attemptCount === undefined,
      unlinked: failed && requestId === undefined,
      ...(requestId === undefined && mapRetryCount(entry[RETRY_COUNT_HEADER] ?? entry.retry_count, failed)),
    };
  },
};

/** Response headers are logged under their own names, but `x-request-id` is Envoy's and `date` a shipper's. */
function extractHeaders(entry: JsonObject): JsonObject {
  const headers: Record<string, unknown> = {};
  for (const name in entry) {
    if (name !== "x-request-id" && name !== "date" && isKnownHeader(name) && name !== "request_id") {
      headers[name] = toText(entry[name]);
    }
  }
  return headers;
}

/** Envoy may put its own id, `envoyId`, in the response. Azure sends both ids, and the client reports the first. */
function readUpstreamRequestId(entry: JsonObject, envoyId: string | undefined): string | undefined {
  const id = toText(entry["apim-request-id"]) ?? toText(entry.upstream_request_id);
  return id === envoyId ? undefined : id;
}

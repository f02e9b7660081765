import { parseObject, toNumber, toObject, toText } from "#ingest/core/fields.ts";
import { getMaxOutputTokens, getRequestedTier } from "#lib/providers/index.ts";
import { getQuotaScope } from "../endpoint.ts";
import { aiSdk, legacyAiSdk } from "./ai-sdk.ts";
import { A } from "./attributes.ts";
import { type Dialect, isModelCall } from "./conventions.ts";
import { type OtlpSpan, SPAN_KIND } from "./span.ts";

const INFERENCE_EVENT = "gen_ai.client.inference.operation.details";

function isConventionalCall(span: OtlpSpan): boolean {
  if (!span.isLog) return span.get(A.traceloopKind) === undefined && isModelCall(span);
  // Other GenAI events carry one message each. Log lines may merely repeat their span's attributes.
  const event = span.name || span.getText(A.eventName);
  return event === INFERENCE_EVENT || (event === undefined && isModelCall(span) && span.get(A.input) !== undefined);
}

/** One span per attempt, nested in the request's span and in a fallback's. */
const bifrost: Dialect = {
  matchesSpan: (span) =>
    span.get(A.sdk) === "bifrost" || (span.get(A.bifrostRequest) ?? span.get(A.bifrostRetries)) != null,
  isModelCall: (span) =>
    span.kind !== SPAN_KIND.server &&
    (span.kind === SPAN_KIND.client || /^(?:llm\.call|retry\.attempt\.|chat )/.test(span.name)) &&
    isModelCall(span),
  adjustRecord(record, span) {
    const request = span.getText(A.bifrostRequest);
    // Retries share a parent, but a fallback has its own.
    record.request_id = request ?? (span.parentId || undefined);
    record.attempt = span.getNumber(A.bifrostFallback) ? undefined : (span.getNumber(A.bifrostRetries) ?? 0) + 1;
    record.hides_retries = false;
    record.unlinked &&= request === undefined;
  },
};

const openInference: Dialect = {
  matchesSpan: (span) => span.get(A.inferenceKind) !== undefined,
  isModelCall: (span) => /^(?:LLM|EMBEDDING)$/i.test(span.getText(A.inferenceKind) ?? ""),
  adjustRecord(record, span) {
    const parameters = toObject(parseObject(span.get(A.inferenceParameters)));
    record.max_tokens ??= getMaxOutputTokens(parameters);
    if (span.get(A.servedTier) === undefined) record.service_tier ??= getRequestedTier(parameters);
    // `llm.model_name` is the requested model on a failure, and the response model on a success.
    record.model = span.getText(A.model) ?? toText(parameters.model) ?? record.model;
    Object.assign(record, getQuotaScope(span.getText(A.address), record.model ?? ""));
  },
};

const litellm: Dialect = {
  matchesSpan: (span) => span.scope === "litellm",
  isModelCall: (span) =>
    span.isLog ? isConventionalCall(span) : span.name !== "raw_gen_ai_request" && isModelCall(span),
  adjustRecord(record, span) {
    const hidden = toObject(parseObject(span.get(A.litellmHidden)));
    const prefix = `${record.provider}/`;
    if (record.model?.startsWith(prefix)) record.model = record.model.slice(prefix.length);
    Object.assign(record, getQuotaScope(toText(hidden.api_base), record.model ?? ""));
    record.headers ??= hidden.additional_headers;
    record.cost_usd = toNumber(hidden.response_cost) || undefined;
    const route = span.getText(A.litellmRoute);
    record.route = route ?? record.route;
    // In the proxy, a request's span is the parent of its attempts.
    if (route === undefined || span.kind === SPAN_KIND.server || span.parentId === "") return;
    record.request_id = span.parentId;
    record.unlinked = false;
  },
};

/** It counts its retries in `http.request.resend_count`, but does not say why they failed. */
const anthropicSdk: Dialect = {
  matchesSpan: (span) => span.scope.startsWith("com.anthropic.sdk"),
  isModelCall: (span) => span.get(A.operation) !== undefined && isModelCall(span),
  adjustRecord(record) {
    record.hides_retries = record.attempts !== undefined;
  },
};

/** It reports the outcome in attributes of its own. */
const claudeCode: Dialect = {
  matchesSpan: (span) => span.isClaudeCode,
  isModelCall,
  adjustRecord(record, span) {
    const requestId = span.getText(A.claudeCodeRequestId);
    if (requestId?.startsWith("req_")) record.provider_request_id = requestId;
    record.ttft_ms ??= span.getNumber(A.claudeCodeFirstChunkMs);
    if (String(span.get(A.claudeCodeSuccess)) !== "false") return;
    record.status = span.getNumber(A.claudeCodeStatus) || undefined;
    record.error = span.getText(A.claudeCodeError) ?? record.error ?? "error";
    record.unlinked = true;
  },
};

const conventions: Dialect = {
  matchesSpan: () => true,
  isModelCall: (span) => isConventionalCall(span) || (span.declaresRecord && span.get(A.operation) === undefined),
};

const DIALECTS = [legacyAiSdk, aiSdk, bifrost, litellm, openInference, anthropicSdk, claudeCode];

export const detectDialect = (span: OtlpSpan) => DIALECTS.find((dialect) => dialect.matchesSpan(span)) ?? conventions;

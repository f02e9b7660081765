import { MAX_ATTEMPTS } from "#ingest/core/limits.ts";
import { MAX_LABEL_LENGTH } from "#lib/model/index.ts";
import { getRequestedTier, normalizeProvider, parseServiceTier, resolveServiceTier } from "#lib/providers/index.ts";
import { SECOND } from "#lib/util/index.ts";
import { getQuotaScope } from "../endpoint.ts";
import { A } from "./attributes.ts";
import { mapCallerLabels } from "./caller-labels.ts";
import type { OtlpSpan } from "./span.ts";
import { buildPricedUsage, readSpanCounts } from "./usage.ts";

/** How one kind of instrumentation departs from the GenAI conventions. */
export interface Dialect {
  matchesSpan(span: OtlpSpan): boolean;
  /** Whether a span is a call to a model, and not a step around one. */
  isModelCall(span: OtlpSpan): boolean;
  adjustRecord?(record: SpanRecord, span: OtlpSpan): void;
}

/** The conventions' names, then older instrumentation's and LiteLLM's. */
const OPERATION =
  /^(?:chat|generate_content|a?(?:text_|chat[._])?completions?|a?embeddings?|a?responses|anthropic_messages)$/i;

export function isModelCall(span: OtlpSpan): boolean {
  const operation = span.getText(A.operation);
  if (operation !== undefined) return OPERATION.test(operation);
  return span.get(A.model) !== undefined && span.get(A.provider) !== undefined;
}

/** Providers' ids are longer. Local servers and mocks repeat short ones. */
const UNIQUE_ID_LENGTH = 20;

/** A span and its log event, or two libraries' spans, give one call the same id. */
function buildRecordId(span: OtlpSpan): string | undefined {
  const response = span.getText(A.responseId)?.slice(-120) ?? "";
  if (response.length >= UNIQUE_ID_LENGTH) return `${span.traceId}:${response}`;
  return span.spanId === "" ? undefined : `${span.traceId}${span.spanId}${response}`;
}

export function extractFailure(span: OtlpSpan) {
  const type = span.getText(A.errorType);
  const httpStatus = span.getNumber(A.status);
  if (!span.failed && type === undefined && (httpStatus ?? 0) < 400) return undefined;
  const code = span.getText(A.errorCode);
  const message = span.getText(A.errorMessage) ?? (span.statusMessage || undefined);
  // The OpenAI and Anthropic SDKs begin their messages with the status.
  const parsedStatuses = [type, code, message].map(
    (text) => /^(?:Error code: )?([45]\d\d)(?: |$)/.exec(text ?? "")?.[1],
  );
  return {
    status: httpStatus ?? (Number(parsedStatuses.find((digits) => digits !== undefined)) || undefined),
    error: { error_class: span.getText(A.exceptionType), type, code, message: message ?? type ?? "error" },
  };
}

const BEDROCK_MODEL = /^(?:arn:aws[\w-]*:bedrock:|(?:[a-z-]{2,6}\.)?anthropic\.claude)/;
const VERTEX_MODEL = /^claude-[^@]+@/;

/** Anthropic's SDK reports `anthropic` on the cloud platforms too, where a model's id has a form of its own. */
function inferHostingProvider(reported: string | undefined, model: string): string | undefined {
  const provider = reported && normalizeProvider(reported);
  if (provider === "anthropic" && BEDROCK_MODEL.test(model)) return "bedrock";
  const isVertex =
    provider === "anthropic" ? VERTEX_MODEL.test(model) : provider === "gemini" && model.startsWith("claude-");
  return isVertex ? "vertex" : reported;
}

function readServiceTier(span: OtlpSpan): string | null {
  const served = span.get(A.speed) === "fast" ? "fast" : parseServiceTier(span.get(A.servedTier));
  return resolveServiceTier(getRequestedTier({ service_tier: span.get(A.requestedTier) }), served);
}

/** Maps the attributes of the GenAI semantic conventions to a native record. */
export function mapGenAiAttributes(span: OtlpSpan) {
  const failure = extractFailure(span);
  const model = span.getText(A.model) ?? span.getText(A.responseModel);
  const quotaScope = getQuotaScope(span.getText(A.address), model ?? "");
  const maxTokens = span.getNumber(A.maxTokens);
  const resends = span.getNumber(A.resends);
  const firstChunk = span.getNumber(A.firstChunkSeconds);
  const provider = quotaScope.provider ?? inferHostingProvider(span.getText(A.provider), model ?? "");
  const caller = mapCallerLabels(span);
  const counts = readSpanCounts(span, provider ?? "", model ?? "");
  return {
    ts: span.start || undefined,
    id: buildRecordId(span),
    provider,
    model,
    response_model: span.getText(A.responseModel)?.slice(0, MAX_LABEL_LENGTH),
    account: quotaScope.account,
    region: quotaScope.region ?? span.getText(A.region),
    project: caller.project,
    route: caller.route,
    tenant: caller.tenant,
    workload: caller.workload,
    labels: caller.labels,
    service_tier: readServiceTier(span),
    task_id: span.traceId || undefined,
    request_id: undefined as string | undefined,
    provider_request_id: span.getText(A.providerRequestId),
    attempt: undefined as number | undefined,
    final: undefined as boolean | undefined,
    attempts: resends ? Math.min(resends + 1, MAX_ATTEMPTS) : undefined,
    status: failure ? failure.status : (span.getNumber(A.status) ?? 200),
    error: failure?.error as unknown,
    headers: span.headers as unknown,
    max_tokens: maxTokens && maxTokens > 0 ? maxTokens * (span.getNumber(A.choices) ?? 1) : undefined,
    input_tokens: counts.input_tokens ?? undefined,
    output_tokens: counts.output_tokens ?? undefined,
    cache_read_tokens: counts.cache_read_tokens ?? undefined,
    cache_write_tokens: counts.cache_write_tokens ?? undefined,
    usage: buildPricedUsage(span),
    latency_ms:
      span.start > 0 && span.end >= span.start ? Math.round((span.end - span.start) * 1000) / 1000 : undefined,
    ttft_ms: firstChunk === undefined ? undefined : firstChunk * SECOND,
    // Other senders of this attribute estimate it from a price list of their own.
    cost_usd: provider === "openrouter" ? span.getNumber(A.billedCost) : undefined,
    hides_retries: true,
    unlinked: failure !== undefined,
  };
}

export type SpanRecord = ReturnType<typeof mapGenAiAttributes>;

import { MAX_ATTEMPTS } from "#ingest/core/limits.ts";
import { A } from "./attributes.ts";
import { type Dialect, extractFailure, isModelCall, type SpanRecord } from "./conventions.ts";
import type { OtlpSpan } from "./span.ts";

const getAiOperation = (span: OtlpSpan) => span.getText(A.aiOperation) ?? span.name;

/** Returns the attempt count in the error with which the SDK gives up, or `undefined` for any other error. */
function readExhaustedAttemptCount(span: OtlpSpan): number | undefined {
  const count = span.failed ? /^Failed after (\d+) attempts/.exec(span.statusMessage)?.[1] : undefined;
  return count === undefined ? undefined : Math.min(Math.max(Number(count), 1), MAX_ATTEMPTS);
}

/**
 * Whether `span` is certainly from version 6 or earlier. Streams carry no user agent, but version 7's
 * `LegacyOpenTelemetry` records a tool choice with every prompt, and has no `metadata`.
 */
function hasSpanPerAttempt(span: OtlpSpan): boolean {
  const version = /\bai\/(\d+)/.exec(span.getText(A.aiUserAgent) ?? "")?.[1];
  if (version !== undefined) return Number(version) < 7;
  if (span.get(A.aiMetadata) !== undefined) return true;
  return span.get(A.aiInput) !== undefined && span.get(A.aiToolChoice) === undefined;
}

/** Whether `span` is the last attempt of a call that failed. */
const isFinalFailure = (span: OtlpSpan) =>
  span.failed && span.parent?.failed === true && span.parent.lastChild === span;

/** A span for the whole call, which may have many steps, with one child per attempt or, from version 7, per step. */
export const legacyAiSdk: Dialect = {
  matchesSpan: (span) =>
    /^ai\.(?:generate|stream|embed|rerank|toolCall)/.test(getAiOperation(span)) && span.scope !== "gen_ai",
  isModelCall: (span) => /\.do(?:Generate|Stream|Embed)\b/.test(getAiOperation(span)),
  adjustRecord(record, span) {
    const input = span.getNumber(A.aiInput);
    const finish = span.getText(A.aiFinishReason);
    if (finish === "error") record.error ??= "The stream ended with an error";
    // Without inputs to distinguish steps, only a step known to be the last is linked to earlier failures.
    const mayHaveSteps = input === undefined && !getAiOperation(span).startsWith("ai.embed.");
    const oneOfMany = mayHaveSteps && !record.error && (finish === "tool-calls" || finish === undefined);
    record.id = span.spanId && span.traceId + span.spanId;
    record.request_id = oneOfMany || span.parentId === "" ? undefined : `${span.parentId}-${(input ?? 0).toString(36)}`;
    record.unlinked &&= mayHaveSteps || record.request_id === undefined;
    record.ttft_ms = span.getNumber(A.aiFirstChunkMs);
    if (isFinalFailure(span)) record.final = true;
    // Version 7 emits a span for each attempt of an embedding that fails.
    const attemptCount = readExhaustedAttemptCount(span);
    if (!getAiOperation(span).endsWith("doEmbed")) record.attempts = attemptCount;
    record.hides_retries = attemptCount === undefined && !hasSpanPerAttempt(span);
  },
};

const isEmbedding = (span: OtlpSpan | undefined) => span?.get(A.operation) === "embeddings";

/** An embedding's spans are wrapped in one that has the same name and error, but no usage. */
function isEmbeddingWrapper(span: OtlpSpan): boolean {
  if (!isEmbedding(span) || span.get(A.input) !== undefined) return false;
  return !span.failed || span.parentId === "" || isEmbedding(span.lastChild);
}

/** A stream's earlier attempts end without a cause. They were retried, so the last attempt's is the best estimate. */
function copyFinalFailure(record: SpanRecord, span: OtlpSpan): void {
  const lastAttempt = span.parent?.lastChild;
  if (span.failed && span.statusMessage === "" && lastAttempt && readExhaustedAttemptCount(lastAttempt) !== undefined)
    Object.assign(record, extractFailure(lastAttempt));
}

/** `OpenTelemetry` of `@ai-sdk/otel` follows the conventions. An application may give it a tracer of any name. */
export const aiSdk: Dialect = {
  matchesSpan: (span) =>
    !span.isLog &&
    (span.scope === "gen_ai" ||
      span.parent?.get(A.operation) === "agent_step" ||
      (isEmbedding(span) &&
        [span.parent, span.lastChild].some((related) => related?.scope === span.scope && isEmbedding(related)))),
  isModelCall: (span) => isModelCall(span) && !isEmbeddingWrapper(span),
  adjustRecord(record, span) {
    // The children of a step are the attempts of one request. Those of an embedding may be separate batches.
    if (span.parentId === "" || (isEmbedding(span) && !span.failed)) return;
    copyFinalFailure(record, span);
    // An attempt of a text call that is retried has no message, whereas all attempts of an embedding have one.
    if (isFinalFailure(span) || (span.statusMessage !== "" && !isEmbedding(span))) record.final = true;
    record.request_id = span.parentId;
    record.unlinked = false;
  },
};

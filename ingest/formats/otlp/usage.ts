import type { TokenCounts } from "#lib/model/index.ts";
import { normalizeProvider, reconcileCounts } from "#lib/providers/index.ts";
import { A } from "./attributes.ts";
import type { OtlpSpan } from "./span.ts";

/** Whether the instrumentation passes on Anthropic's or Bedrock's own input count, which excludes the cache. */
function excludesCache(span: OtlpSpan, provider: string): boolean {
  if (span.scope === "opentelemetry.instrumentation.bedrock" || span.isClaudeCode) return true;
  const isJavaScriptLibrary =
    span.get(A.language) !== "python" && (/traceloop|openlit/i.test(span.scope) || span.get(A.sdk) === "openlit");
  return (
    isJavaScriptLibrary &&
    span.get(A.inferenceKind) === undefined &&
    ["anthropic", "bedrock"].includes(normalizeProvider(provider))
  );
}

/** Anthropic's SDK excludes compaction from the span's counts, as its API does. */
function readCompaction(span: OtlpSpan) {
  const input = span.getNumber(A.compactionInput);
  if (input === undefined) return undefined;
  return { type: "compaction", input_tokens: input, output_tokens: span.getNumber(A.compactionOutput) ?? 0 };
}

/** Reads the token counts of `span`, a call to `model`. */
export function readSpanCounts(span: OtlpSpan, provider: string, model: string): TokenCounts {
  const cacheRead = span.getNumber(A.cacheRead) ?? null;
  const cacheWrite = span.getNumber(A.cacheWrite) ?? null;
  const counts = reconcileCounts({
    input: span.getNumber(A.input) ?? null,
    output: span.getNumber(A.output) ?? null,
    cacheRead,
    cacheWrite,
    reasoning: span.getNumber(A.reasoning),
    total: span.getNumber(A.total),
    excludesCache: Boolean(cacheRead || cacheWrite) && excludesCache(span, provider),
    omitsReasoning: model.includes("gemini") || model.includes("grok"),
  });
  const compaction = readCompaction(span);
  if (compaction) {
    counts.input_tokens = (counts.input_tokens ?? 0) + compaction.input_tokens;
    counts.output_tokens = (counts.output_tokens ?? 0) + compaction.output_tokens;
  }
  return counts;
}

/** Builds a usage object of the attributes that affect the price besides the token counts, if `span` has any. */
export function buildPricedUsage(span: OtlpSpan): object | undefined {
  const inputAudio = span.get(A.inputAudio);
  const outputAudio = span.get(A.outputAudio);
  const outputImage = span.get(A.outputImage);
  const longCacheWrite = span.get(A.longCacheWrite);
  const compaction = readCompaction(span);
  if (!(inputAudio || outputAudio || outputImage || longCacheWrite || compaction)) return undefined;
  return {
    prompt_tokens_details: { audio_tokens: inputAudio },
    completion_tokens_details: { audio_tokens: outputAudio, image_tokens: outputImage },
    cache_creation: { ephemeral_1h_input_tokens: longCacheWrite },
    iterations: compaction && [compaction],
  };
}

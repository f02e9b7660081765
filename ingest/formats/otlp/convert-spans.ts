import { ValidationError } from "#ingest/core/validation-error.ts";
import { hashId, SCOPE_COUNT } from "#lib/storage/index.ts";
import { memoizeByKey } from "#lib/util/index.ts";
import type { OtlpSpan } from "./span.ts";
import { convertSpan } from "./span-record.ts";

const hashInstrumentation = memoizeByKey((scope) => (hashId(scope, null) / SCOPE_COUNT).toString(36).slice(-4));

/** The record's `otlp_span` field, by which the writer finds the other spans of its call. */
const formatSpanField = ({ traceId, spanId, parentId, scope }: OtlpSpan) =>
  `${traceId.slice(-8)}:${spanId.slice(-16)}:${parentId.slice(-16)}:${hashInstrumentation(scope)}`;

/** Yields the input of `IngestBatch.addRecords` for each of `spans`. */
export function* convertSpans(spans: Iterable<OtlpSpan | ValidationError>): Generator<unknown> {
  for (const span of spans) {
    if (span instanceof ValidationError) {
      yield span;
      continue;
    }
    const record = convertSpan(span);
    const isAttempt = record !== undefined && !(record instanceof ValidationError) && !("type" in record);
    // A log record's span may be a step with many calls, so only a failure, which has no response id, is matched.
    const isMatchable = isAttempt && span.spanId !== "" && (!span.isLog || record.error != null);
    yield isMatchable ? Object.assign(record, { otlp_span: formatSpanField(span) }) : record;
  }
}

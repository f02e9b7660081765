import { ValidationError } from "#ingest/core/validation-error.ts";
import { A } from "./attributes.ts";
import { mapGenAiAttributes, type SpanRecord } from "./conventions.ts";
import { detectDialect } from "./dialects.ts";
import type { OtlpSpan } from "./span.ts";

const NO_MODEL = new ValidationError("model", "is required: set gen_ai.request.model or loadline.model on the span");
const NO_PROVIDER = new ValidationError(
  "provider",
  "is required: set gen_ai.provider.name or loadline.provider on the span",
);

/** Converts a span or log record to a native record; `undefined` if it is not a model call. */
export function convertSpan(span: OtlpSpan): SpanRecord | ValidationError | undefined {
  const dialect = detectDialect(span);
  const { fields } = span;
  if (!dialect.isModelCall(span)) return undefined;
  const record = mapGenAiAttributes(span);
  dialect.adjustRecord?.(record, span);
  // A span that covers all of an SDK's attempts fails only after the last of them.
  if (record.hides_retries && record.unlinked && record.request_id === undefined && fields?.request_id === undefined)
    record.final = true;
  if (fields) {
    if (fields.attempt !== undefined || fields.attempts !== undefined) record.hides_retries = false;
    if (fields.request_id !== undefined) record.unlinked = false;
    // A span without a status succeeded, unless its `loadline.*` fields report a failure.
    if (!record.error && (fields.error ?? fields.throttle_class) !== undefined)
      record.status = span.getNumber(A.status);
    Object.assign(record, fields, { labels: record.labels });
    if ((fields.type ?? "attempt") !== "attempt") return record;
  }
  return record.model === undefined ? NO_MODEL : record.provider === undefined ? NO_PROVIDER : record;
}

import { crc32 } from "node:zlib";
import { isJsonObject, type JsonObject, toNumber, toObject } from "#ingest/core/fields.ts";
import { NOT_AN_OBJECT, type ValidationError } from "#ingest/core/validation-error.ts";
import { isChecksumOnly, resolveAttributeTarget } from "./attributes.ts";
import { linkSpans } from "./link-spans.ts";
import { describesException, type OtlpSignal, OtlpSpan, SPAN_KIND, STATUS_ERROR } from "./span.ts";

// The specification asks for camelCase and numbered enums. Python's and Go's own JSON writers give the other forms.
const NAMES = {
  traces: { resources: ["resourceSpans", "resource_spans"], scopes: ["scopeSpans", "scope_spans"], items: ["spans"] },
  logs: {
    resources: ["resourceLogs", "resource_logs"],
    scopes: ["scopeLogs", "scope_logs"],
    items: ["logRecords", "log_records"],
  },
} as const;
const KIND_BY_NAME = new Map<unknown, number>([
  ["SPAN_KIND_SERVER", SPAN_KIND.server],
  ["SPAN_KIND_CLIENT", SPAN_KIND.client],
]);

const toArray = (value: unknown): readonly unknown[] => (Array.isArray(value) ? value : []);
const getArrayField = (parent: unknown, [name, other = name]: readonly [string, string?]) =>
  toArray(toObject(parent)[name] ?? toObject(parent)[other]);
const toStringValue = (value: unknown) => (typeof value === "string" ? value : "");
const normalizeId = (value: unknown) => toStringValue(value).toLowerCase();
/** A double represents epoch nanoseconds to 0.25 µs, which is precise enough. */
const toMilliseconds = (nanoseconds: unknown) => (toNumber(nanoseconds) ?? 0) / 1e6;

/** Reads an `AnyValue`. For an array, such as a header's values, returns the first element. */
function readScalar(anyValue: JsonObject, mayBeList = true): unknown {
  const scalar = anyValue.stringValue ?? anyValue.string_value ?? anyValue.boolValue ?? anyValue.bool_value;
  if (scalar != null) return scalar;
  const number = anyValue.intValue ?? anyValue.doubleValue ?? anyValue.int_value ?? anyValue.double_value;
  if (number != null) return Number.isSafeInteger(Number(number)) ? Number(number) : number;
  const [first] = toArray(toObject(anyValue.arrayValue ?? anyValue.array_value).values);
  return mayBeList ? readScalar(toObject(first), false) : undefined;
}

function readAttributes(span: OtlpSpan, holder: unknown, inEvent = false): OtlpSpan {
  for (const attribute of toArray(toObject(holder).attributes)) {
    const { key, value } = toObject(attribute);
    const target = resolveAttributeTarget(toStringValue(key));
    if (target === null || (inEvent && !describesException(target))) continue;
    const anyValue = toObject(value);
    span.set(
      target,
      isChecksumOnly(target)
        ? crc32(toStringValue(anyValue.stringValue) || JSON.stringify(anyValue))
        : readScalar(anyValue),
    );
  }
  return span;
}

function readSpan(span: OtlpSpan, item: JsonObject): OtlpSpan {
  span.traceId = normalizeId(item.traceId ?? item.trace_id);
  span.spanId = normalizeId(item.spanId ?? item.span_id);
  readAttributes(span, item);
  if (span.isLog) {
    span.name = toStringValue(item.eventName ?? item.event_name);
    span.start =
      toMilliseconds(item.timeUnixNano ?? item.time_unix_nano) ||
      toMilliseconds(item.observedTimeUnixNano ?? item.observed_time_unix_nano);
    return span;
  }
  const { code, message } = toObject(item.status);
  span.parentId = normalizeId(item.parentSpanId ?? item.parent_span_id);
  span.name = toStringValue(item.name);
  span.kind = KIND_BY_NAME.get(item.kind) ?? toNumber(item.kind) ?? 0;
  span.start = toMilliseconds(item.startTimeUnixNano ?? item.start_time_unix_nano);
  span.end = toMilliseconds(item.endTimeUnixNano ?? item.end_time_unix_nano);
  span.failed = code === "STATUS_CODE_ERROR" || toNumber(code) === STATUS_ERROR;
  span.statusMessage = toStringValue(message);
  for (const event of toArray(item.events)) readAttributes(span, event, true);
  return span;
}

export const isExportRequest = (entry: JsonObject) =>
  Object.values(NAMES).some(({ resources }) => resources.some((name) => name in entry));

function* readSpans(request: JsonObject): Generator<OtlpSpan | ValidationError> {
  for (const signal of Object.keys(NAMES) as OtlpSignal[]) {
    const { resources, scopes, items } = NAMES[signal];
    for (const group of getArrayField(request, resources)) {
      const resource = readAttributes(new OtlpSpan(), toObject(group).resource);
      for (const scoped of getArrayField(group, scopes)) {
        const scope = toStringValue(toObject(toObject(scoped).scope).name);
        for (const item of getArrayField(scoped, items)) {
          yield isJsonObject(item) ? readSpan(new OtlpSpan(signal === "logs", scope, resource), item) : NOT_AN_OBJECT;
        }
      }
    }
  }
}

/** Yields each span or log record of a parsed export `request`, or a `ValidationError` for an invalid one. */
export const decodeJsonSpans = (request: JsonObject) => linkSpans(readSpans(request));

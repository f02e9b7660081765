import { ValidationError } from "#ingest/core/validation-error.ts";
import type { OtlpSpan } from "./span.ts";

/** Larger than a collector's batch. */
const WINDOW_SIZE = 10_000;

type DecodedSpan = OtlpSpan | ValidationError;

function linkWindow(window: DecodedSpan[]): DecodedSpan[] {
  const spans = window.filter((span): span is OtlpSpan => !(span instanceof ValidationError));
  if (!spans.some(({ parentId }) => parentId !== "")) return window;
  const spansById = new Map<string, OtlpSpan>();
  for (const span of spans) if (!span.isLog) spansById.set(span.spanId, span);
  for (const span of spans) {
    const parent = span.parentId === "" ? undefined : spansById.get(span.parentId);
    if (parent === undefined || parent === span || parent.traceId !== span.traceId) continue;
    span.parent = parent;
    if (span.start >= (parent.lastChild?.start ?? 0)) parent.lastChild = span;
  }
  return window;
}

/** Yields `spans` in order, with `parent` and `lastChild` set where the related span is in the same export request. */
export function* linkSpans(spans: Iterable<DecodedSpan>): Generator<DecodedSpan> {
  let window: DecodedSpan[] = [];
  for (const span of spans) {
    if (window.push(span) < WINDOW_SIZE) continue;
    yield* linkWindow(window);
    window = [];
  }
  yield* linkWindow(window);
}

import { isSuccessful, type NormalizedAttempt, type NormalizedRecord } from "#lib/model/index.ts";
import { getBaseModel } from "#lib/providers/index.ts";
import { appendToGroup, SECOND } from "#lib/util/index.ts";
import { parseSpan, type SpanIds } from "./keys.ts";

/** The longest time between the starts of two instrumentations' spans of one call. */
export const MAX_SIBLING_OFFSET_MS = 2 * SECOND;
/** Callbacks run asynchronously, so the outer span can start slightly after the inner one or end slightly before it. */
const ENCLOSURE_TOLERANCE_MS = 100;
/** Bounds the comparisons for each of many equal calls that start together. */
const MAX_COMPARED_SIBLINGS = 256;
const MAX_NESTING = 8;

interface CallSpan extends SpanIds {
  index: number;
  record: NormalizedAttempt;
}

/** Two spans of one call, by their indexes. A lower `distance` is a better match. */
export interface SpanPair {
  first: number;
  second: number;
  distance: number;
  isSibling: boolean;
}

const listCallSpans = (records: readonly NormalizedRecord[]): CallSpan[] =>
  records.flatMap((record, index) => {
    const ids = parseSpan(record);
    return ids ? [{ ...ids, index, record: record as NormalizedAttempt }] : [];
  });

const getEndTime = ({ ts, latency_ms }: NormalizedAttempt) => ts + (latency_ms ?? 0);

const hasSameModel = (a: NormalizedAttempt, b: NormalizedAttempt) =>
  getBaseModel(a.labels.model ?? "") === getBaseModel(b.labels.model ?? "");

/** A child can also be a guardrail's call to another model, or a failed attempt before the one with the usage. */
function isNestedDuplicate(parent: NormalizedAttempt, child: NormalizedAttempt): boolean {
  if (isSuccessful(parent) && parent.output_tokens !== null && !isSuccessful(child)) return false;
  return parent.output_tokens === child.output_tokens || hasSameModel(parent, child);
}

const enclosesSpan = (outer: NormalizedAttempt, inner: NormalizedAttempt) =>
  outer.ts <= inner.ts + ENCLOSURE_TOLERANCE_MS && getEndTime(inner) <= getEndTime(outer) + ENCLOSURE_TOLERANCE_MS;

/** Expects an equal parent and equal output tokens. Two spans of one instrumentation are two calls, however alike. */
function isSiblingDuplicate({ record: a, instrumentation }: CallSpan, { record: b, ...other }: CallSpan): boolean {
  // Some instrumentations exclude cached tokens from the input.
  const hasComparableInput =
    a.input_tokens !== null && b.input_tokens !== null && a.cache_read_tokens === b.cache_read_tokens;
  return (
    instrumentation !== other.instrumentation &&
    isSuccessful(a) === isSuccessful(b) &&
    (!hasComparableInput || a.input_tokens === b.input_tokens) &&
    hasSameModel(a, b) &&
    (enclosesSpan(a, b) || enclosesSpan(b, a))
  );
}

function* generateSiblingPairs(siblings: readonly CallSpan[]): Generator<SpanPair> {
  if (siblings.every(({ instrumentation }) => instrumentation === siblings[0]?.instrumentation)) return;
  for (const [position, a] of siblings.entries()) {
    for (const b of siblings.slice(position + 1, position + 1 + MAX_COMPARED_SIBLINGS)) {
      const offset = b.record.ts - a.record.ts;
      if (offset > MAX_SIBLING_OFFSET_MS) break;
      const distance = offset + Math.abs(getEndTime(a.record) - getEndTime(b.record));
      if (isSiblingDuplicate(a, b)) yield { first: a.index, second: b.index, distance, isSibling: true };
    }
  }
}

/**
 * Stacked instrumentations emit several spans for one call: nested, as OpenLLMetry around Anthropic's SDK, or under one
 * parent, as LangChain's beside OpenAI's. Pairs those among `records`, which must be sorted by time.
 */
export function* generateSpanPairs(records: readonly NormalizedRecord[]): Generator<SpanPair> {
  const spans = listCallSpans(records);
  const childrenByParent = new Map<string, CallSpan[]>();
  for (const span of spans) if (span.parent !== null) appendToGroup(childrenByParent, span.parent, span);
  for (const { id, index, record } of spans) {
    // A parent covers all of its retries, and reports the result of the last.
    const child = childrenByParent.get(id)?.findLast((candidate) => isNestedDuplicate(record, candidate.record));
    if (child) yield { first: index, second: child.index, distance: -1, isSibling: false };
  }
  for (const children of childrenByParent.values()) {
    if (children.length < 2) continue;
    for (const siblings of Map.groupBy(children, ({ record }) => record.output_tokens).values())
      yield* generateSiblingPairs(siblings);
  }
}

/** For each of one call's `records`, the number of levels of other spans that it wraps. */
export function countWrappedLevels(records: readonly NormalizedRecord[]): number[] {
  const spans = listCallSpans(records);
  const levels = records.map(() => 0);
  const wrapsSpan = (outer: CallSpan, inner: CallSpan) =>
    inner.parent === outer.id ||
    (inner.parent === outer.parent && inner.id !== outer.id && outer.record.ts < inner.record.ts);
  for (let level = 1; level <= Math.min(spans.length - 1, MAX_NESTING); level++) {
    const innerSpans = spans.filter(({ index }) => levels[index] === level - 1);
    for (const outer of spans) if (innerSpans.some((inner) => wrapsSpan(outer, inner))) levels[outer.index] = level;
  }
  return levels;
}

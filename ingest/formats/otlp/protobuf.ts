import { isUtf8 } from "node:buffer";
import { crc32 } from "node:zlib";
import protobuf, { type Reader } from "protobufjs/minimal.js";
import { NOT_UTF8, ValidationError } from "#ingest/core/validation-error.ts";
import { UserError } from "#lib/util/index.ts";
import { isChecksumOnly, resolveAttributeTarget } from "./attributes.ts";
import { linkSpans } from "./link-spans.ts";
import { describesException, type OtlpSignal, OtlpSpan, STATUS_ERROR } from "./span.ts";

// A tag is a field's number in opentelemetry-proto, and its wire type.
const buildVarintTag = (field: number) => field << 3;
const buildFixed64Tag = (field: number) => (field << 3) | 1;
const buildLengthTag = (field: number) => (field << 3) | 2;

const FIELD_1 = buildLengthTag(1);
const FIELD_2 = buildLengthTag(2);
const VALUE = {
  text: buildLengthTag(1),
  flag: buildVarintTag(2),
  integer: buildVarintTag(3),
  double: buildFixed64Tag(4),
  list: buildLengthTag(5),
};
const STATUS = { message: buildLengthTag(2), code: buildVarintTag(3) };
const EVENT_ATTRIBUTE = buildLengthTag(3);

type SpanField =
  "traceId" | "spanId" | "parentId" | "name" | "kind" | "start" | "observed" | "end" | "attribute" | "event" | "status";

function indexByTag(tags: Partial<Record<SpanField, number>>): (SpanField | undefined)[] {
  const parts = new Array<SpanField | undefined>(128).fill(undefined);
  for (const [part, tag] of Object.entries(tags)) parts[tag] = part as SpanField;
  return parts;
}

const SPAN_FIELDS: Record<OtlpSignal, (SpanField | undefined)[]> = {
  traces: indexByTag({
    traceId: buildLengthTag(1),
    spanId: buildLengthTag(2),
    parentId: buildLengthTag(4),
    name: buildLengthTag(5),
    kind: buildVarintTag(6),
    start: buildFixed64Tag(7),
    end: buildFixed64Tag(8),
    attribute: buildLengthTag(9),
    event: buildLengthTag(11),
    status: buildLengthTag(15),
  }),
  logs: indexByTag({
    start: buildFixed64Tag(1),
    attribute: buildLengthTag(6),
    traceId: buildLengthTag(9),
    spanId: buildLengthTag(10),
    observed: buildFixed64Tag(11),
    name: buildLengthTag(12),
  }),
};

const MALFORMED = new ValidationError(null, "is not valid OTLP protobuf");
const MAX_NAME_BYTES = 256;

/**
 * Walks the wire format and decodes only the attributes on the allowlist. Decoding whole messages would build a string
 * of every prompt and three objects for every attribute.
 */
class Decoder {
  private readonly reader: Reader;
  private readonly bytes: Buffer;
  private readonly signal: OtlpSignal;

  constructor(bytes: Buffer, signal: OtlpSignal) {
    this.bytes = bytes;
    this.signal = signal;
    this.reader = protobuf.Reader.create(bytes);
  }

  *readSpans(): Generator<OtlpSpan | ValidationError> {
    for (const [start, end] of this.findMessages(FIELD_1, 0, this.bytes.length)) {
      const resource = new OtlpSpan();
      for (const range of this.findMessages(FIELD_1, start, end)) {
        for (const [, last] of this.findMessages(FIELD_1, ...range)) this.readAttribute(resource, last);
      }
      for (const group of this.findMessages(FIELD_2, start, end)) {
        let scope = "";
        for (const range of this.findMessages(FIELD_1, ...group)) {
          for (const name of this.findMessages(FIELD_1, ...range)) scope = this.bytes.toString("utf8", ...name);
        }
        for (const [, last] of this.findMessages(FIELD_2, ...group)) {
          yield this.readSpan(new OtlpSpan(this.signal === "logs", scope, resource), last);
        }
      }
    }
  }

  /** Yields the start and end offsets of each field with `expectedTag`, with the reader positioned at its start. */
  private *findMessages(expectedTag: number, from: number, to: number): Generator<[number, number]> {
    const { reader } = this;
    for (reader.pos = from; reader.pos < to;) {
      const tag = reader.uint32();
      if (tag !== expectedTag) this.skipField(tag, to);
      else {
        const end = this.readFieldEnd(to);
        yield [reader.pos, end];
        reader.pos = end;
      }
    }
  }

  private readFieldEnd(limit: number): number {
    const end = this.reader.uint32() + this.reader.pos;
    if (end > limit) throw MALFORMED;
    return end;
  }

  private skipField(tag: number, limit: number): void {
    if (tag < 8) throw MALFORMED;
    this.reader.skipType(tag & 7);
    if (this.reader.pos > limit) throw MALFORMED;
  }

  private readSpan(span: OtlpSpan, end: number): OtlpSpan | ValidationError {
    try {
      while (this.reader.pos < end) this.readSpanField(span, end);
      return this.reader.pos === end ? span : MALFORMED;
    } catch (error) {
      return error instanceof ValidationError ? error : MALFORMED;
    }
  }

  private readSpanField(span: OtlpSpan, end: number): void {
    const tag = this.reader.uint32();
    const part = SPAN_FIELDS[this.signal][tag];
    if (part === "attribute") this.readAttribute(span, this.readFieldEnd(end));
    else if (part === "traceId" || part === "spanId" || part === "parentId") span[part] = this.readString("hex", end);
    else if (part === "start") span.start = this.readTime() || span.start;
    else if (part === "end") span.end = this.readTime();
    else if (part === "name") span.name = this.readString("latin1", end);
    else if (part === "kind") span.kind = this.reader.uint32();
    else if (part === "status") this.readStatus(span, this.readFieldEnd(end));
    else if (part === "event") this.readEvent(span, this.readFieldEnd(end));
    else if (part === "observed") {
      const observed = this.readTime();
      span.start ||= observed;
    } else this.skipField(tag, end);
  }

  /** Reads an id or a name, truncated to `MAX_NAME_BYTES`. */
  private readString(encoding: "hex" | "latin1" | "utf8", limit: number): string {
    const end = this.readFieldEnd(limit);
    const start = this.reader.pos;
    this.reader.pos = end;
    return this.bytes.toString(encoding, start, Math.min(end, start + MAX_NAME_BYTES));
  }

  private readTime(): number {
    const low = this.reader.fixed32();
    return (this.reader.fixed32() * 2 ** 32 + low) / 1e6;
  }

  private readStatus(span: OtlpSpan, end: number): void {
    while (this.reader.pos < end) {
      const tag = this.reader.uint32();
      if (tag === STATUS.code) span.failed = this.reader.uint32() === STATUS_ERROR;
      else if (tag === STATUS.message) span.statusMessage = this.reader.string();
      else this.skipField(tag, end);
    }
  }

  private readEvent(span: OtlpSpan, end: number): void {
    for (const [, last] of this.findMessages(EVENT_ATTRIBUTE, this.reader.pos, end))
      this.readAttribute(span, last, true);
  }

  private readAttribute(span: OtlpSpan, end: number, inEvent = false): void {
    const { reader } = this;
    let name = "";
    let [from, to] = [0, 0];
    while (reader.pos < end) {
      const tag = reader.uint32();
      if (tag === FIELD_1) name = this.readString("utf8", end);
      else if (tag === FIELD_2) {
        to = this.readFieldEnd(end);
        from = reader.pos;
        reader.pos = to;
      } else this.skipField(tag, end);
    }
    const target = resolveAttributeTarget(name);
    if (target === null || from === to || (inEvent && !describesException(target))) return;
    reader.pos = from;
    span.set(target, isChecksumOnly(target) ? crc32(this.bytes.subarray(from, to)) : this.readValue(to, true));
    reader.pos = end;
  }

  /** Reads an `AnyValue`. For an array, such as a header's values, returns the first element. */
  private readValue(end: number, mayBeList: boolean): unknown {
    const { reader } = this;
    const tag = reader.uint32();
    if (tag === VALUE.text) {
      const last = this.readFieldEnd(end);
      const text = this.bytes.toString("utf8", reader.pos, last);
      if (text.includes("\uFFFD") && !isUtf8(this.bytes.subarray(reader.pos, last))) throw NOT_UTF8;
      return text;
    }
    if (tag === VALUE.integer) return end - reader.pos <= 4 ? reader.uint32() : Number(reader.int64().toString());
    if (tag === VALUE.double) return reader.double();
    if (tag === VALUE.flag) return reader.bool();
    if (tag !== VALUE.list || !mayBeList) return undefined;
    const last = this.readFieldEnd(end);
    const [first] = this.findMessages(FIELD_1, reader.pos, last);
    return first && first[0] < first[1] ? this.readValue(first[1], false) : undefined;
  }
}

/** Yields each span or log record of an export request, or a `ValidationError` for an invalid one. */
export function* decodeProtobufSpans(bytes: Buffer, signal: OtlpSignal): Generator<OtlpSpan | ValidationError> {
  try {
    yield* linkSpans(new Decoder(bytes, signal).readSpans());
  } catch {
    throw new UserError(`The body is neither OTLP protobuf nor OTLP JSON of ${signal}, or it is cut off`);
  }
}

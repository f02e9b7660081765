import { isUtf8 } from "node:buffer";
import { MAX_BODY_BYTES } from "../core/limits.ts";
import { NOT_UTF8, ValidationError } from "../core/validation-error.ts";
import {
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  COMMA,
  INCOMPLETE,
  isSpace,
  NEWLINE,
  OPEN_ARRAY,
  OPEN_OBJECT,
  RECORD_LIMITS,
  type ScanResult,
  scanValue,
  skipSpace,
  TOO_BIG,
} from "./scan.ts";

const BYTE_ORDER_MARK = Buffer.from("\uFEFF");
/** A line this short cannot exceed the limits, so it is parsed without being scanned first. */
const SHORT_LINE_BYTES = 2048;

// JSON.parse's own messages quote the input, which may be a prompt.
const NOT_JSON = new ValidationError(
  null,
  "is not valid JSON: send one object, an array of objects, or one object a line",
);
const UNCLOSED = new ValidationError(null, "is cut off: the array has no closing bracket");

/**
 * Splits JSON into records: an object, an array of them, NDJSON, or concatenated indented objects.
 * It parses one record at a time, so an invalid one does not affect the others and a large input never blocks.
 */
export class JsonSplitter {
  private remainder: Buffer = Buffer.alloc(0);
  private inArray = false;
  private started = false;
  private validText = true;
  private pendingChunks: Buffer[] = [];
  private pendingBytes = 0;
  private readonly limits: typeof RECORD_LIMITS;

  constructor(limits = RECORD_LIMITS) {
    this.limits = limits;
  }

  /** Yields each record that `chunk` completes, or a `ValidationError` for an invalid one. */
  *push(chunk: Buffer, isLast: boolean): Generator<unknown> {
    this.pendingChunks.push(chunk);
    this.pendingBytes += chunk.length;
    // An unfinished record is scanned again only once its bytes have doubled.
    if (!isLast && this.pendingBytes < this.remainder.length) return;
    const isSingleChunk = this.remainder.length === 0 && this.pendingChunks.length === 1;
    const bytes = isSingleChunk ? chunk : Buffer.concat([this.remainder, ...this.pendingChunks]);
    this.pendingChunks = [];
    this.pendingBytes = 0;
    this.validText = isUtf8(bytes);

    let offset = this.skipSeparators(bytes, 0);
    let endOfLine = 0;
    while (offset < bytes.length) {
      if (!this.inArray && bytes[offset] === OPEN_OBJECT && offset >= endOfLine) {
        endOfLine = bytes.indexOf(NEWLINE, offset);
        if (endOfLine === INCOMPLETE) endOfLine = bytes.length;
        const record = this.parseLine(bytes, offset, endOfLine);
        if (record !== NOT_JSON) {
          this.started = true;
          yield record;
          offset = this.skipSeparators(bytes, endOfLine);
          continue;
        }
      } else if (!this.inArray && bytes[offset] === OPEN_ARRAY) {
        const next = bytes[skipSpace(bytes, offset + 1)];
        if (next === undefined && !isLast) break;
        // A line such as `[INFO] ready` is one stray line, not a list of records.
        const isLogLine = this.started || /[A-Z]/.test(String.fromCharCode(next ?? 0));
        if (!isLogLine || next === OPEN_OBJECT || next === CLOSE_ARRAY) {
          this.inArray = this.started = true;
          offset = this.skipSeparators(bytes, offset + 1);
          continue;
        }
      }
      const scan =
        this.inArray || bytes[offset] === OPEN_OBJECT
          ? scanValue(bytes, offset, !this.inArray, this.limits)
          : scanNonJsonLine(bytes, offset);
      const unfinished = scan.end === INCOMPLETE && !isLast;
      if (unfinished && bytes.length - offset <= MAX_BODY_BYTES) break;
      const end = scan.end === INCOMPLETE ? bytes.length : scan.end;
      this.started = true;
      yield unfinished ? TOO_BIG : (scan.error ?? this.parseValue(bytes, offset, end));
      if (scan.end === INCOMPLETE) this.inArray = false;
      offset = this.skipSeparators(bytes, end);
    }
    this.remainder = bytes.subarray(offset);
    if (isLast && this.inArray) yield UNCLOSED;
  }

  /** Skips whitespace, commas, byte-order marks and the array's closing bracket. */
  private skipSeparators(bytes: Buffer, from: number): number {
    for (let offset = from; ; offset++) {
      const byte = bytes[offset];
      if (byte === undefined) return offset;
      if (byte === CLOSE_ARRAY && this.inArray) this.inArray = false;
      else if (byte === BYTE_ORDER_MARK[0] && BYTE_ORDER_MARK.equals(bytes.subarray(offset, offset + 3))) offset += 2;
      else if (!isSpace(byte) && byte !== COMMA) return offset;
    }
  }

  private parseLine(bytes: Buffer, start: number, end: number): unknown {
    const closed = bytes[end - 1] === CLOSE_OBJECT || bytes[end - 2] === CLOSE_OBJECT;
    return closed && end - start <= SHORT_LINE_BYTES ? this.parseValue(bytes, start, end) : NOT_JSON;
  }

  private parseValue(bytes: Buffer, start: number, end: number): unknown {
    if (!this.validText && !isUtf8(bytes.subarray(start, end))) return NOT_UTF8;
    try {
      return JSON.parse(bytes.toString("utf8", start, end));
    } catch {
      return NOT_JSON;
    }
  }
}

function scanNonJsonLine(bytes: Buffer, from: number): ScanResult {
  const end = bytes.indexOf(NEWLINE, from);
  return { end, error: isUtf8(bytes.subarray(from, end === INCOMPLETE ? undefined : end)) ? NOT_JSON : NOT_UTF8 };
}

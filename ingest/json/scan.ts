import { MAX_DEPTH } from "../core/limits.ts";
import { ValidationError } from "../core/validation-error.ts";

export const NEWLINE = 0x0a;
export const QUOTE = 0x22;
export const COMMA = 0x2c;
export const COLON = 0x3a;
export const OPEN_ARRAY = 0x5b;
export const CLOSE_ARRAY = 0x5d;
export const OPEN_OBJECT = 0x7b;
export const CLOSE_OBJECT = 0x7d;
const SPACE = 0x20;
const BACKSLASH = 0x5c;

/** Bounds what one JSON.parse allocates. An object or array weighs as much as 16 plain values. */
export interface ValueLimits {
  weight: number;
  depth: number;
}
export const RECORD_LIMITS: ValueLimits = { weight: 4_000_000, depth: MAX_DEPTH };
export const INCOMPLETE = -1;

export const TOO_BIG = new ValidationError(null, "holds too many values to read at once");

export interface ScanResult {
  end: number;
  /** Why the value must not be parsed. */
  error: ValidationError | null;
}

/** Finds where the value at `start` ends or is truncated. If `isLineDelimited`, a new line may start a record. */
export function scanValue(bytes: Buffer, start: number, isLineDelimited: boolean, limits: ValueLimits): ScanResult {
  const length = bytes.length;
  let depth = 0;
  let weight = 0;
  let previous = 0;
  let error: ValidationError | null = null;
  for (let offset = start; offset < length; offset++) {
    let byte = bytes[offset] as number;
    if (byte === QUOTE) {
      while (++offset < length) {
        byte = bytes[offset] as number;
        if (byte === QUOTE) break;
        if (byte === NEWLINE) return { end: offset, error };
        if (byte === BACKSLASH && bytes[offset + 1] !== NEWLINE) offset++;
      }
    } else if (byte === COMMA) {
      if (depth === 0) return { end: offset, error };
      if (++weight > limits.weight) error ??= TOO_BIG;
    } else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
      weight += 16;
      if (++depth > limits.depth)
        error ??= new ValidationError(null, `is nested more than ${limits.depth} levels deep`);
    } else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) {
      if (--depth <= 0) return { end: depth === 0 || offset === start ? offset + 1 : offset, error };
    } else if (byte === NEWLINE) {
      if (depth === 0) return { end: offset, error };
      const next = skipSpace(bytes, offset + 1);
      if (isLineDelimited && startsNewLine(bytes[next], bytes[next - 1] === NEWLINE, previous, depth))
        return { end: offset, error };
      offset = next - 1;
    }
    if (byte > SPACE) previous = byte;
  }
  return { end: INCOMPLETE, error };
}

export const isSpace = (byte: number | undefined) =>
  byte === SPACE || byte === NEWLINE || byte === 0x0d || byte === 0x09;

export function skipSpace(bytes: Buffer, from: number): number {
  let offset = from;
  while (isSpace(bytes[offset])) offset++;
  return offset;
}

/** Whether a line cannot belong to the object that is still open, which is then a cut-off line of NDJSON. */
function startsNewLine(first: number | undefined, unindented: boolean, previous: number, depth: number): boolean {
  if (first === undefined || first === QUOTE || first === CLOSE_OBJECT || first === CLOSE_ARRAY) return false;
  const valueMayFollow = previous === COLON || previous === OPEN_ARRAY || (previous === COMMA && depth > 1);
  return unindented || !valueMayFollow;
}

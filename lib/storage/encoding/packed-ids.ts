/**
 * An id that ends in a UUID or in lower-case hexadecimal digits is stored in about half its length: a header byte, the
 * ASCII prefix, and the digits as bytes. The header is the prefix's length, plus `UUID_FLAG` for a UUID.
 */
const UUID_FLAG = 0x80;
const UUID_LENGTH = 36;
const MIN_HEX_DIGITS = 16;
const UUID_PATTERN = /^[\da-f]{8}-[\da-f]{4}-[\da-f]{4}-[\da-f]{4}-[\da-f]{12}$/;

/** By ASCII code, the digit's value, or -1. */
const HEX_VALUES = Int8Array.from({ length: 128 }, (_, code) => "0123456789abcdef".indexOf(String.fromCharCode(code)));
const readHexDigit = (id: string, index: number) => HEX_VALUES[id.charCodeAt(index)] ?? -1;

/** Returns `null` for an id that must be stored as text. */
export function packId(id: string | null): Buffer | null {
  if (id === null) return null;
  let digitCount = 0;
  while (digitCount < id.length && readHexDigit(id, id.length - 1 - digitCount) >= 0) digitCount++;
  const isUuid = digitCount === 12 && UUID_PATTERN.test(id.slice(-UUID_LENGTH));
  const byteCount = isUuid ? 16 : digitCount >> 1;
  const prefixLength = id.length - (isUuid ? UUID_LENGTH : 2 * byteCount);
  if (2 * byteCount < MIN_HEX_DIGITS || prefixLength >= UUID_FLAG) return null;

  const packed = Buffer.allocUnsafe(1 + prefixLength + byteCount);
  packed[0] = prefixLength | (isUuid ? UUID_FLAG : 0);
  for (let index = 0; index < prefixLength; index++) {
    const code = id.charCodeAt(index);
    if (code > 0x7f) return null;
    packed[1 + index] = code;
  }
  for (let index = prefixLength, offset = 1 + prefixLength; index < id.length; index += 2) {
    if (isUuid && id[index] === "-") index++;
    packed[offset++] = (readHexDigit(id, index) << 4) | readHexDigit(id, index + 1);
  }
  return packed;
}

export function unpackId(packed: Buffer | null): string | null {
  if (packed === null) return null;
  const header = packed[0]!;
  const digitsStart = 1 + (header % UUID_FLAG);
  const digits = packed.toString("hex", digitsStart);
  const suffix = header < UUID_FLAG ? digits : digits.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  return packed.toString("latin1", 1, digitsStart) + suffix;
}

export type IdColumn = "id" | "provider_request_id" | "request_id" | "task_id";

/** Returns the SQL for the text of an id of `records`, whichever of its two columns holds it. */
export function buildIdExpression(column: IdColumn): string {
  const packed = `records.packed_${column}`;
  const prefixLength = `get_byte(${packed}, 0) % ${UUID_FLAG}`;
  const digits = `encode(substr(${packed}, 2 + ${prefixLength}), 'hex')`;
  return `coalesce(records.${column}, convert_from(substr(${packed}, 2, ${prefixLength}), 'UTF8') collate "default" ||
    case when get_byte(${packed}, 0) < ${UUID_FLAG} then ${digits} else ${digits}::uuid::text end)`;
}

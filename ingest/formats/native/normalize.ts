import { isPlaceholder, type JsonObject, parseObject } from "#ingest/core/fields.ts";
import { ValidationError } from "#ingest/core/validation-error.ts";
import { resolveFieldName } from "./names.ts";
import { FIELD_KINDS, type FieldKind } from "./schema.ts";

const FLAGS = new Map([
  ...["true", "t", "yes", "y", "1"].map((word) => [word, true] as const),
  ...["false", "f", "no", "n", "0"].map((word) => [word, false] as const),
]);
const PLAIN_NUMBER = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;

function coerceNumber(value: unknown, field: string): unknown {
  if (typeof value !== "string") return value;
  if (isPlaceholder(value)) return undefined;
  if (value.length > 40) return value;
  if (PLAIN_NUMBER.test(value)) return Number(value);
  if (!/^[\d.]+,[\d.,]+$/.test(value)) return value;
  return new ValidationError(field, `is "${value}", and a comma may mark decimals or thousands: write it like 1234.5`);
}

/** Each returns the coerced value, `undefined` for an absent one, or `value` unchanged for the schema to reject. */
const COERCERS: Record<FieldKind, (value: unknown, field: string) => unknown> = {
  time: (value) => value,
  text(value, field) {
    if (typeof value !== "number") return value;
    const exact = Math.abs(value) <= Number.MAX_SAFE_INTEGER;
    return exact
      ? String(value)
      : new ValidationError(field, "is a number too long to read exactly: send it as a string");
  },
  word(value, field) {
    if (typeof value !== "string") return value;
    const word = value.toLowerCase();
    return isPlaceholder(word) && !(word === "unknown" && field === "throttle_class") ? undefined : word;
  },
  count: coerceNumber,
  amount: coerceNumber,
  estimate(value, field) {
    const number = coerceNumber(value, field);
    return typeof number === "number" && number > 0 ? Math.ceil(number) : number;
  },
  status: (value, field) =>
    coerceNumber(typeof value === "string" ? value.replace(/^(\d{3}) \D*$/, "$1") : value, field),
  flag(value) {
    if (typeof value === "object") return value;
    const word = String(value).toLowerCase();
    return isPlaceholder(word) ? undefined : (FLAGS.get(word) ?? value);
  },
  error: (value) => value,
  object(value) {
    // Lua and PHP write an empty table as [].
    if (Array.isArray(value) && value.length === 0) return undefined;
    return typeof value === "string" && isPlaceholder(value) ? undefined : (parseObject(value) ?? value);
  },
};

/** Resolves the field aliases of `record` and coerces its values. The slow path: canonical records skip it. */
export function normalizeRecord(record: JsonObject): JsonObject | ValidationError {
  const normalized: Record<string, unknown> = {};
  for (const name in record) {
    const field = resolveFieldName(name);
    const kind = field === null ? undefined : FIELD_KINDS.get(field);
    if (field === null || kind === undefined) continue;
    const input = record[name];
    if (isBlank(input) || (name !== field && !isBlank(record[field]))) continue;
    const value = COERCERS[kind](typeof input === "string" ? input.trim() : input, field);
    if (value instanceof ValidationError) return value;
    if (value === undefined) continue;
    if (normalized[field] === undefined) normalized[field] = value;
    // Shippers add their own `timestamp` or `@timestamp`; any spelling of `ts` takes precedence.
    else if (field === "ts") normalized.ts = /stamp/i.test(name) ? normalized.ts : value;
    else if (normalized[field] !== value)
      return new ValidationError(field, "is given under two names with different values: keep one");
  }
  return normalized;
}

const isBlank = (value: unknown) => value == null || (typeof value === "string" && value.trim() === "");

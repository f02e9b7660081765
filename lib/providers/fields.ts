/** A part of a provider's request or response that has not been validated. */
export type RawFields = Readonly<Record<string, unknown>>;

export const NO_FIELDS: RawFields = Object.freeze({});

export const toFields = (value: unknown): RawFields =>
  typeof value === "object" && value !== null ? (value as RawFields) : NO_FIELDS;

/** Returns the elements of `value` if it is an array, or else no elements. */
export const toFieldList = (value: unknown): RawFields[] => (Array.isArray(value) ? value.map(toFields) : []);

/** Converts a non-negative number or numeric string; `null` for any other `value`. */
export function toAmount(value: unknown): number | null {
  const number = typeof value === "string" && value.trim() !== "" ? Number(value) : value;
  return typeof number === "number" && number >= 0 && Number.isFinite(number) ? number : null;
}

export function toTokenCount(value: unknown): number | null {
  const amount = toAmount(value);
  return amount === null ? null : Math.round(amount);
}

/** The sum of `a` and `b`; `null` only if both are. */
export const addCounts = (a: number | null, b: number | null) => (a === null ? b : a + (b ?? 0));

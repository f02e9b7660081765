/** A parsed JSON object that has not been validated. */
export type JsonObject = Readonly<Record<string, unknown>>;

export const isJsonObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const EMPTY_OBJECT: JsonObject = Object.freeze({});

/** Returns `value` if it is an object, else an empty one, for reading optional nested objects. */
export const toObject = (value: unknown): JsonObject => (isJsonObject(value) ? value : EMPTY_OBJECT);

const PLACEHOLDER = /^(?:-*|none|null|nil|unknown|undefined|n\/a|nan|\\n)$/i;

/** Whether `text` is what loggers and spreadsheets write for a missing value. */
export const isPlaceholder = (text: string) => text.length <= 9 && PLACEHOLDER.test(text);

/** The value as text, unless it is absent or a placeholder. */
export function toText(value: unknown): string | undefined {
  if (typeof value === "number") return String(value);
  if (typeof value !== "string") return undefined;
  const text = value.trim();
  return isPlaceholder(text) ? undefined : text;
}

/** The value as a number, also when it was logged as text. */
export function toNumber(value: unknown): number | undefined {
  const number = typeof value === "number" ? value : Number(toText(value));
  return Number.isFinite(number) ? number : undefined;
}

export function parseObject(text: unknown): JsonObject | undefined {
  if (typeof text !== "string" || !/^\s*\{/.test(text)) return undefined;
  try {
    return toObject(JSON.parse(text));
  } catch {
    return undefined;
  }
}

import type { JsonObject } from "#ingest/core/fields.ts";
import { MAX_IGNORED_FIELDS } from "#lib/sources/index.ts";
import { memoizeByKey } from "#lib/util/index.ts";
import { FIELD_KINDS } from "./schema.ts";

const normalizeFieldName = (name: string) => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

const SYNONYMS: Record<string, string> = {
  timestamp: "ts",
  prompt_tokens: "input_tokens",
  completion_tokens: "output_tokens",
  cached_tokens: "cache_read_tokens",
  max_completion_tokens: "max_tokens",
  max_output_tokens: "max_tokens",
  status_code: "status",
  http_status: "status",
};

const FIELD_BY_NORMALIZED_NAME = new Map([
  ...[...FIELD_KINDS.keys()].map((field) => [normalizeFieldName(field), field] as const),
  ...Object.entries(SYNONYMS).map(([name, field]) => [normalizeFieldName(name), field] as const),
]);

const MAX_NAME_LENGTH = 64;
const lookUpField = memoizeByKey((name) => FIELD_BY_NORMALIZED_NAME.get(normalizeFieldName(name)) ?? null);

/** Returns the native field for `name`, ignoring case, spaces and separators; `null` if there is none. */
export function resolveFieldName(name: string): string | null {
  // Runs for every key of every record, so canonical names skip the LRU cache's bookkeeping.
  if (FIELD_KINDS.has(name)) return name;
  return name.length > MAX_NAME_LENGTH ? null : lookUpField(name);
}

export const isSameName = (a: string, b: string) => normalizeFieldName(a) === normalizeFieldName(b);

/** Whether `record` has a field under an alias, which the schema would ignore. Adds unknown names to `ignoredFields`. */
export function hasFieldAliases(record: JsonObject, ignoredFields?: Set<string>): boolean {
  let hasAlias = false;
  for (const name in record) {
    const field = resolveFieldName(name);
    if (field !== null) hasAlias ||= field !== name;
    else if (ignoredFields && ignoredFields.size < MAX_IGNORED_FIELDS && record[name] != null) ignoredFields.add(name);
  }
  return hasAlias;
}

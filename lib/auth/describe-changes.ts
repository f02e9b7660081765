import { isDeepStrictEqual } from "node:util";

type Fields = Record<string, unknown>;

const isFields = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value);

function formatFieldValue(field: string, value: unknown): string {
  // A user or key without a tenant list has access to every tenant.
  if (value === null || value === undefined) return field === "tenants" ? "all" : "none";
  if (typeof value === "string") return value || "none";
  if (!Array.isArray(value) || value.some((item) => typeof item === "object")) return JSON.stringify(value);
  return value.join(", ") || "none";
}

/** Flattens nested objects to dotted field names, such as `when.value`. */
const flattenFields = (fields: Fields, prefix = ""): [string, unknown][] =>
  Object.entries(fields).flatMap(([field, value]) =>
    isFields(value) ? flattenFields(value, `${prefix}${field}.`) : [[prefix + field, value]],
  );

/** Returns one line for each field that differs. If `before` or `after` is `null`, lists the fields of the other. */
export function describeFieldChanges(before: Fields | null, after: Fields | null): string[] {
  if (!before || !after) {
    return flattenFields(before ?? after ?? {})
      .filter(([field, value]) => field !== "id" && (value !== null || field === "tenants"))
      .map(([field, value]) => `${field}: ${formatFieldValue(field, value)}`);
  }
  const [oldValues, newValues] = [new Map(flattenFields(before)), new Map(flattenFields(after))];
  return [...new Set([...oldValues.keys(), ...newValues.keys()])]
    .filter((field) => !isDeepStrictEqual(oldValues.get(field) ?? null, newValues.get(field) ?? null))
    .map(
      (field) =>
        `${field}: ${formatFieldValue(field, oldValues.get(field))} → ${formatFieldValue(field, newValues.get(field))}`,
    );
}

import type { JsonObject } from "#ingest/core/fields.ts";
import { ValidationError } from "#ingest/core/validation-error.ts";
import {
  type CustomLabels,
  isLabelName,
  LABEL_NAME_RULE,
  LABEL_VALUE_PATTERN,
  MAX_CUSTOM_LABELS,
  MAX_LABEL_LENGTH,
} from "#lib/model/index.ts";

const createLabelError = (name: string, problem: string) =>
  new ValidationError("labels", `has ${JSON.stringify(name.slice(0, MAX_LABEL_LENGTH))}, ${problem}`);

/** Returns `null` for a blank value, which means that the label is absent. */
function readLabelValue(name: string, value: unknown): string | null | ValidationError {
  if (value == null) return null;
  if (!isLabelName(name)) return createLabelError(name, `but a name must be ${LABEL_NAME_RULE}`);
  if (typeof value === "object") return createLabelError(name, "whose value must be text, a number or a boolean");
  if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER)
    return createLabelError(name, "whose value is a number too long to read exactly: send it as a string");
  const text = String(value).trim();
  if (text === "") return null;
  return LABEL_VALUE_PATTERN.test(text)
    ? text
    : createLabelError(
        name,
        `whose value must be at most ${MAX_LABEL_LENGTH} characters, without NUL or broken Unicode`,
      );
}

/**
 * Validates a record's `labels`. With `lenient`, invalid labels and those past `MAX_CUSTOM_LABELS` are dropped instead
 * of rejecting the record, because the sender of a mapped format does not control them.
 */
export function readCustomLabels(input: JsonObject, lenient: boolean): CustomLabels | null | ValidationError {
  const labels: Record<string, string> = {};
  let labelCount = 0;
  for (const name in input) {
    const value = readLabelValue(name, input[name]);
    if (typeof value !== "string") {
      if (value === null || lenient) continue;
      return value;
    }
    if (++labelCount > MAX_CUSTOM_LABELS)
      return lenient ? labels : new ValidationError("labels", `must have at most ${MAX_CUSTOM_LABELS} names`);
    labels[name] = value;
  }
  return labelCount === 0 ? null : labels;
}

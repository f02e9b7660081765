import type { JsonObject } from "../core/fields.ts";
import type { ValidationError } from "../core/validation-error.ts";

/** A JSON log format. Add each one to `LOG_FORMATS` in registry.ts. */
export interface LogFormat {
  /** Stored with each key's counters, and the last segment of the format's route. */
  name: string;
  /** The display name on the Sources page. */
  title: string;
  /** The summary of the format's route in the API reference. */
  summary: string;
  /** An imported file has this format if one of its first entries has all of these fields. */
  signatureFields?: readonly string[];
  /** A `null` entry is skipped instead of rejected. */
  skipsNullEntries?: boolean;
  /** Maps `entry` to a native record, which is validated afterwards; `null` if it is not a model call. */
  toRecord(entry: JsonObject): JsonObject | ValidationError | null;
}

import { isLabelName, MAX_CUSTOM_LABELS, MAX_LABEL_LENGTH } from "#lib/model/index.ts";
import type { Context } from "../api/types.ts";

/** Converts a context's `labels` to a record's. Those that ingest would reject the record for are dropped or truncated. */
export function toRecordLabels(labels: Context["labels"]): Record<string, string> | undefined {
  if (!labels) return undefined;
  const entries = Object.entries(labels)
    .filter(([name, value]) => value != null && value !== "" && typeof value !== "object" && isLabelName(name))
    .slice(0, MAX_CUSTOM_LABELS)
    .map(([name, value]) => [name, String(value).replaceAll("\0", "").slice(0, MAX_LABEL_LENGTH).toWellFormed()]);
  return Object.fromEntries(entries);
}

import type { Context } from "../api/types.ts";
import type { HeaderMap } from "./wire.ts";

const PREFIX = "x-loadline-";
const LABEL_PREFIX = `${PREFIX}label-`;
const TEXT_FIELDS = new Set("tenant workload project route account region provider task_id request_id".split(" "));
const NUMBER_FIELDS = new Set(["queue_delay_ms", "priority", "deadline_ms"]);

/** Later contexts win, but only with the fields that they set. */
export function mergeContexts(...contexts: (Context | undefined)[]): Context {
  const merged: Record<string, unknown> = {};
  for (const context of contexts) {
    for (const [field, value] of Object.entries(context ?? {})) {
      if (value === undefined || value === null || value === "") continue;
      merged[field] = field === "labels" ? { ...(merged.labels as object), ...value } : value;
    }
  }
  return merged;
}

/** Moves the `x-loadline-*` headers out of `headers`, so that no provider sees them. */
export function extractContextHeaders(headers: HeaderMap): Context | undefined {
  let context: Record<string, unknown> | undefined;
  for (const name in headers) {
    if (!name.startsWith(PREFIX)) continue;
    const field = name.slice(PREFIX.length).replaceAll("-", "_");
    const value = decodeHeader(headers[name] ?? "");
    delete headers[name];
    context ??= {};
    if (name.startsWith(LABEL_PREFIX))
      context.labels = { ...(context.labels as object), [name.slice(LABEL_PREFIX.length)]: value };
    else if (TEXT_FIELDS.has(field)) context[field] = value;
    else if (NUMBER_FIELDS.has(field) && value !== "" && Number.isFinite(Number(value))) context[field] = Number(value);
  }
  return context;
}

/** Node reads header bytes as Latin-1, whereas curl, Go and httpx write UTF-8. */
function decodeHeader(value: string): string {
  const decoded = Buffer.from(value, "latin1").toString();
  return decoded.includes("\uFFFD") ? value : decoded;
}

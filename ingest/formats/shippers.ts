import { type JsonObject, parseObject } from "../core/fields.ts";

/** An entry of any format has one of these fields; a shipper's envelope has none. */
const isLogEntry = (fields: JsonObject) =>
  (fields.model ??
    fields.depth ??
    fields.oldest_age_ms ??
    fields.accepted ??
    fields.started_at ??
    fields.start_time) !== undefined;

/** Fluent Bit's `date` and a logger's `time` are epochs or full dates; other fields of those names are not. */
const readTimestamp = (value: unknown) =>
  (typeof value === "number" && value > 1e9) || (typeof value === "string" && /^\d{4}-\d\d-\d\d[T ]\d/.test(value))
    ? value
    : undefined;

/**
 * Vector and Fluent Bit leave a line that they did not parse as text in `message` or `log`, and add the time at which
 * they read it. That time serves a record with none of its own, so that a resent batch still counts once.
 */
export function unwrapShipperEnvelope(fields: JsonObject): JsonObject {
  const line = fields.message ?? fields.log;
  const inner = line === undefined || isLogEntry(fields) ? undefined : parseObject(line);
  const entry = inner ?? fields;
  if (entry.ts !== undefined || entry.timestamp !== undefined) return entry;
  const timestamp =
    readTimestamp(entry.time) ?? readTimestamp(fields.date) ?? (inner && (fields.timestamp ?? fields["@timestamp"]));
  return timestamp === undefined ? entry : { ...entry, timestamp: timestamp };
}

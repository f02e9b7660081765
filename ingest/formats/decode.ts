import { isJsonObject } from "../core/fields.ts";
import { NOT_AN_OBJECT, ValidationError } from "../core/validation-error.ts";
import { JsonSplitter } from "../json/split.ts";
import type { LogFormat } from "./format.ts";
import { unwrapShipperEnvelope } from "./shippers.ts";

/** Converts one parsed `entry` of `format` to the input of `IngestBatch.addRecords`. */
export function convertEntry(entry: unknown, format: LogFormat): unknown {
  if (entry instanceof ValidationError) return entry;
  if (!isJsonObject(entry)) return entry === null && format.skipsNullEntries ? undefined : NOT_AN_OBJECT;
  return format.toRecord(unwrapShipperEnvelope(entry)) ?? undefined;
}

export function* decodeJsonRecords(chunks: readonly Buffer[], format: LogFormat): Generator<unknown> {
  const splitter = new JsonSplitter();
  for (const [index, chunk] of chunks.entries()) {
    for (const entry of splitter.push(chunk, index === chunks.length - 1)) yield convertEntry(entry, format);
  }
}

import { isJsonObject, type JsonObject, toObject } from "../core/fields.ts";
import { ValidationError } from "../core/validation-error.ts";
import { convertEntry } from "../formats/decode.ts";
import { convertSpans } from "../formats/otlp/convert-spans.ts";
import { decodeJsonSpans } from "../formats/otlp/json.ts";
import { EXPORT_REQUEST_LIMITS } from "../formats/otlp/request.ts";
import { detectLogFormat } from "../formats/registry.ts";
import { unwrapShipperEnvelope } from "../formats/shippers.ts";
import { JsonSplitter } from "../json/split.ts";
import type { ByteChunks, RecordReader } from "./reader.ts";

/** A name may be a path into nested objects, such as `usage.prompt`. */
const getValueByPath = (entry: JsonObject, name: string) =>
  entry[name] ?? name.split(".").reduce<unknown>((value, part) => toObject(value)[part], entry);

/** Reads the output of the OpenTelemetry Collector's file exporter: one export request per line. */
const otlpReader: RecordReader = {
  format: "otlp",
  columns: [],
  formatLocation: (index) => `span ${index + 1}`,
  async *read(chunks) {
    for await (const requests of splitEntries(chunks, new JsonSplitter(EXPORT_REQUEST_LIMITS))) {
      for (const request of requests) {
        yield request instanceof ValidationError ? [request] : [...convertSpans(decodeJsonSpans(toObject(request)))];
      }
    }
  },
};

async function* splitEntries(chunks: ByteChunks, splitter: JsonSplitter): AsyncGenerator<Iterable<unknown>> {
  for await (const chunk of chunks) yield splitter.push(chunk, false);
  yield splitter.push(Buffer.alloc(0), true);
}

/** Reads native records or a gateway's log. The format is detected from the entries in `head`. */
export function createJsonReader(head: Buffer, map: ReadonlyMap<string, string>): RecordReader {
  const first = [...new JsonSplitter().push(head, false)].filter(isJsonObject).map(unwrapShipperEnvelope);
  if (/^\s*\{\s*"resource_?(?:spans|logs)"/i.test(head.toString("utf8", 0, 100))) return otlpReader;
  const format = detectLogFormat(first);
  const readEntry = (entry: unknown) => {
    const record = convertEntry(entry, format);
    if (map.size === 0 || !isJsonObject(record) || record instanceof ValidationError) return record;
    const source = unwrapShipperEnvelope(toObject(entry));
    const mapped = { ...record };
    for (const [field, name] of map) mapped[field] = getValueByPath(source, name) ?? mapped[field];
    return mapped;
  };
  return {
    format: format.name,
    columns: [],
    formatLocation: (index) => `record ${index + 1}`,
    async *read(chunks) {
      for await (const entries of splitEntries(chunks, new JsonSplitter())) yield Array.from(entries, readEntry);
    },
  };
}

import { UserError } from "#lib/util/index.ts";
import { MEBIBYTE } from "../core/limits.ts";
import { createCsvReader } from "./csv.ts";
import { createJsonReader } from "./json.ts";
import { type ImportOptions, readPairs } from "./options.ts";
import type { ByteChunks, RecordReader } from "./reader.ts";

/** Enough for the first entry of a log that holds prompts. */
const JSON_HEAD_BYTES = MEBIBYTE;
const CSV_HEAD_BYTES = 65_536;

/** Detects the format from the file's first bytes. The file name is not used. */
export async function createRecordReader(chunks: ByteChunks, options: ImportOptions): Promise<RecordReader> {
  const start: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    start.push(chunk);
    size += chunk.length;
    if (size >= JSON_HEAD_BYTES) break;
  }
  const head = Buffer.concat(start);
  const text = head.toString("utf8", 0, CSV_HEAD_BYTES).trimStart();
  if (text === "") throw new UserError("The file is empty");
  const map = readPairs("map", options.map);
  // A gateway's log may begin with lines of plain text.
  if (/^(?:\[\s*)?\{|^\[\s*\]|^(?:.*\r?\n){1,50}\{"/.test(text)) return createJsonReader(head, map);
  if (text.includes("\0"))
    throw new UserError("The file has NUL bytes. If it is UTF-16 text, say so with the encoding option (utf-16le)");
  return createCsvReader(head.subarray(0, CSV_HEAD_BYTES), map, options);
}

import { UserError } from "#lib/util/index.ts";
import type { ByteChunks } from "./reader.ts";

const BYTE_ORDER_MARKS = { "utf-8": "efbbbf", "utf-16le": "fffe", "utf-16be": "feff" };

/** A byte-order mark takes precedence over `encoding`, as in the WHATWG Encoding Standard. */
function createDecoder(head: Buffer, encoding: string): TextDecoder {
  if (head.toString("latin1", 0, 4) === "PK\x03\x04")
    throw new UserError("This is a workbook or a zip archive: save the sheet as CSV");
  const prefix = head.toString("hex", 0, 3);
  const declared = Object.entries(BYTE_ORDER_MARKS).find(([, mark]) => prefix.startsWith(mark));
  return new TextDecoder(declared?.[0] ?? encoding, { fatal: true });
}

/** Converts `chunks` from `encoding` to UTF-8. Throws a `UserError` at the first invalid byte sequence. */
export async function* transcodeToUtf8(chunks: ByteChunks, encoding: string): AsyncGenerator<Buffer> {
  let decoder: TextDecoder | undefined;
  try {
    for await (const chunk of chunks) {
      decoder ??= createDecoder(chunk, encoding);
      yield Buffer.from(decoder.decode(chunk, { stream: true }));
    }
    decoder?.decode();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_ENCODING_INVALID_ENCODED_DATA") throw error;
    throw new UserError(
      `The file is not valid ${decoder?.encoding.toUpperCase()} text, so nothing was imported. ` +
        "Name its encoding with the encoding option: Excel's plain CSV is windows-1252",
    );
  }
}

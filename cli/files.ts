import { createReadStream } from "node:fs";
import { UserError } from "#lib/util/index.ts";

const READ_ERROR_MESSAGES: Record<string, string> = {
  ENOENT: "does not exist",
  EACCES: "is not readable (permission denied)",
  EISDIR: "is a directory: name the files in it",
  ERR_ENCODING_INVALID_ENCODED_DATA: "is not UTF-8 text: save it as UTF-8",
};

export const FILES_ARGUMENT = ["<files...>", "YAML files, or - for standard input"] as const;

/** Reads the UTF-8 file at `path`, or standard input if `path` is `-`. */
export async function readTextFile(path: string, maxBytes: number): Promise<string> {
  try {
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of path === "-" ? process.stdin : createReadStream(path)) {
      size += chunk.length;
      if (size > maxBytes) throw new UserError(`${path} is larger than ${maxBytes / 2 ** 20} MiB.`);
      chunks.push(chunk);
    }
    return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks));
  } catch (error) {
    const message = READ_ERROR_MESSAGES[(error as NodeJS.ErrnoException).code ?? ""];
    throw message ? new UserError(`${path} ${message}.`) : error;
  }
}

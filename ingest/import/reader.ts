import type { FormatName, ImportColumn } from "#lib/sources/index.ts";

export type ByteChunks = AsyncIterable<Buffer> | Iterable<Buffer>;

/** On a record of a file: the text of the values that no field is read from, which is part of its content key. */
export const UNREAD_VALUES = Symbol("unread values");

export interface RecordReader {
  format: FormatName | "csv";
  /** The columns of a CSV file. */
  columns: ImportColumn[];
  /** Describes the location in the file of the record at `index`, such as `row 12`. */
  formatLocation(index: number): string;
  /** Yields batches for `IngestBatch.addRecords`. `chunks` is UTF-8. */
  read(chunks: ByteChunks): AsyncIterable<unknown[]>;
}

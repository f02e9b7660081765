import { pipeline, Readable } from "node:stream";
import { CsvError, type Options, parse } from "csv-parse";
import { parse as parseAtOnce } from "csv-parse/sync";
import { MEBIBYTE } from "../core/limits.ts";
import { ValidationError } from "../core/validation-error.ts";
import { ColumnMapper, ColumnMappingError, type CsvRow, scoreHeader } from "./columns.ts";
import type { ImportOptions } from "./options.ts";
import type { RecordReader } from "./reader.ts";

const DELIMITERS = [",", ";", "\t", "|"];
const HEADER_SEARCH_ROWS = 50;
const ROWS_PER_BATCH = 500;

const LENIENT: Options = {
  bom: true,
  record_delimiter: ["\r\n", "\n", "\r"],
  relax_column_count: true,
  relax_quotes: true,
  ltrim: true,
  max_record_size: 16 * MEBIBYTE,
};

const UNCLOSED = new ValidationError(null, "opens a quote that never closes, so the rest of the file was not read");

/** The start of a file may end inside a quoted cell. */
const parseRows = (head: Buffer, delimiter: string, to?: number): CsvRow[] =>
  parseAtOnce(head, { ...LENIENT, delimiter, skip_records_with_error: true, to });

/** Finds the row and delimiter that yield the most field names. A title may precede the header. */
function findHeader(head: Buffer, map: ReadonlyMap<string, string>) {
  let best = { delimiter: ",", headerIndex: -1, score: 0 };
  for (const delimiter of DELIMITERS) {
    for (const [headerIndex, row] of parseRows(head, delimiter, HEADER_SEARCH_ROWS).entries()) {
      const score = scoreHeader(row, map);
      if (score > best.score) best = { delimiter, headerIndex, score };
    }
  }
  if (best.headerIndex >= 0) return best;
  const [[header = [], ...sample] = []] = DELIMITERS.map((delimiter) =>
    parseRows(head, delimiter, HEADER_SEARCH_ROWS),
  ).sort((a, b) => (b[0]?.length ?? 0) - (a[0]?.length ?? 0));
  const remedy = "choose the columns with the map option (ts=COLUMN)";
  throw new ColumnMappingError(
    `This is neither JSON nor CSV whose header names a field, such as ts or model: ${remedy}`,
    header,
    sample,
  );
}

export function createCsvReader(head: Buffer, map: ReadonlyMap<string, string>, options: ImportOptions): RecordReader {
  const { delimiter, headerIndex } = findHeader(head, map);
  const [header = [], ...sample] = parseRows(head, delimiter).slice(headerIndex);
  const columns = new ColumnMapper(header, sample, delimiter, map, options);
  return {
    format: "csv",
    columns: columns.columns,
    formatLocation: (index) => `row ${headerIndex + index + 2}`,
    async *read(chunks) {
      let hasUnclosedQuote = false;
      const parser = parse({ ...LENIENT, delimiter, from: headerIndex + 2, skip_records_with_error: true });
      // With these options, only a quote can be wrong.
      parser.on("skip", () => (hasUnclosedQuote = true));
      let batch: unknown[] = [];
      try {
        for await (const row of pipeline(Readable.from(chunks), parser, () => {}) as AsyncIterable<CsvRow>) {
          if (batch.push(columns.convertRow(row)) < ROWS_PER_BATCH) continue;
          yield batch;
          batch = [];
        }
      } catch (error) {
        if (!(error instanceof CsvError)) throw error;
        hasUnclosedQuote = true;
      }
      yield hasUnclosedQuote ? [...batch, UNCLOSED] : batch;
    },
  };
}

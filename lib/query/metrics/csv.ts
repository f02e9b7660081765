import { stringify } from "csv-stringify/sync";
import type { QueryWarning } from "./warnings.ts";

/**
 * Unknown is an empty cell. A label that a spreadsheet would run as a formula gets a leading apostrophe. `warnings` add
 * a last column whose first row has their messages, which leaves the file a plain table.
 */
export function* formatCsvChunks(
  columnNames: readonly string[],
  batches: Iterable<readonly Record<string, unknown>[]>,
  warnings: readonly QueryWarning[],
): Generator<string> {
  const columns = [...new Set(columnNames), ...(warnings.length > 0 ? ["warnings"] : [])];
  const options = { escape_formulas: true, record_delimiter: "windows" } as const;
  // Rows are passed as arrays, because csv-stringify reads a column name with a dot as a path.
  const formatRows = (rows: readonly Record<string, unknown>[]) =>
    stringify(
      rows.map((row) => columns.map((name) => row[name])),
      options,
    );
  // Without the byte order mark, Excel reads the file in a legacy encoding.
  yield stringify([columns], { ...options, bom: true });
  let pendingText = warnings.map(({ message }) => message).join(" ");
  for (const rows of batches) {
    if (rows.length === 0) continue;
    yield formatRows(pendingText ? rows.with(0, { ...rows[0], warnings: pendingText }) : rows);
    pendingText = "";
  }
  if (pendingText) yield formatRows([{ warnings: pendingText }]);
}

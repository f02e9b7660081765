import { CsvError, type Options, parse } from "csv-parse/sync";
import { z } from "zod";
import { normalizeColumnCase } from "#lib/model/index.ts";
import { formatCount, UserError, validateInput } from "#lib/util/index.ts";
import { type TenantChange, tenantChangeSchema } from "./schemas.ts";

const CSV_DELIMITERS = [",", ";", "\t", "|"];
const MAX_UPLOAD_TENANTS = 250_000;
/** A title may precede the header. */
const HEADER_SEARCH = { rows: 50, characters: 20_000 };
const CSV_OPTIONS: Options = {
  trim: true,
  relax_quotes: true,
  relax_column_count: true,
  record_delimiter: ["\r\n", "\n", "\r"],
};

/** A byte order mark takes precedence over `encoding`. */
function decodeText(bytes: Buffer, encoding: string): string {
  const marked = { fffe: "utf-16le", feff: "utf-16be", efbb: "utf-8" }[bytes.toString("hex", 0, 2)];
  try {
    return new TextDecoder(marked ?? encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new UserError(
      `The body is not valid ${marked ?? encoding}: save it as UTF-8, or set encoding, such as windows-1252.`,
    );
  }
}

const isTenantColumn = (name: string) => name.toLowerCase() === "tenant";

function checkTenantCount(count: number): void {
  if (count === 0) throw new UserError("The body has no tenants.");
  if (count > MAX_UPLOAD_TENANTS)
    throw new UserError(`The body has more than ${MAX_UPLOAD_TENANTS} tenants: split it.`);
}

/** Finds the delimiter and the index of the first row that has a `tenant` column and another column. */
function findHeader(text: string): { delimiter: string; headerIndex: number } {
  const head = text.slice(0, HEADER_SEARCH.characters);
  const [header] = CSV_DELIMITERS.map((delimiter) => {
    const rows = parse(head, { ...CSV_OPTIONS, delimiter, skip_records_with_error: true, to: HEADER_SEARCH.rows });
    return {
      delimiter,
      headerIndex: rows.findIndex((row) => row.some(isTenantColumn) && row.filter(Boolean).length > 1),
    };
  })
    .filter(({ headerIndex }) => headerIndex >= 0)
    .sort((a, b) => a.headerIndex - b.headerIndex);
  if (header) return header;
  throw new UserError(
    'The body must be JSON, or CSV whose header has a "tenant" column and a column for each attribute.',
  );
}

/** Returns each column's attribute name. A name that differs from one of `knownNames` only in case is that one. */
function readAttributeNames(header: readonly string[], knownNames: readonly string[]): string[] {
  const tenantColumn = header.find(isTenantColumn) ?? "";
  const names = header.map((column) => {
    const name = column.replace(/^tenant\./i, "");
    if (knownNames.includes(name)) return name;
    return (
      knownNames.find((known) => known.toLowerCase() === name.toLowerCase()) ?? normalizeColumnCase(name, tenantColumn)
    );
  });
  const repeated = names.find((name, index) => name !== "" && names.indexOf(name) !== index);
  if (repeated) throw new UserError(`The header has the column ${JSON.stringify(repeated)} twice.`);
  return names;
}

/** Whether `cells` are a spreadsheet's totals: the word "Total", and otherwise only numbers. */
function isTotalsRow(cells: readonly string[]): boolean {
  const [title = "", ...others] = cells.filter((cell) => /\p{L}/u.test(cell));
  return others.length === 0 && /^(?:grand )?totals?:?$/i.test(title);
}

/** Each column other than `tenant` is an attribute, and an empty cell removes it. */
function parseTenantCsv(text: string, knownNames: readonly string[]): TenantChange[] {
  const { delimiter, headerIndex } = findHeader(text);
  const parsed = parse(text, { ...CSV_OPTIONS, delimiter, to: 2 * MAX_UPLOAD_TENANTS + HEADER_SEARCH.rows + 2 });
  const header = parsed[headerIndex] ?? [];
  const names = readAttributeNames(header, knownNames);
  const tenantIndex = header.findIndex(isTenantColumn);
  // Concatenated files repeat the header.
  const rows = parsed
    .map((cells, index) => ({ cells, rowNumber: index + 1 }))
    .slice(headerIndex + 1)
    .filter(({ cells }) => cells.some(Boolean) && !header.every((name, index) => cells[index] === name));
  if (isTotalsRow(rows.at(-1)?.cells ?? [])) rows.pop();
  checkTenantCount(parsed.length > 2 * MAX_UPLOAD_TENANTS ? Infinity : rows.length);
  const columnCount = header.findLastIndex(Boolean) + 1;
  return rows.map(({ cells, rowNumber }) => {
    if (cells.length < columnCount || cells.slice(header.length).some(Boolean))
      throw new UserError(
        `Row ${rowNumber} has ${formatCount(cells.length, "cell")}, but the header has ${columnCount}.`,
      );
    const entries = names
      .map((name, index) => [name, cells[index] || null] as const)
      .filter(([name, value], index) => index !== tenantIndex && (name !== "" || value !== null));
    try {
      return validateInput(tenantChangeSchema, { tenant: cells[tenantIndex], attributes: Object.fromEntries(entries) });
    } catch (error) {
      throw new UserError(`Row ${rowNumber}: ${(error as UserError).message}`);
    }
  });
}

/** Parses one change as JSON, a JSON array of changes, or CSV. `listKnownNames` gives the stored attribute names. */
export async function parseTenantUpload(
  bytes: Buffer,
  encoding: string,
  listKnownNames: () => Promise<readonly string[]>,
): Promise<TenantChange | TenantChange[]> {
  const text = decodeText(bytes, encoding);
  try {
    if (!/^\s*[[{]/.test(text)) return parseTenantCsv(text, await listKnownNames());
    const body: unknown = JSON.parse(text);
    if (!Array.isArray(body)) return validateInput(tenantChangeSchema, body);
    checkTenantCount(body.length);
    return validateInput(z.array(tenantChangeSchema), body);
  } catch (error) {
    if (!(error instanceof CsvError || error instanceof SyntaxError)) throw error;
    throw new UserError(
      `The body is not valid ${error instanceof CsvError ? "CSV" : "JSON"}: ${error.message.slice(0, 200)}`,
    );
  }
}

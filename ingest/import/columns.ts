import { isKnownHeader } from "#lib/providers/index.ts";
import type { ImportColumn } from "#lib/sources/index.ts";
import { UserError } from "#lib/util/index.ts";
import { isPlaceholder, type JsonObject } from "../core/fields.ts";
import { ValidationError } from "../core/validation-error.ts";
import { isSameName } from "../formats/native/names.ts";
import { FIELD_KINDS, RECORD_TYPES } from "../formats/native/schema.ts";
import { createRoundedValueError, inferDateOrder, joinDateAndTime, readCellTime, TIME_OF_DAY } from "./dates.ts";
import { createNumberReader, inferDecimalMark } from "./numbers.ts";
import { type ImportOptions, resolveImportField } from "./options.ts";
import { UNREAD_VALUES } from "./reader.ts";

export type CsvRow = readonly string[];
type Mapping = ReadonlyMap<string, string>;

const TOO_WIDE = new ValidationError(
  null,
  "has more cells than the header: put quotes around a value that holds the separator",
);
const NUMERIC = new Set<string | undefined>(["count", "estimate", "amount"]);
const TIME_COLUMN = /^\s*(?:time|date[ _]?time|time[ _]of[ _]day)\s*$/i;
const DATE_COLUMN = /^\s*(?:date|day)\s*$/i;
const EXAMPLES_PER_COLUMN = 3;

/** The columns of a file cannot be assigned to fields. It carries them, so that a preview can offer the choice. */
export class ColumnMappingError extends UserError {
  readonly columns: ImportColumn[];

  constructor(message: string, header: CsvRow, sample: readonly CsvRow[]) {
    super(message);
    this.columns = describeColumns(header, sample, () => null);
  }
}

const listCells = (sample: readonly CsvRow[], index: number) =>
  sample.map((row) => row[index]?.trim().slice(0, 64) ?? "").filter((cell) => !isPlaceholder(cell));

const describeColumns = (header: CsvRow, sample: readonly CsvRow[], getField: (index: number) => string | null) =>
  header
    .map((name, index) => ({
      name: name.trim(),
      field: getField(index),
      examples: [...new Set(listCells(sample.slice(0, 20), index))].slice(0, EXAMPLES_PER_COLUMN),
    }))
    .filter(({ name }) => name !== "");

const formatColumnList = (header: CsvRow) => header.map((name) => `"${name.trim().slice(0, 40)}"`).join(", ");

/** How many of a row's cells name a field. */
export const scoreHeader = (row: CsvRow, map: Mapping) =>
  new Set(
    row.filter((name) => resolveImportField(name) ?? [...map.values()].some((column) => isSameName(column, name))),
  ).size;

/** Whether more than half of `cells` satisfy `predicate`. */
const isMajority = (cells: readonly string[], predicate: (cell: string) => boolean) =>
  cells.filter(predicate).length * 2 > cells.length;

const isRecordType = (cell: string) => RECORD_TYPES.some((type) => type === cell.toLowerCase());

/** Sets `ts` in `indexes`, or `date` and `time` if the time column holds only times of day. */
function resolveTimeColumns(indexes: Map<string, number>, names: CsvRow, sample: readonly CsvRow[]): void {
  const findColumn = (pattern: RegExp) => names.findIndex((name) => pattern.test(name));
  const date = indexes.get("date") ?? findColumn(DATE_COLUMN);
  const time = indexes.get("time") ?? indexes.get("ts") ?? findColumn(TIME_COLUMN);
  for (const field of ["ts", "date", "time"]) indexes.delete(field);
  if (date >= 0 && time >= 0 && isMajority(listCells(sample, time), (cell) => TIME_OF_DAY.test(cell)))
    indexes.set("date", date).set("time", time);
  else if (time >= 0 || date >= 0) indexes.set("ts", time >= 0 ? time : date);
}

/** Returns the column index of each field. */
function resolveColumnIndexes(header: CsvRow, sample: readonly CsvRow[], map: Mapping, ignore: readonly string[]) {
  const findColumn = (column: string, option: string) => {
    const exact = header.findIndex((name) => name.trim() === column);
    const index = exact >= 0 ? exact : header.findIndex((name) => isSameName(name, column));
    if (index >= 0) return index;
    const columns = formatColumnList(header.slice(0, 50));
    throw new ColumnMappingError(
      `"${column}" in the ${option} option is not a column: the columns are ${columns}`,
      header,
      sample,
    );
  };
  const indexes = new Map([...map].map(([field, column]) => [field, findColumn(column, "map")]));
  const assigned = new Set([...indexes.values(), ...ignore.map((column) => findColumn(column, "ignore"))]);
  const unassigned = header.map((name, index) => (assigned.has(index) ? "" : name));
  const fields = unassigned.map((name, index) => {
    const field = resolveImportField(name);
    // Exports often have a `Type` column with values such as "chat".
    return field === "type" && isMajority(listCells(sample, index), (cell) => !isRecordType(cell)) ? null : field;
  });
  for (const field of new Set(fields)) {
    if (field === null || map.has(field)) continue;
    const candidates = header.filter((_, index) => fields[index] === field);
    const [chosen, duplicate] = candidates.some((name) => name === field)
      ? candidates.filter((name) => name === field)
      : candidates;
    if (duplicate !== undefined) {
      const remedy = `choose one with the map option (${field}=COLUMN)`;
      throw new ColumnMappingError(
        `The columns ${formatColumnList(candidates)} all mean ${field}: ${remedy}`,
        header,
        sample,
      );
    }
    indexes.set(field, header.indexOf(chosen as string));
  }
  resolveTimeColumns(indexes, unassigned, sample);
  return { indexes, unassigned };
}

/** Converts CSV rows to native records. The number and date formats are inferred from `sample`. */
export class ColumnMapper {
  readonly columns: ImportColumn[];
  private readonly fields: { field: string; index: number; read(cell: string, row: CsvRow): unknown }[];
  private readonly headers: { name: string; index: number }[];
  private readonly unreadIndexes: number[];
  private readonly header: CsvRow;

  constructor(header: CsvRow, sample: readonly CsvRow[], delimiter: string, map: Mapping, options: ImportOptions) {
    this.header = header;
    const { indexes, unassigned } = resolveColumnIndexes(header, sample, map, [options.ignore].flat());
    const getSampleCells = (field: string) => listCells(sample, indexes.get(field) ?? -1);
    const isIntegerField = (field: string) => FIELD_KINDS.get(field) === "count";
    const numeric = [...indexes.keys()].filter((field) => NUMERIC.has(FIELD_KINDS.get(field)));
    const inferred = inferDecimalMark(
      numeric.flatMap((field) => getSampleCells(field).map((text) => ({ text, whole: isIntegerField(field) }))),
    );
    const order = options.date_order ?? inferDateOrder(getSampleCells(indexes.has("date") ? "date" : "ts"));
    const timeIndex = indexes.get("time") ?? -1;

    const createCellReader = (field: string): ((cell: string, row: CsvRow) => unknown) => {
      if (field === "ts") return (cell) => readCellTime(cell, order);
      if (field === "date") return (cell, row) => readCellTime(joinDateAndTime(cell, row[timeIndex] ?? ""), order);
      if (field === "status" || numeric.includes(field))
        return createNumberReader(field, isIntegerField(field), { explicit: options.decimal, inferred }, delimiter);
      // Ids that a spreadsheet rounded would be deduplicated into one call.
      if (/(?:^|_)id$/.test(field))
        return (cell) => (/^\d[.,]\d+E\+\d+$/.test(cell) ? createRoundedValueError(field, cell) : cell);
      return (cell) => cell;
    };
    this.fields = [...indexes]
      .filter(([field]) => field !== "time")
      .map(([field, index]) => ({ field: field === "date" ? "ts" : field, index, read: createCellReader(field) }));

    const fieldByIndex = new Map([...indexes].map(([field, index]) => [index, field]));
    // A `date` column is the log's timestamp, not the response header.
    this.headers = unassigned
      .map((name, index) => ({ name: name.trim(), index }))
      .filter(({ name, index }) => !fieldByIndex.has(index) && isKnownHeader(name) && name.toLowerCase() !== "date");
    for (const { index } of this.headers) fieldByIndex.set(index, "headers");
    this.columns = describeColumns(header, sample, (index) => fieldByIndex.get(index) ?? null);
    this.unreadIndexes = [...header.keys()].filter((index) => !fieldByIndex.has(index) && header[index]?.trim());
  }

  /** Returns `undefined` for an empty row or a repeated header, as in concatenated files. */
  convertRow(row: CsvRow): JsonObject | ValidationError | undefined {
    const { header } = this;
    if (row.every((cell) => cell.trim() === "") || header.every((name, index) => row[index]?.trim() === name.trim())) {
      return undefined;
    }
    for (let index = header.length; index < row.length; index++) if (row[index]?.trim()) return TOO_WIDE;
    const record: Record<string, unknown> = {};
    for (const { field, index, read } of this.fields) {
      const cell = row[index]?.trim();
      if (!cell) continue;
      const value = read(cell, row);
      if (value instanceof ValidationError) return value;
      record[field] = value;
    }
    if (this.headers.length > 0) {
      record.headers ??= Object.fromEntries(this.headers.map(({ name, index }) => [name, row[index]?.trim() || null]));
    }
    const unreadCells = this.unreadIndexes.map((index) => normalizeUnreadCell(row[index] ?? "")).filter(Boolean);
    return Object.defineProperty(record, UNREAD_VALUES, { value: unreadCells.sort().join("\0"), writable: true });
  }
}

/** A spreadsheet that saves a file again changes the case of booleans and drops trailing zeros. */
const normalizeUnreadCell = (cell: string) =>
  cell
    .trim()
    .toLowerCase()
    .replace(/^\d{1,15}[.,]\d{1,15}$/, (number) => String(Number(number.replace(",", "."))));

import { type ColumnAllocator, createScratchArray, type IntegerColumn } from "../encoding/typed-arrays.ts";
import { VarintReader, VarintWriter } from "../encoding/varint.ts";
import { PairIndex } from "./pair-index.ts";

/** The columns that are not custom labels. No label name begins with `@`. */
export const STATUS_COLUMN = "@status";
export const SENDER_COLUMN = "@sender";
/** Is `(other)` in the cells that have a label whose name exceeded the cardinality limit. */
export const UNLISTED_COLUMN = "@unlisted";

export const isCustomColumn = (name: string) => name !== STATUS_COLUMN && name !== SENDER_COLUMN;

/**
 * The labels of a block's cells that series do not store, by column name. A column is its cells in base64, then its
 * distinct values. Each cell is a 1-based index into those values, or 0 for none, flagged if a repeat count follows.
 */
export type LabelColumns = Record<string, [cells: string, ...values: string[]]>;

export const EMPTY_LABEL_SET = 0;

const writer = new VarintWriter();

const getValueIndexes = createScratchArray(Float64Array);

/** Encodes the value index of each cell as in `LabelColumns`. */
function encodeRuns(valueIndexes: Int32Array): string {
  for (let position = 0, end = 0; position < valueIndexes.length; position = end) {
    const valueIndex = valueIndexes[position]!;
    while (end < valueIndexes.length && valueIndexes[end] === valueIndex) end++;
    // A repeat count takes a byte of its own, so a run of two is no shorter with one.
    if (end - position === 2) end--;
    writer.write(valueIndex, end - position > 1);
    if (end - position > 1) writer.write(end - position);
  }
  return writer.flush()?.toString("base64") ?? "";
}

/** One label of a block's cells. `values[0]` is `null`, for the cells without the label. */
export interface LabelColumn {
  values: readonly (string | null)[];
  valueIndexes: IntegerColumn;
}

export function decodeLabelColumn(
  [runs, ...values]: LabelColumns[string],
  cellCount: number,
  allocator: ColumnAllocator,
): LabelColumn {
  const valueIndexes = getValueIndexes(cellCount);
  const reader = new VarintReader(Buffer.from(runs, "base64"));
  let position = 0;
  while (!reader.done) {
    const valueIndex = reader.read();
    for (const end = position + (reader.flag ? reader.read() : 1); position < end;)
      valueIndexes[position++] = valueIndex;
  }
  valueIndexes.fill(0, position, cellCount);
  return { values: [null, ...values], valueIndexes: allocator.createColumn(valueIndexes, cellCount) };
}

/**
 * Interns sets of label values as integers, for one aggregation. A set is a path in a trie, so equal sets have equal
 * ids only if their values were added in the same order.
 */
export class LabelSets {
  private readonly valueIdsByColumn = new Map<string, Map<string, number>>();
  private readonly columnNames: string[] = [];
  private readonly values: string[] = [];
  /** Pairs of a parent set and a value id. A set's id is 1 more than its pair's index. */
  private readonly nodes = new PairIndex();

  /** Returns the set that has the values of `set`, and `value` in `column`. */
  extend(set: number, column: string, value: string): number {
    return this.extendById(set, this.getValueId(column, value));
  }

  extendById(set: number, valueId: number): number {
    return this.nodes.getOrAdd(set, valueId) + 1;
  }

  forEachValue(set: number, visit: (column: string, value: string) => void): void {
    for (let node = set; node !== EMPTY_LABEL_SET; node = this.nodes.firsts[node - 1]!) {
      const valueId = this.nodes.seconds[node - 1]!;
      visit(this.columnNames[valueId]!, this.values[valueId]!);
    }
  }

  /** Encodes the set of each cell. Returns `null` if all are empty. */
  encode(sets: Int32Array): LabelColumns | null {
    type Column = { values: string[]; valueIndexes: Int32Array };
    const columns = new Map<string, Column>();
    const encodedValues: { valueIndexes: Int32Array; valueIndex: number }[] = [];
    const { firsts, seconds } = this.nodes;
    for (let position = 0; position < sets.length; position++) {
      for (let node = sets[position]!; node !== EMPTY_LABEL_SET; node = firsts[node - 1]!) {
        const valueId = seconds[node - 1]!;
        let encoded = encodedValues[valueId];
        if (!encoded) {
          const { values, valueIndexes } = columns.getOrInsertComputed(this.columnNames[valueId]!, () => ({
            values: [],
            valueIndexes: new Int32Array(sets.length),
          }));
          encoded = encodedValues[valueId] = { valueIndexes, valueIndex: values.push(this.values[valueId]!) };
        }
        encoded.valueIndexes[position] = encoded.valueIndex;
      }
    }
    if (columns.size === 0) return null;
    return Object.fromEntries(
      Array.from(columns, ([name, { values, valueIndexes }]) => [name, [encodeRuns(valueIndexes), ...values]]),
    );
  }

  /** Returns the id of `value` in `column`, for `extendById`. */
  getValueId(column: string, value: string): number {
    let valueIds = this.valueIdsByColumn.get(column);
    if (!valueIds) {
      valueIds = new Map();
      this.valueIdsByColumn.set(column, valueIds);
    }
    let valueId = valueIds.get(value);
    if (valueId === undefined) {
      valueId = this.values.push(value) - 1;
      this.columnNames.push(column);
      valueIds.set(value, valueId);
    }
    return valueId;
  }
}

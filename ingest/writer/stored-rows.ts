import type { TransactionSql } from "postgres";
import { formatIntegerArray } from "#db/arrays.ts";
import { getPartitionName } from "#db/partitions.ts";
import {
  COLUMN_PARSERS,
  type RecordColumns,
  type RecordRow,
  type SeriesDictionary,
  type TaskDay,
  toRecordRows,
} from "#lib/storage/index.ts";
import { appendToGroup, formatIsoTime } from "#lib/util/index.ts";

type KeyColumn = "key" | "second_key" | "request_key" | "task_key";

const NONE: readonly never[] = [];
const DAY_SLOTS = 1 << 16;

/** The rows already stored that a write touches. A row that is found twice is one object. */
export class StoredRows {
  private readonly bySerial = new Map<number, RecordRow>();
  private readonly summaries = new Map<number, readonly TaskDay[]>();
  readonly byKey = new KeyIndex(this, "key");
  readonly bySecondKey = new KeyIndex(this, "second_key");
  readonly byRequest = new KeyIndex(this, "request_key");
  readonly byTask = new KeyIndex(this, "task_key");
  private readonly tx: TransactionSql;
  private readonly dictionary: SeriesDictionary;
  /** The days that have a partition. */
  private readonly days: ReadonlySet<number>;

  constructor(tx: TransactionSql, dictionary: SeriesDictionary, days: ReadonlySet<number>) {
    this.tx = tx;
    this.dictionary = dictionary;
    this.days = days;
  }

  /** Partitions are named rather than pruned, which leaves the planner one index to choose from. */
  findRows(column: KeyColumn, keys: readonly number[], fromDay: number, toDay: number): Promise<RecordRow[]> {
    const queries = [];
    for (let day = fromDay; day <= toDay; day++) {
      if (!this.days.has(day)) continue;
      const table = getPartitionName(day);
      // Most senders never give a row a second key, and then the array is not even parsed.
      const guard = column === "second_key" ? `(select max(second_key) from ${table}) is not null and` : "";
      queries.push(`select * from ${table} where ${guard} ${column} = any((select $1::text::int8[])::int8[])`);
    }
    return queries.length === 0
      ? Promise.resolve([])
      : this.queryRows(queries.join(" union all "), [formatIntegerArray(keys)]);
  }

  /** Reads what `task_days` has of these rows' tasks, unless it was read before. */
  async fetchSummaries(rows: readonly RecordRow[]): Promise<void> {
    const keys: number[] = [];
    for (const { task_key } of rows) {
      if (task_key === null || this.summaries.has(task_key)) continue;
      this.summaries.set(task_key, NONE);
      keys.push(task_key);
    }
    if (keys.length === 0) return;
    const found = await this.tx<{ task_key: number; summaries: TaskDay[] }[]>`
      select task_key::float8, summaries from task_days
      where (select max(task_key) from task_days) is not null and task_key = any((select ${formatIntegerArray(keys)}::text::int8[])::int8[])`.execute();
    for (const { task_key, summaries } of found)
      this.summaries.set(task_key, [...this.getSummaries(task_key), ...summaries]);
  }

  getSummaries(taskKey: number): readonly TaskDay[] {
    return this.summaries.get(taskKey) ?? NONE;
  }

  /** The rows of one task key between two times of one day, both included. */
  findTaskRows(key: number, day: number, from: number, to: number): Promise<RecordRow[]> {
    const statement = `select * from ${getPartitionName(day)} where task_key = $1 and ts between $2 and $3`;
    return this.queryRows(statement, [key, formatIsoTime(from), formatIsoTime(to)]);
  }

  private async queryRows(statement: string, parameters: (string | number)[]): Promise<RecordRow[]> {
    const stored = await this.tx
      .unsafe<RecordColumns[]>(statement, parameters, { prepare: true })
      .parsers(COLUMN_PARSERS)
      .execute();
    const rows = await toRecordRows(stored, this.dictionary);
    return rows.map((row) => this.bySerial.getOrInsertComputed(row.serial, () => row));
  }
}

/** Batches the lookups on one key column. */
class KeyIndex {
  private readonly lookups = new Map<number, { seenKeys: Set<number>; pending: number[] }>();
  private readonly found = new Map<number, RecordRow[]>();
  private readonly indexedRows = new Set<RecordRow>();
  private readonly stored: StoredRows;
  private readonly column: KeyColumn;

  constructor(stored: StoredRows, column: KeyColumn) {
    this.stored = stored;
    this.column = column;
  }

  enqueueLookup(key: number, fromDay: number, toDay: number): void {
    const { seenKeys, pending } = this.lookups.getOrInsertComputed(fromDay * DAY_SLOTS + toDay, () => ({
      seenKeys: new Set<number>(),
      pending: [],
    }));
    const before = seenKeys.size;
    if (seenKeys.add(key).size > before) pending.push(key);
  }

  /** Runs the pending lookups, and returns the rows that had not been found before. */
  async fetchPending(): Promise<RecordRow[]> {
    const queries = [];
    for (const [days, { pending }] of this.lookups) {
      if (pending.length === 0) continue;
      queries.push(
        this.stored.findRows(this.column, pending.splice(0), Math.floor(days / DAY_SLOTS), days % DAY_SLOTS),
      );
    }
    const newRows: RecordRow[] = [];
    for (const row of (await Promise.all(queries)).flat()) {
      if (this.indexedRows.has(row)) continue;
      this.indexedRows.add(row);
      appendToGroup(this.found, row[this.column] ?? 0, row);
      newRows.push(row);
    }
    return newRows;
  }

  get(key: number): readonly RecordRow[] {
    return this.found.size === 0 ? NONE : (this.found.get(key) ?? NONE);
  }
}

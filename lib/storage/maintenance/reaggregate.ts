import type { TransactionSql } from "postgres";
import { formatIntegerArray } from "#db/arrays.ts";
import { getPartitionName, listPartitionDays } from "#db/partitions.ts";
import { MINUTE } from "#lib/util/index.ts";
import { aggregateRecord } from "../aggregation/record.ts";
import { aggregateRequest } from "../aggregation/request.ts";
import { addToTaskDays, aggregateTaskDays, type TaskDay } from "../aggregation/task-days.ts";
import { toEpochDay } from "../epoch.ts";
import { fetchRecordRows } from "../records/read.ts";
import { groupByRequestId, isAttempt, type RecordRow, splitIntoRequests } from "../records/row.ts";
import { RollupAccumulator } from "../rollups/accumulator.ts";
import type { RollupBlock } from "../rollups/block.ts";
import { BASE_TIER } from "../rollups/tiers.ts";
import type { SeriesDictionary } from "../series/dictionary.ts";

const ROWS_PER_PAGE = 2000;

/** Epoch minutes within one UTC day; `to` is excluded. */
export interface MinuteRange {
  from: number;
  to: number;
}

type LinkColumn = "request_key" | "task_key";

/** Consecutive rows of one day, in time order. */
interface RowPage {
  rows: RecordRow[];
  day: number;
  /** The days that have a partition. */
  storedDays: ReadonlySet<number>;
}

/**
 * Collects the rows with `keys` on the page's day and on the consecutive days around it, since a day without an id ends
 * a link. Most are in the page itself, and are not read again.
 */
async function readLinkedRows(
  tx: TransactionSql,
  dictionary: SeriesDictionary,
  column: LinkColumn,
  keys: number[],
  { rows: pageRows, day, storedDays }: RowPage,
): Promise<Map<number | null, RecordRow[]>> {
  // The page's first and last millisecond may continue in another page.
  const [first, last] = [pageRows[0]!.record.ts, pageRows.at(-1)!.record.ts];
  const readDay = async (dayKeys: number[], linkedDay: number) =>
    dayKeys.length === 0
      ? []
      : fetchRecordRows(
          dictionary,
          tx`select * from ${tx(getPartitionName(linkedDay))}
            where ${tx(column)} = any(${formatIntegerArray(dayKeys)}::text::int8[])
              and (ts > ${new Date(first)} and ts < ${new Date(last)}) is false`,
        );
  const keySet = new Set<number | null>(keys);
  const inPage = pageRows.filter((row) => row.record.ts > first && row.record.ts < last && keySet.has(row[column]));
  const pages = [inPage, await readDay(keys, day)];
  for (const direction of [-1, 1]) {
    for (
      let linkedDay = day + direction, dayKeys = keys;
      dayKeys.length > 0 && storedDays.has(linkedDay);
      linkedDay += direction
    ) {
      const rows = await readDay(dayKeys, linkedDay);
      pages.push(rows);
      dayKeys = [...new Set(rows.map((row) => row[column]!))];
    }
  }
  return Map.groupBy(pages.flat(), (row) => row[column]);
}

async function aggregateRequests(tx: TransactionSql, accumulator: RollupAccumulator, keys: number[], page: RowPage) {
  for (const linked of (await readLinkedRows(tx, accumulator.dictionary, "request_key", keys, page)).values()) {
    for (const rows of groupByRequestId(linked.filter(isAttempt))) {
      for (const request of splitIntoRequests(rows)) aggregateRequest(accumulator, request, 1);
    }
  }
}

/** A large task is read from `task_days`, because its rows would be read again for every range that it touches. */
async function aggregateTasks(tx: TransactionSql, accumulator: RollupAccumulator, keys: number[], page: RowPage) {
  const stored = await tx<{ task_key: number; summaries: TaskDay[] }[]>`
    select task_key::float8, summaries from task_days where task_key in (
      select task_key from task_days where day = ${page.day} and task_key = any(${formatIntegerArray(keys)}::text::int8[]))`;
  const summarised = Map.groupBy(stored, (row) => row.task_key);
  for (const days of summarised.values())
    aggregateTaskDays(
      accumulator,
      days.flatMap((row) => row.summaries),
      1,
    );
  const smallKeys = keys.filter((key) => !summarised.has(key));
  for (const rows of (await readLinkedRows(tx, accumulator.dictionary, "task_key", smallKeys, page)).values()) {
    aggregateTaskDays(accumulator, addToTaskDays([], rows), 1);
  }
}

/** Computes the base blocks of `range` from the raw records. `tx` must hold one snapshot. */
export async function reaggregateRange(
  tx: TransactionSql,
  dictionary: SeriesDictionary,
  range: MinuteRange,
): Promise<{ blocks: RollupBlock[]; recordCount: number }> {
  const day = toEpochDay(range.from * MINUTE);
  const storedDays = new Set(await listPartitionDays(tx));
  const accumulator = new RollupAccumulator(dictionary);
  const seenKeys = { request_key: new Set<number>(), task_key: new Set<number>() };
  const takeNewKeys = (rows: RecordRow[], column: LinkColumn) => {
    const keys = new Set(rows.flatMap((row) => row[column] ?? [])).difference(seenKeys[column]);
    for (const key of keys) seenKeys[column].add(key);
    return [...keys];
  };

  // A cursor in SQL, unlike one in the protocol, lets the connection run other queries between its pages.
  await tx.unsafe(
    `declare range_rows no scroll cursor for select * from records
    where ts >= '${new Date(range.from * MINUTE).toISOString()}' and ts < '${new Date(range.to * MINUTE).toISOString()}'
    order by ts`,
  );
  let recordCount = 0;
  for (let rows: RecordRow[] | undefined; !rows || rows.length === ROWS_PER_PAGE; recordCount += rows.length) {
    rows = await fetchRecordRows(dictionary, tx.unsafe(`fetch ${ROWS_PER_PAGE} from range_rows`));
    for (const row of rows) {
      aggregateRecord(accumulator, row, 1);
      if (isAttempt(row) && row.request_key === null) aggregateRequest(accumulator, [row], 1);
    }
    if (rows.length === 0) break;
    const page = { rows, day, storedDays };
    await aggregateRequests(tx, accumulator, takeNewKeys(rows, "request_key"), page);
    await aggregateTasks(tx, accumulator, takeNewKeys(rows, "task_key"), page);
  }
  // A request or task that began outside the range belongs to another one.
  const blocks = await accumulator.toBlocks(BASE_TIER);
  return { blocks: blocks.filter(({ bucket }) => bucket >= range.from && bucket < range.to), recordCount };
}

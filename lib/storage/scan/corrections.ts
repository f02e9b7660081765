import { formatIntegerArray } from "#db/arrays.ts";
import { type Dimension, type Filter, isLabelDimension, type Label, type Measure } from "#lib/model/index.ts";
import { DAY, MINUTE } from "#lib/util/index.ts";
import { aggregateRows } from "../aggregation/rows.ts";
import type { StorageDependencies } from "../dependencies.ts";
import { ColumnAllocator } from "../encoding/typed-arrays.ts";
import { buildOverflowCondition, listOverflowKeys, toRecordDimension } from "../records/overflow.ts";
import { fetchRecordRows, streamRecordRows } from "../records/read.ts";
import type { RecordRow } from "../records/row.ts";
import { RollupAccumulator } from "../rollups/accumulator.ts";
import { type DecodedBlock, decodeBlock } from "../rollups/decoded-block.ts";
import { BASE_TIER } from "../rollups/tiers.ts";
import type { DimensionLookups } from "../series/lookups.ts";
import { toRestoredColumn } from "./series-resolver.ts";

const BYTES_PER_RECORD = 300;
/** What a record in memory counts for in `checkReadSize`: about 800 bytes, at 8 bytes a value. */
const VALUES_PER_RECORD = 100;

/** Returns a copy of `row` that aggregates under the actual values of `keys`, in the same series. */
function restoreValues(row: RecordRow, keys: ReadonlySet<string>): RecordRow {
  const overflowed: Record<string, string> = {};
  const labels = { ...row.record.custom_labels };
  for (const [key, value = ""] of Object.entries(row.overflowed ?? {})) {
    if (!keys.has(key)) overflowed[key] = value;
    else if (!isLabelDimension(toRecordDimension(key))) labels[toRestoredColumn(key as Label)] = value;
  }
  return { ...row, overflowed, record: { ...row.record, custom_labels: labels } };
}

/**
 * Returns `rows` and the other rows of their requests and, with `includeTasks`, of their tasks. A task has any number of
 * rows, so `checkRowCount` receives the count before they are read, and may throw.
 */
async function loadRelatedRows(
  { sql, dictionary }: StorageDependencies,
  rows: RecordRow[],
  includeTasks: boolean,
  checkRowCount: (rowCount: number) => void,
) {
  const related = new Map(rows.map((row) => [row.serial, row]));
  for (const column of includeTasks ? (["request_key", "task_key"] as const) : (["request_key"] as const)) {
    const keys = [...new Set(rows.map((row) => row[column]).filter((key) => key !== null))];
    if (keys.length === 0) continue;
    const times = rows.map(({ record }) => record.ts);
    // A request links attempts on adjacent days. A task may span any number of days.
    const inRange =
      column === "task_key"
        ? sql`true`
        : sql`ts between ${new Date(Math.min(...times) - 2 * DAY)} and ${new Date(Math.max(...times) + 2 * DAY)}`;
    const source = sql`records where ${sql(column)} = any((select ${formatIntegerArray(keys)}::text::int8[])::int8[]) and ${inRange}`;
    const [counted] = await sql<{ count: number }[]>`select count(*)::int4 as count from ${source}`;
    checkRowCount(counted?.count ?? 0);
    for (const row of await fetchRecordRows(dictionary, sql`select * from ${source}`))
      related.getOrInsert(row.serial, row);
  }
  return [...related.values()];
}

/**
 * Builds signed base blocks, in time order, that move the records whose overflowed values `filter` lists from `(other)`
 * to those values. Added to the rollups, they make the filter exact wherever the raw records remain.
 */
export async function buildCorrections(
  storage: StorageDependencies,
  { edges, measures, filter }: { edges: readonly number[]; measures: readonly Measure[]; filter: Filter },
  dimensions: readonly Dimension[],
  lookups: DimensionLookups,
): Promise<DecodedBlock[]> {
  const { sql, dictionary, cutoffs } = storage;
  const [from, to] = [Math.max(edges[0] ?? 0, cutoffs.retentionCutoff), edges.at(-1) ?? 0];
  if (from >= to) return [];
  const keys = new Set(dimensions.flatMap(listOverflowKeys));
  const includeTasks = measures.some((measure) => measure.startsWith("task"));
  const query = sql`
    select * from records where ts >= ${new Date(from * MINUTE)} and ts < ${new Date(to * MINUTE)}
      and ${buildOverflowCondition(sql, filter, dimensions, lookups)}`;
  const blocks: DecodedBlock[] = [];
  const allocator = new ColumnAllocator();
  let totalRowCount = 0;
  const checkRowCount = (rowCount: number) =>
    storage.checkReadSize?.((totalRowCount + rowCount) * BYTES_PER_RECORD, rowCount * VALUES_PER_RECORD);
  for await (const batch of streamRecordRows(dictionary, query)) {
    checkRowCount(batch.length);
    const serials = new Set(batch.map(({ serial }) => serial));
    const rows = await loadRelatedRows(storage, batch, includeTasks, checkRowCount);
    totalRowCount += rows.length;
    const accumulator = new RollupAccumulator(dictionary);
    aggregateRows(accumulator, rows, -1);
    aggregateRows(
      accumulator,
      rows.map((row) => (serials.has(row.serial) ? restoreValues(row, keys) : row)),
      1,
    );
    await accumulator.lookUpSeries();
    for (const block of accumulator.encodeBlocks(BASE_TIER))
      if (block.bucket >= from && block.bucket < to) blocks.push(decodeBlock(block, measures, allocator));
  }
  return blocks.sort((a, b) => a.bucket - b.bucket);
}

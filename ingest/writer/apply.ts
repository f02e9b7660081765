import type { TransactionSql } from "postgres";
import { formatIntegerArray } from "#db/arrays.ts";
import { copyInto } from "#db/copy.ts";
import { getPartitionName } from "#db/partitions.ts";
import { records } from "#db/schema/records.ts";
import type { Store } from "#lib/query/index.ts";
import {
  aggregateRecord,
  appendToBaseTier,
  BASE_TIER,
  type RecordRow,
  RollupAccumulator,
  type RollupBlock,
  toEpochDay,
  toRecordColumns,
} from "#lib/storage/index.ts";
import { ChangeSet } from "./change-set.ts";
import { loadCandidates } from "./identity/candidates.ts";
import type { KeyClaims } from "./identity/claims.ts";
import { deduplicateRows } from "./identity/deduplicate.ts";
import { insertLinks } from "./identity/links.ts";
import type { OverLimitRequestIds } from "./over-limit-ids.ts";
import type { WritePartition } from "./partitions.ts";
import { loadRequests, reaggregateRequests } from "./reaggregate-requests.ts";
import { loadTasks, reaggregateTasks } from "./reaggregate-tasks.ts";
import type { RowBuilder } from "./row-builder.ts";
import { StoredRows } from "./stored-rows.ts";

/** Rows aggregated at a time. A larger batch is still one transaction. */
export const ROWS_PER_WRITE = 5000;
/** Enough serials for the rows of one write, and for any stored rows that it moves between tasks. */
const SERIALS_PER_PART = 2 ** 18;

export interface WriteContext {
  store: Store;
  partition: WritePartition;
  /** The number of this write. */
  part: number;
  claims: KeyClaims;
  rowBuilder: RowBuilder;
  overLimitIds: OverLimitRequestIds;
  days: ReadonlySet<number>;
  /** The latest `ts` of a row stored before 0.3.0. */
  legacyUntil: number;
}

export const createChangeSet = (tx: TransactionSql, { store: { dictionary }, days, overLimitIds }: WriteContext) =>
  new ChangeSet(new StoredRows(tx, dictionary, days), new RollupAccumulator(dictionary), overLimitIds);

/** Stores rows and their effect on the rollups. The caller holds the locks of `context.partition`. */
export async function applyRows(
  tx: TransactionSql,
  context: WriteContext,
  rows: readonly RecordRow[],
): Promise<{ duplicates: Set<RecordRow>; change: ChangeSet }> {
  const change = createChangeSet(tx, context);
  context.overLimitIds.unlinkRows(rows);
  await context.claims.claimKeys(rows, context.part);
  const [candidates] = await Promise.all([
    loadCandidates(tx, change, rows, context.legacyUntil),
    loadRequests(change, rows),
    loadTasks(change, rows),
    context.store.dictionary.saveRowSeries(rows),
  ]);
  context.claims.checkOwnership(candidates);
  const duplicates = deduplicateRows(change, context.rowBuilder, { rows, candidates });
  change.hasReplacedRows ||= duplicates.size > 0;
  // Another partition may be looking up a row that this write replaces.
  await context.claims.claimKeys(change.removed, context.part);
  await commitChange(tx, context, change);
  return { duplicates, change };
}

/** Writes the rows of `change`, and the resulting difference in their requests, tasks and rollups. */
export async function commitChange(tx: TransactionSql, context: WriteContext, change: ChangeSet): Promise<void> {
  if (change.added.size === 0 && change.removed.size === 0) return;
  const { part, partition } = context;
  if (change.hasReplacedRows) {
    await loadRequests(change, [...change.removed, ...change.added]);
    await context.store.dictionary.saveRowSeries(change.added);
  }

  reaggregateRequests(change);
  await reaggregateTasks(tx, change);
  await insertLinks(tx, change.added);
  let blocks: RollupBlock[] = [];
  await writeRows(tx, change, part, async () => {
    for (const row of change.removed) aggregateRecord(change.accumulator, row, -1);
    for (const row of change.added) aggregateRecord(change.accumulator, row, 1);
    blocks = await change.accumulator.toBlocks(BASE_TIER);
  });
  await appendToBaseTier(tx, context.store, blocks, part, partition.index);
}

async function writeRows(
  tx: TransactionSql,
  change: ChangeSet,
  part: number,
  concurrentTask: () => Promise<void>,
): Promise<void> {
  for (const [day, rows] of Map.groupBy(change.removed, (row) => toEpochDay(row.record.ts))) {
    await tx`
      delete from ${tx(getPartitionName(day))}
      where key = any((select ${formatIntegerArray(rows.map((row) => row.key))}::text::int8[])::int8[])
        and serial in (select unnest(${formatIntegerArray(rows.map((row) => row.serial))}::text::int8[]))`;
  }
  const toColumns = (row: RecordRow, index: number) => toRecordColumns(row, part * SERIALS_PER_PART + index);
  await copyInto(tx, records, [...change.added], toColumns, concurrentTask);
}

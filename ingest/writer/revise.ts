import type { Fragment, TransactionSql } from "postgres";
import { getPartitionName, listPartitionDays } from "#db/partitions.ts";
import type { Store } from "#lib/query/index.ts";
import { type RecordRow, streamRecordRows, toEpochDay } from "#lib/storage/index.ts";
import { MINUTE } from "#lib/util/index.ts";
import { commitChange, createChangeSet, type WriteContext } from "./apply.ts";
import type { ChangeSet } from "./change-set.ts";
import { loadCandidates } from "./identity/candidates.ts";
import { deduplicateRows } from "./identity/deduplicate.ts";

/** A correction of stored rows. */
export interface Revision {
  /** Epoch milliseconds, both inclusive. */
  from: number;
  to: number;
  /** Selects a superset of the rows that need the correction. */
  condition: Fragment;
  /** Must be false for the rows that `reviseRows` produces, or the revision would not end. */
  needsRevision(row: RecordRow): boolean;
  reviseRows(tx: TransactionSql, context: WriteContext, change: ChangeSet, rows: RecordRow[]): Promise<void> | void;
}

/** Runs `callback`, which returns the change that it wrote, in a transaction that locks every shard. */
export type WriteTransactionRunner = (
  callback: (tx: TransactionSql, context: WriteContext) => Promise<ChangeSet>,
) => Promise<void>;

/** Reads `rows` again under the lock, because a write may have replaced them since the scan. */
async function reviseBatch(tx: TransactionSql, context: WriteContext, revision: Revision, rows: readonly RecordRow[]) {
  const change = createChangeSet(tx, context);
  const { byKey } = change.stored;
  for (const { key, record } of rows) byKey.enqueueLookup(key, toEpochDay(record.ts), toEpochDay(record.ts));
  const serials = new Set(rows.map(({ serial }) => serial));
  const current = (await byKey.fetchPending()).filter(({ serial }) => serials.has(serial));
  await revision.reviseRows(tx, context, change, current);
  await commitChange(tx, context, change);
  return change;
}

/** Applies `revision` in short transactions, between which other writes proceed. Rows past raw retention are final. */
export async function applyRevision(
  store: Store,
  runTransaction: WriteTransactionRunner,
  revision: Revision,
  signal?: AbortSignal,
): Promise<void> {
  const { sql } = store;
  const from = Math.max(revision.from, store.cutoffs.retentionCutoff * MINUTE);
  const days = (await listPartitionDays(sql)).filter(
    (day) => day >= toEpochDay(from) && day <= toEpochDay(revision.to),
  );
  for (const day of days.toReversed()) {
    // A concurrent write can move a row that the scan has read, so each day is scanned until no row is left.
    for (let hasRevisedRows = true; hasRevisedRows;) {
      hasRevisedRows = false;
      const query = sql`
        select * from ${sql(getPartitionName(day))}
        where ts between ${new Date(from)} and ${new Date(revision.to)} and ${revision.condition}`;
      for await (const scanned of streamRecordRows(store.dictionary, query)) {
        if (signal?.aborted) return;
        const rows = scanned.filter(revision.needsRevision);
        if (rows.length === 0) continue;
        hasRevisedRows = true;
        await runTransaction((tx, context) => reviseBatch(tx, context, revision, rows));
      }
    }
  }
}

/** A merged row has the time of one of its sources, which can differ from that of the imported one. */
const MAX_MERGE_OFFSET_MS = 60 * MINUTE;

/** Leaves the rows as they would be without the import `id`, whose records have a `ts` in `range`. */
export const createImportRemoval = ({ sql }: Store, id: number, range: { from: number; to: number }): Revision => ({
  from: range.from - MAX_MERGE_OFFSET_MS,
  to: range.to + MAX_MERGE_OFFSET_MS,
  condition: sql`imports @> ${String(id)}::text::jsonb`,
  needsRevision: ({ imports }) => imports?.includes(id) ?? false,
  async reviseRows(tx, { rowBuilder, legacyUntil }, change, rows) {
    const candidates = [...new Set([...rows, ...(await loadCandidates(tx, change, rows, legacyUntil))])];
    deduplicateRows(change, rowBuilder, { rows: [], candidates, removedImport: id });
  },
});

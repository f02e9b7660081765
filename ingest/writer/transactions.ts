import type { Sql, TransactionSql } from "postgres";
import { createPartition, listPartitionDays } from "#db/partitions.ts";
import type { Store } from "#lib/query/index.ts";
import { allocatePart, enforceDeadline, type RecordRow, toEpochDay } from "#lib/storage/index.ts";
import { type Logger, splitIntoBatches } from "#lib/util/index.ts";
import { applyRows, ROWS_PER_WRITE, type WriteContext } from "./apply.ts";
import type { ChangeSet } from "./change-set.ts";
import { CrossPartitionError, KeyClaims } from "./identity/claims.ts";
import { runWithWriterLock, StalledTransactionError } from "./lock.ts";
import { OverLimitRequestIds } from "./over-limit-ids.ts";
import { ALL_TENANTS, type WritePartition } from "./partitions.ts";
import type { RowBuilder } from "./row-builder.ts";

export type CommittedChange = Pick<ChangeSet, "added" | "removed">;

export interface WriterDependencies {
  store: Store;
  /** The pool for write transactions, which also run queries on `store.sql` and so must not exhaust that. */
  writerSql: Sql;
  log: Logger;
  /** `isRevision` is set for a correction of stored rows. */
  onCommit?(change: CommittedChange, isRevision: boolean): void;
}

/** Runs the transactions that write records. Each locks its tenants, so it sees every earlier row of theirs. */
export class WriteTransactions {
  /** The writes that ran again with every shard locked. */
  crossPartitionCount = 0;
  private readonly overLimitIds = new OverLimitRequestIds();
  private legacyUntil: number | undefined;
  private readonly dependencies: WriterDependencies;

  constructor(dependencies: WriterDependencies) {
    this.dependencies = dependencies;
  }

  /** Stores `rows`, whose tenants are in `partition`, and returns those that were duplicates. */
  async commitRows(
    partition: WritePartition,
    rows: readonly RecordRow[],
    rowBuilder: RowBuilder,
    hasStalled = false,
  ): Promise<Set<RecordRow>> {
    const duplicates = new Set<RecordRow>();
    const changes: CommittedChange[] = [];
    try {
      await this.runLocked(partition, rows, rowBuilder, async (tx, context) => {
        for (const chunk of splitIntoBatches(rows, ROWS_PER_WRITE)) {
          const part = changes.length === 0 ? context.part : await allocatePart(tx);
          const applied = await applyRows(tx, { ...context, part }, chunk);
          for (const row of applied.duplicates) duplicates.add(row);
          changes.push({ added: applied.change.added, removed: applied.change.removed });
        }
      });
    } catch (error) {
      if (error instanceof StalledTransactionError && !hasStalled)
        return this.commitRows(partition, rows, rowBuilder, true);
      if (!(error instanceof CrossPartitionError)) throw error;
      this.crossPartitionCount++;
      return this.commitRows(ALL_TENANTS, rows, rowBuilder, hasStalled);
    }
    for (const change of changes) this.dependencies.onCommit?.(change, false);
    return duplicates;
  }

  /** Commits the correction of stored rows that `callback` writes, with every shard locked. */
  async commitRevision(
    rowBuilder: RowBuilder,
    callback: (tx: TransactionSql, context: WriteContext) => Promise<CommittedChange>,
  ): Promise<void> {
    let change: CommittedChange | undefined;
    await this.runLocked(ALL_TENANTS, [], rowBuilder, async (tx, context) => {
      change = await callback(tx, context);
    });
    if (change) this.dependencies.onCommit?.(change, true);
  }

  /** Runs `callback` in a transaction that locks `partition`, after creating the daily tables for `rows`. */
  private runLocked(
    partition: WritePartition,
    rows: readonly RecordRow[],
    rowBuilder: RowBuilder,
    callback: (tx: TransactionSql, context: WriteContext) => Promise<void>,
  ): Promise<void> {
    const { store, writerSql, log } = this.dependencies;
    const { overLimitIds } = this;
    const prefetch = (tx: TransactionSql) =>
      Promise.all([listPartitionDays(tx), allocatePart(tx), this.legacyUntil ?? readLegacyUntil(tx)]);
    return enforceDeadline(
      runWithWriterLock({ sql: store.sql, writerSql, log }, partition, prefetch, async (tx, prefetched) => {
        const [existingDays, part, legacyUntil] = prefetched;
        this.legacyUntil = legacyUntil;
        const days = new Set(existingDays);
        for (const { record } of rows) {
          const day = toEpochDay(record.ts);
          if (days.has(day)) continue;
          await createPartition(store.sql, day);
          days.add(day);
        }
        const claims = new KeyClaims(store.sql, partition);
        await callback(tx, { store, partition, part, claims, overLimitIds, days, rowBuilder, legacyUntil });
      }),
    );
  }
}

const readLegacyUntil = async (tx: TransactionSql) =>
  (await tx<{ until: number }[]>`select until::float8 from legacy_keys`.execute())[0]?.until ?? 0;

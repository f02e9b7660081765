import { setImmediate as nextTurn } from "node:timers/promises";
import { isDataError } from "#db/outage.ts";
import type { NormalizedRecord } from "#lib/model/index.ts";
import { enforceDeadline, type RecordRow } from "#lib/storage/index.ts";
import { formatIsoTime, MINUTE, UnavailableError, UserError } from "#lib/util/index.ts";
import type { RecordSender, RecordSink, WriteResult } from "../core/sink.ts";
import { ValidationError } from "../core/validation-error.ts";
import { ROWS_PER_WRITE } from "./apply.ts";
import { CommitQueue } from "./commit-queue.ts";
import { LabelBudget } from "./label-budget.ts";
import { ALL_TENANTS, groupByPartition, WritePartition } from "./partitions.ts";
import { applyRevision, createImportRemoval, type Revision } from "./revise.ts";
import { RowBuilder } from "./row-builder.ts";
import { type WriterDependencies, WriteTransactions } from "./transactions.ts";

/** A few seconds of work; more is rejected with a 503. */
const MAX_PENDING_ROWS = 100_000;
const UNSTORABLE = new ValidationError(null, "has a value that the database cannot store: the server's log names it");

interface StoreOutcome {
  duplicates: RecordRow[];
  refused: RecordRow[];
}

const mergeOutcomes = (outcomes: StoreOutcome[]): StoreOutcome => ({
  duplicates: outcomes.flatMap(({ duplicates }) => duplicates),
  refused: outcomes.flatMap(({ refused }) => refused),
});

/** Builds the rows of each batch, and passes them to the commit queues of their write partitions. */
export class RecordWriter implements RecordSink {
  pendingRows = 0;
  readonly budget: LabelBudget;
  readonly transactions: WriteTransactions;
  private readonly partitionQueues: CommitQueue[];
  private readonly allTenantsQueue: CommitQueue;
  private readonly dependencies: WriterDependencies;

  constructor(dependencies: WriterDependencies, partitionCount = 1) {
    const { store, log } = dependencies;
    this.dependencies = dependencies;
    this.budget = new LabelBudget(store.sql, store.dictionary);
    this.transactions = new WriteTransactions(dependencies);
    const createQueue = (partition: WritePartition) =>
      new CommitQueue((rows, rowBuilder) => this.transactions.commitRows(partition, rows, rowBuilder), log);
    this.allTenantsQueue = createQueue(ALL_TENANTS);
    this.partitionQueues = Array.from({ length: partitionCount }, (_, index) =>
      createQueue(new WritePartition(index, partitionCount)),
    );
  }

  async write(records: readonly NormalizedRecord[], sender: RecordSender): Promise<WriteResult> {
    if (records.length === 0) return { accepted: 0, duplicates: 0 };
    if (this.pendingRows > 0 && this.pendingRows + records.length > MAX_PENDING_ROWS) {
      throw new UnavailableError(`Ingest buffer is full (${this.pendingRows} rows pending); retry after 1 s`);
    }
    this.pendingRows += records.length;
    try {
      const rowBuilder = await this.createRowBuilder();
      const rows = await this.buildRows(records, rowBuilder, sender);
      const { duplicates, refused } = await this.storeInPartitions(rows, rowBuilder);
      const accepted = rows.length - duplicates.length - refused.length;
      if (!sender.backfill) {
        const newRows =
          accepted === rows.length ? rows : [...new Set(rows).difference(new Set([...duplicates, ...refused]))];
        this.dependencies.store.lag.observe(newRows);
      }
      if (refused.length === 0) return { accepted, duplicates: duplicates.length };
      const indexes = refused.map((row) => rows.indexOf(row)).sort((a, b) => a - b);
      return {
        accepted,
        duplicates: duplicates.length,
        refused: indexes.map((index) => ({ index, error: UNSTORABLE })),
      };
    } finally {
      this.pendingRows -= records.length;
    }
  }

  removeImport(id: number, range: { from: number; to: number }): Promise<void> {
    return this.reviseRows(createImportRemoval(this.dependencies.store, id, range));
  }

  /** Corrects stored rows. It returns early, with the revision incomplete, once `signal` aborts. */
  async reviseRows(revision: Revision, signal?: AbortSignal): Promise<void> {
    const rowBuilder = await this.createRowBuilder();
    await applyRevision(
      this.dependencies.store,
      (callback) => this.transactions.commitRevision(rowBuilder, callback),
      revision,
      signal,
    );
  }

  /** Resolves once every pending batch has been committed or rejected. */
  async close(): Promise<void> {
    for (const queue of [this.allTenantsQueue, ...this.partitionQueues]) await queue.waitUntilIdle();
  }

  private async createRowBuilder(): Promise<RowBuilder> {
    const { settings, dictionary } = this.dependencies.store;
    const { prices, saved } = await settings.getSnapshot();
    return new RowBuilder(dictionary, prices, saved.counting);
  }

  private async buildRows(
    records: readonly NormalizedRecord[],
    rowBuilder: RowBuilder,
    sender: RecordSender,
  ): Promise<RecordRow[]> {
    const now = Date.now();
    const retentionCutoff = this.dependencies.store.cutoffs.retentionCutoff * MINUTE;
    const origin = {
      sender: sender.id,
      tenants: sender.tenants ?? null,
      imports: sender.importId ? [sender.importId] : null,
    };
    const rows: RecordRow[] = [];
    for (const record of records) {
      if (record.ts < retentionCutoff) {
        throw new UserError(`ts must not be before the retention cutoff, ${formatIsoTime(retentionCutoff)}`);
      }
      if (rows.push(rowBuilder.buildRow(record, origin, now)) % ROWS_PER_WRITE === 0) await nextTurn();
    }
    const unadmitted = rows.filter((row) => !this.budget.isAdmitted(row, now));
    if (unadmitted.length > 0) await enforceDeadline(this.budget.enforceLimits(unadmitted, sender.id, now));
    return rows;
  }

  private async storeInPartitions(rows: RecordRow[], rowBuilder: RowBuilder): Promise<StoreOutcome> {
    const groups = groupByPartition(rows, this.partitionQueues.length);
    if (groups === null) return this.storeRows(this.allTenantsQueue, rows, rowBuilder);
    const writes = Array.from(groups, ([index, group]) =>
      this.storeRows(this.partitionQueues[index] ?? this.allTenantsQueue, group, rowBuilder),
    );
    // After one partition fails, the rows of the others still count as pending.
    await Promise.allSettled(writes);
    return mergeOutcomes(await Promise.all(writes));
  }

  /** Bisects `rows` after an error in the data, so that only the rows that cause it are refused. */
  private async storeRows(queue: CommitQueue, rows: RecordRow[], rowBuilder: RowBuilder): Promise<StoreOutcome> {
    try {
      const duplicates = await queue.enqueueRows(rows, rowBuilder);
      return { duplicates: duplicates.size === 0 ? [] : rows.filter((row) => duplicates.has(row)), refused: [] };
    } catch (error) {
      if (!isDataError(error)) throw error;
      if (rows.length === 1) {
        this.dependencies.log.warn({ err: error }, "The database refused a record");
        return { duplicates: [], refused: rows };
      }
    }
    const middle = rows.length >> 1;
    return mergeOutcomes([
      await this.storeRows(queue, rows.slice(0, middle), rowBuilder),
      await this.storeRows(queue, rows.slice(middle), rowBuilder),
    ]);
  }
}

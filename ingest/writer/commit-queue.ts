import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { isDatabaseOutage, isDataError } from "#db/outage.ts";
import type { RecordRow } from "#lib/storage/index.ts";
import { type Logger, splitIntoBatches, UnavailableError } from "#lib/util/index.ts";
import { ROWS_PER_WRITE } from "./apply.ts";
import type { RowBuilder } from "./row-builder.ts";

const MIN_BATCH_ROWS = 500;
const MAX_COMMIT_DELAY_MS = 20;

/** Stores `rows` in one transaction, and returns those that were duplicates. */
type CommitRows = (rows: RecordRow[], rowBuilder: RowBuilder) => Promise<ReadonlySet<RecordRow>>;

interface Batch {
  rows: RecordRow[];
  rowBuilder: RowBuilder;
  resolve(duplicates: ReadonlySet<RecordRow>): void;
  reject(error: unknown): void;
}

/** Group commit for one write partition: the batches that arrive during one commit share the next. */
export class CommitQueue {
  private readonly pendingBatches: Batch[] = [];
  private pendingRows = 0;
  /** How many senders were busy during the last commit. */
  private expectedSenders = 0;
  private draining: Promise<void> | null = null;
  private readonly commitRows: CommitRows;
  private readonly log: Logger;

  constructor(commitRows: CommitRows, log: Logger) {
    this.commitRows = commitRows;
    this.log = log;
  }

  /** Resolves after the commit, with a set that has the duplicates among `rows`. Rejects with a data error or a 503. */
  enqueueRows(rows: RecordRow[], rowBuilder: RowBuilder): Promise<ReadonlySet<RecordRow>> {
    return new Promise((resolve, reject) => {
      this.pendingBatches.push({ rows, rowBuilder, resolve, reject });
      this.pendingRows += rows.length;
      this.draining ??= this.drainQueue();
    });
  }

  async waitUntilIdle(): Promise<void> {
    await this.draining;
  }

  private takeBatches(count: number): Batch[] {
    const batches = this.pendingBatches.splice(0, count);
    for (const { rows } of batches) this.pendingRows -= rows.length;
    return batches;
  }

  private async drainQueue(): Promise<void> {
    do {
      await this.waitForBatches();
      const [group = []] = splitIntoBatches(this.pendingBatches, ROWS_PER_WRITE, (batch) => batch.rows.length);
      await this.commitGroup(this.takeBatches(group.length));
      this.expectedSenders = group.length + this.pendingBatches.length;
    } while (this.pendingBatches.length > 0);
    this.draining = null;
  }

  /**
   * Delays the commit while the senders of the previous one keep arriving, because a commit costs as much as many small
   * requests. Skips the delay for a single sender, or for `MIN_BATCH_ROWS` rows or more.
   */
  private async waitForBatches(): Promise<void> {
    const deadline = performance.now() + MAX_COMMIT_DELAY_MS;
    await nextTurn();
    for (let seen = 0; seen < this.pendingBatches.length && this.pendingBatches.length < this.expectedSenders;) {
      if (this.pendingRows >= MIN_BATCH_ROWS || performance.now() > deadline) return;
      seen = this.pendingBatches.length;
      await nextTurn();
      if (seen === this.pendingBatches.length) await sleep(1);
    }
  }

  private async commitGroup(group: Batch[]): Promise<void> {
    try {
      const rows = ([] as RecordRow[]).concat(...group.map((batch) => batch.rows));
      const duplicates = await this.commitRows(rows, (group[0] as Batch).rowBuilder);
      for (const batch of group) batch.resolve(duplicates);
    } catch (error) {
      const isOutage = error instanceof UnavailableError || isDatabaseOutage(error);
      if (!isOutage && group.length > 1) {
        for (const batch of group) await this.commitGroup([batch]);
        return;
      }
      if (!isOutage && isDataError(error)) return group[0]?.reject(error);
      this.log.error({ err: error }, "Records could not be stored");
      const unavailableError = new UnavailableError("The database write failed; retry after 1 s");
      for (const batch of isOutage ? [...group, ...this.takeBatches(Infinity)] : group) batch.reject(unavailableError);
    }
  }
}

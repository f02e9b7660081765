import { setImmediate, setTimeout } from "node:timers/promises";
import type { NormalizedRecord } from "#lib/model/index.ts";
import type { IngestResponse } from "#lib/sources/index.ts";
import { UnavailableError } from "#lib/util/index.ts";
import { MAX_ERRORS } from "./core/limits.ts";
import type { WriteResult } from "./core/sink.ts";
import { ValidationError } from "./core/validation-error.ts";
import { UNKEYED } from "./formats/native/build-record.ts";
import { type ReadContext, readRecord } from "./formats/native/read-record.ts";

/** Yielding to the event loop lets the writer start its queries, so that parsing overlaps with PostgreSQL's work. */
const RECORDS_PER_YIELD = 50;
/** Normalized records take many times the memory of the body, so a large body is written in slices. */
const RECORDS_PER_SLICE = 5000;
const RETRY_DELAY_MS = 250;
const MAX_RETRIES = 60;
/** Rejecting a record costs more than accepting one, so a body of mostly invalid records is aborted. */
const MAX_EXCESS_ERRORS = 50_000;

export interface IngestBatchOptions {
  context: ReadContext;
  /** Identifies the body; called only when a record has no key. */
  digest(): string;
  /** Called for each valid `record` before it is written, with the `entry` that it was read from. */
  onRecord?(record: NormalizedRecord, entry: unknown): void;
  write(records: NormalizedRecord[]): Promise<WriteResult>;
  /** Retry the first slice too when the sink is full, because no client resends an imported file. */
  retryOnOverload?: boolean;
}

/** Validates the records of one body or file, writes them to the sink, and counts them for the response. */
export class IngestBatch {
  readonly result: IngestResponse = { accepted: 0, duplicates: 0, rejected: 0, errors: [] };
  private index = 0;
  private validCount = 0;
  private malformedCount = 0;
  private slice: NormalizedRecord[] = [];
  /** The index in the body of each record of `slice`. */
  private sliceIndexes: number[] = [];
  private pendingWrite: Promise<void> | undefined;
  private digest: string | undefined;
  private readonly options: IngestBatchOptions;

  constructor(options: IngestBatchOptions) {
    this.options = options;
  }

  get isAborted(): boolean {
    return this.malformedCount >= MAX_EXCESS_ERRORS + 2 * this.validCount;
  }

  /** Each of `records` is a native record, a `ValidationError`, or `undefined` for an entry to skip. */
  async addRecords(records: Iterable<unknown>): Promise<void> {
    for (const record of records) {
      if (this.isAborted) return;
      if (record === undefined) this.result.skipped = (this.result.skipped ?? 0) + 1;
      else this.addRecord(record);
      if (++this.index % RECORDS_PER_YIELD !== 0) continue;
      if (this.slice.length >= RECORDS_PER_SLICE) await this.sendSlice();
      await setImmediate();
    }
  }

  /** Resolves after the last commit. */
  async finish(): Promise<IngestResponse> {
    if (this.slice.length > 0) await this.sendSlice();
    await this.pendingWrite;
    return this.isAborted ? { ...this.result, gave_up: true } : this.result;
  }

  private rejectRecord(index: number, { field, message }: ValidationError): void {
    const { result } = this;
    result.rejected++;
    // `ts` errors are not counted, because a long log may start before the retention period.
    if (field !== "ts") this.malformedCount++;
    if (result.errors.length < MAX_ERRORS) result.errors.push({ index, field, message });
  }

  private addRecord(entry: unknown): void {
    const { index } = this;
    const record = entry instanceof ValidationError ? entry : readRecord(entry, this.options.context);
    if (record instanceof ValidationError) {
      this.rejectRecord(index, record);
      return;
    }
    if (record.fingerprint === UNKEYED) {
      this.digest ??= this.options.digest();
      record.fingerprint = `${this.digest}:${index}`;
    }
    this.validCount++;
    this.options.onRecord?.(record, entry);
    this.slice.push(record);
    this.sliceIndexes.push(index);
  }

  /** One slice is written while the next is read. */
  private async sendSlice(): Promise<void> {
    const hasPreviousWrite = this.pendingWrite !== undefined;
    if (hasPreviousWrite) await this.pendingWrite;
    this.pendingWrite = this.write(
      this.slice,
      this.sliceIndexes,
      hasPreviousWrite || this.options.retryOnOverload ? MAX_RETRIES : 0,
    );
    // The error is thrown where `pendingWrite` is awaited.
    this.pendingWrite.catch(() => {});
    this.slice = [];
    this.sliceIndexes = [];
  }

  /** Once part of a body is committed, a 503 would have it resent, and records with no time or key counted twice. */
  private async write(records: NormalizedRecord[], indexes: number[], retries: number): Promise<void> {
    for (let retriesLeft = retries; ; retriesLeft--) {
      try {
        const { accepted, duplicates, refused = [] } = await this.options.write(records);
        this.result.accepted += accepted;
        this.result.duplicates += duplicates;
        for (const { index, error } of refused) this.rejectRecord(indexes[index] ?? 0, error);
        return;
      } catch (error) {
        if (retriesLeft === 0 || !(error instanceof UnavailableError)) throw error;
        await setTimeout(RETRY_DELAY_MS);
      }
    }
  }
}

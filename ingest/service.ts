import type { IncomingMessage } from "node:http";
import type { Database } from "#db/connect.ts";
import { createKeyLabelsCache } from "#lib/auth/index.ts";
import type { NormalizedRecord } from "#lib/model/index.ts";
import type { SettingsStore } from "#lib/settings/index.ts";
import { type FormatName, type IngestResponse, SourceCounters } from "#lib/sources/index.ts";
import { DAY, UserError } from "#lib/util/index.ts";
import { IngestBatch } from "./batch.ts";
import { computeDigest } from "./core/digest.ts";
import type { RecordSender, RecordSink, WriteResult } from "./core/sink.ts";
import type { ReadContext } from "./formats/native/read-record.ts";
import { RequestBodyReader } from "./http/body.ts";
import { isRelayed, pairRelayed, pruneRelayed } from "./relay/pair.ts";

/** Who sends, when, and in which format. */
export interface IngestOrigin {
  keyId: number;
  tenants: readonly string[] | null;
  format: FormatName;
  now: number;
}

export interface IngestDependencies {
  db: Database;
  sink: RecordSink;
  settings: SettingsStore;
  retentionDays: number;
  /** Raw records before this time have been deleted, perhaps under a shorter retention than `retentionDays`. */
  retentionCutoff?: number;
}

/** The entry point for every format: decodes bodies, writes to the sink, and updates each key's counters. */
export class IngestService {
  readonly bodyReader = new RequestBodyReader();
  readonly counters: SourceCounters;
  readonly keyLabels: ReturnType<typeof createKeyLabelsCache>;
  readonly dependencies: IngestDependencies;

  constructor(dependencies: IngestDependencies) {
    this.dependencies = dependencies;
    this.keyLabels = createKeyLabelsCache(dependencies.db);
    this.counters = new SourceCounters(dependencies.db);
  }

  /** Ingests the body of `request`. `decode` yields the input of `IngestBatch.addRecords`. Resolves after the commit. */
  async receiveRequest(
    request: IncomingMessage,
    origin: IngestOrigin,
    decode: (chunks: Buffer[]) => Iterable<unknown>,
  ): Promise<IngestResponse> {
    const source = { senderId: origin.keyId, format: origin.format };
    const ignoredFields = origin.format === "native" ? new Set<string>() : undefined;
    try {
      const result = await this.bodyReader.readBody(request, async (chunks) => {
        const batch = new IngestBatch({
          context: { ...(await this.createReadContext(origin)), ignoredFields },
          digest: () => computeDigest(chunks),
          write: (records) => this.writeRecords(records, origin, { id: origin.keyId }),
        });
        await batch.addRecords(decode(chunks));
        return batch.finish();
      });
      if (ignoredFields) this.counters.recordIgnoredFields(source, ignoredFields, origin.now);
      this.counters.recordResponse(source, result, origin.now);
      return result;
    } catch (error) {
      if (error instanceof UserError) this.counters.recordRejection(source, null, error.message, origin.now);
      throw error;
    }
  }

  async createReadContext({ keyId, now, tenants, format }: IngestOrigin): Promise<ReadContext> {
    const { aliases, maxWaits } = await this.dependencies.settings.getSnapshot();
    return {
      now,
      retentionDays: this.dependencies.retentionDays,
      retentionCutoff: this.dependencies.retentionCutoff,
      aliases,
      defaultLabels: (await this.keyLabels.fetch(keyId))?.labels,
      maxWaits,
      tenants,
      mapped: format !== "native",
      shiftMs: 0,
    };
  }

  async writeRecords(
    records: NormalizedRecord[],
    { keyId, tenants, format, now }: IngestOrigin,
    sender: RecordSender,
  ): Promise<WriteResult> {
    const { db, sink } = this.dependencies;
    this.counters.recordFieldCoverage({ senderId: keyId, format }, records, now);
    const relayed = records.filter(isRelayed);
    // A tenant-scoped key must not relabel other tenants' calls, so it pairs only with keys of the same scope.
    if (tenants)
      for (const record of relayed) record.via += ` ${computeDigest([Buffer.from(tenants.toSorted().join("\n"))])}`;
    const extraRecords = relayed.length === 0 ? [] : await pairRelayed(db.sql, relayed, now);
    const result = await sink.write(records, { ...sender, tenants });
    if (extraRecords.length > 0) await sink.write(extraRecords, { ...sender, tenants, backfill: true });
    return result;
  }

  async pruneExpired(now: number): Promise<void> {
    const { db, retentionDays } = this.dependencies;
    const retentionCutoff = now - retentionDays * DAY;
    await pruneRelayed(db.sql, now);
    await this.counters.deleteBefore(retentionCutoff);
    await db.sql`delete from imports where at < ${retentionCutoff}`;
  }
}

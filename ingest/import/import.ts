import { randomInt } from "node:crypto";
import { and, eq, ne, sql } from "drizzle-orm";
import { imports } from "#db/schema/sources.ts";
import type { NormalizedRecord } from "#lib/model/index.ts";
import type { ImportResponse } from "#lib/sources/index.ts";
import { formatIsoTime, UserError } from "#lib/util/index.ts";
import { IngestBatch } from "../batch.ts";
import { ContentDigest } from "../core/digest.ts";
import type { IngestOrigin, IngestService } from "../service.ts";
import { computeContentDigest, OccurrenceCounter } from "./content-key.ts";
import { removeImport } from "./history.ts";
import type { ImportOptions } from "./options.ts";
import { type FileOpener, type ImportPlan, planImport } from "./plan.ts";

/** Several, in case a corrected file changes some of these records. */
const MAX_ANCHORS = 8;

const createRemovedError = () => new UserError("This import was removed while it was running.", "conflict", 409);

/** Maintains the row of one import in `imports`, whose time range always covers the records written so far. */
class ImportProgress {
  id: number | null = null;
  readonly range = { from: Infinity, to: -Infinity };
  readonly anchors: { ts: number; digest: string }[] = [];
  private readonly ingest: IngestService;
  private readonly row: Omit<typeof imports.$inferInsert, "from" | "to">;

  constructor(ingest: IngestService, plan: ImportPlan, options: ImportOptions, { keyId, tenants, now }: IngestOrigin) {
    const { name, shift_to_now, ...readingOptions } = { ...options, timezone: plan.timezone };
    const scope = tenants?.toSorted() ?? null;
    const { map, set, ignore } = options;
    const variant = [
      scope,
      { ...readingOptions, map: [map].flat().sort(), set: [set].flat().sort(), ignore: [ignore].flat().sort() },
    ];
    this.ingest = ingest;
    this.row = {
      identity: `${plan.fileIdentity} ${new ContentDigest().add(JSON.stringify(variant))}`,
      // Ids ascend, so that a later import takes precedence, and do not reveal how many others exist.
      id: now * 1000 + randomInt(1000),
      shiftMs: plan.context.shiftMs,
      timezone: plan.timezone,
      at: now,
      name,
      senderId: keyId,
      tenants: scope,
      format: plan.reader.format,
      options: { ...readingOptions, shift_to_now },
    };
  }

  /** Extends the stored time range to `records`, and returns the import's id. */
  async registerRecords(records: readonly NormalizedRecord[]): Promise<number> {
    const { orm } = this.ingest.dependencies.db;
    const { range, row } = this;
    for (const { ts } of records) [range.from, range.to] = [Math.min(range.from, ts), Math.max(range.to, ts)];
    const set = { from: sql`least(${imports.from}, ${range.from})`, to: sql`greatest(${imports.to}, ${range.to})` };
    const [stored] = await (this.id === null
      ? orm
          .insert(imports)
          .values({ ...row, ...range, anchors: this.anchors })
          .onConflictDoUpdate({ target: imports.identity, set: { ...set, state: "importing" } })
          .returning()
      : orm.update(imports).set(set).where(this.isActive(this.id)).returning());
    if (!stored?.id) throw createRemovedError();
    if (stored.shiftMs !== row.shiftMs) throw new UserError("Another import of this file is running", "conflict", 409);
    this.id = stored.id;
    return stored.id;
  }

  /** Stores the counts. A repeated import adds to `accepted`, which therefore covers every record that it stored. */
  async finishImport(
    id: number,
    { accepted, duplicates, rejected }: Pick<ImportResponse, "accepted" | "duplicates" | "rejected">,
  ) {
    const total = sql`least(${imports.accepted} + ${accepted}, ${accepted + duplicates})`;
    const counts = { accepted: total, duplicates: sql`${accepted + duplicates} - ${total}`, rejected };
    const { count } = await this.ingest.dependencies.db.orm
      .update(imports)
      .set({ ...counts, state: "done" })
      .where(this.isActive(id));
    if (count === 0) throw createRemovedError();
  }

  private isActive(id: number) {
    return and(eq(imports.id, id), ne(imports.state, "removing"));
  }
}

/** Imports a file of any size. It replaces an earlier import of the same file that had other options. */
export async function importFile(
  ingest: IngestService,
  open: FileOpener,
  options: ImportOptions,
  sender: Omit<IngestOrigin, "format">,
): Promise<ImportResponse> {
  const origin = { ...sender, format: "import" } as const;
  const plan = await planImport(ingest, open, options, origin);
  const { reader, context } = plan;
  const progress = new ImportProgress(ingest, plan, options, origin);
  const occurrences = new OccurrenceCounter();
  const batch = new IngestBatch({
    context,
    digest: () => plan.fileIdentity,
    retryOnOverload: true,
    onRecord(record, entry) {
      const isAnchor = progress.anchors.length < MAX_ANCHORS;
      if (record.fingerprint === null && !isAnchor) return;
      const digest = computeContentDigest(record, entry, context.shiftMs);
      if (isAnchor) progress.anchors.push({ ts: record.ts - context.shiftMs, digest });
      if (record.fingerprint !== null) record.content_key = `${digest}:${occurrences.countOccurrence(digest)}`;
    },
    async write(records) {
      const importId = await progress.registerRecords(records);
      return ingest.writeRecords(records, origin, { id: sender.keyId, backfill: true, importId });
    },
  });

  try {
    for await (const entries of plan.readBatches()) {
      await batch.addRecords(entries);
      if (batch.isAborted) break;
    }
    await batch.finish();
    if (progress.id !== null) await progress.finishImport(progress.id, batch.result);
  } catch (error) {
    // A concurrent removal may have missed the slice that was being written.
    const wasRemoved = error instanceof UserError && error.status === 409;
    if (wasRemoved && progress.id !== null) await removeImport(ingest, progress.id, progress.range);
    throw error;
  }

  const { result } = batch;
  const { id, range } = progress;
  const replaced =
    id === null ? [] : plan.previousImports.flatMap((previous) => (previous.id === id ? [] : (previous.id ?? [])));
  for (const replacedId of replaced) await removeImport(ingest, replacedId);
  ingest.counters.recordResponse({ senderId: sender.keyId, format: "import" }, result, sender.now);
  return {
    id,
    ...result,
    errors: result.errors.map((error) => ({ ...error, place: reader.formatLocation(error.index) })),
    format: reader.format,
    ignored_columns: reader.columns.filter(({ field }) => field === null).map(({ name }) => name),
    from: id === null ? null : formatIsoTime(range.from),
    to: id === null ? null : formatIsoTime(range.to),
    shift_ms: context.shiftMs,
    imported_before: plan.isPinned,
    replaced,
  };
}

import { LABELS } from "#lib/model/index.ts";
import { DAY, floorTo, MINUTE } from "#lib/util/index.ts";
import { ContentDigest } from "../core/digest.ts";
import type { JsonObject } from "../core/fields.ts";
import { ValidationError } from "../core/validation-error.ts";
import { type ReadContext, readRecord } from "../formats/native/read-record.ts";
import type { IngestOrigin, IngestService } from "../service.ts";
import { computeContentDigest } from "./content-key.ts";
import { transcodeToUtf8 } from "./encoding.ts";
import { createRecordReader } from "./file.ts";
import { findAnchoredImports, findImportsOfFile, type ImportRow } from "./history.ts";
import { type ImportOptions, LABEL_PREFIX } from "./options.ts";
import { createRecordPreparer, readConstants } from "./prepare.ts";
import type { ByteChunks, RecordReader } from "./reader.ts";

type Stage = "checking" | "scanning" | "importing";

/** Returns the file's decompressed bytes from the start. Called for each `stage`. */
export type FileOpener = (stage: Stage) => ByteChunks;

/** Everything that is decided about a file before its first record is stored. */
export interface ImportPlan {
  reader: RecordReader;
  /** The digest of the file's bytes and of the labels that the `set` option gives. */
  fileIdentity: string;
  /** The earlier imports of the same file, newest first. */
  previousImports: ImportRow[];
  /** An earlier import of these records determined their times. */
  isPinned: boolean;
  timezone: string | undefined;
  context: ReadContext & { shiftMs: number };
  /** Yields batches for `IngestBatch.addRecords`. */
  readBatches(): AsyncIterable<unknown[]>;
}

/** Also validates the encoding. The labels in `constants` are included, so that one trace can be imported for two tenants. */
async function computeFileIdentity(chunks: ByteChunks, encoding: string, constants: JsonObject): Promise<string> {
  const digest = new ContentDigest();
  async function* hashChunks() {
    for await (const chunk of chunks) {
      digest.add(chunk);
      yield chunk;
    }
  }
  for await (const _ of transcodeToUtf8(hashChunks(), encoding));
  const customLabels = Object.keys(constants).filter((field) => field.startsWith(LABEL_PREFIX));
  for (const label of [...LABELS, ...customLabels.sort()])
    if (constants[label] !== undefined) digest.add(`\n${label}=${constants[label]}`);
  return String(digest);
}

/**
 * Returns the shift of the earlier import whose anchor is among the records, so that a corrected or longer file finds
 * its duplicates. Otherwise returns whole minutes, so that each minute keeps the records that it had.
 */
async function calculateShift(batches: AsyncIterable<unknown[]>, earlierImports: ImportRow[], context: ReadContext) {
  const anchors = earlierImports.flatMap(({ anchors, shiftMs }) =>
    (anchors ?? []).map((anchor) => ({ ...anchor, shiftMs })),
  );
  const anchorsByTime = Map.groupBy(anchors, ({ ts }) => ts);
  let latest = -Infinity;
  for await (const batch of batches) {
    for (const entry of batch) {
      const { ts } = (entry ?? {}) as { ts?: number };
      if (ts === undefined) continue;
      // A mistyped year must not push all the rest out of retention.
      if (ts > latest && ts <= context.now + DAY) latest = ts;
      for (const { digest, shiftMs } of anchorsByTime.get(ts) ?? []) {
        const record = readRecord(entry, { ...context, shiftMs });
        if (!(record instanceof ValidationError) && computeContentDigest(record, entry, shiftMs) === digest)
          return { shiftMs, isPinned: true };
      }
    }
  }
  return { shiftMs: latest === -Infinity ? 0 : floorTo(context.now - latest, MINUTE), isPinned: false };
}

/** Checks a file and resolves its format, time zone and time shift. Stores nothing. */
export async function planImport(
  ingest: IngestService,
  open: FileOpener,
  options: ImportOptions,
  origin: IngestOrigin,
): Promise<ImportPlan> {
  const { db } = ingest.dependencies;
  const constants = readConstants(options);
  const openText = (stage: Stage) => transcodeToUtf8(open(stage), options.encoding);
  const fileIdentity = await computeFileIdentity(open("checking"), options.encoding, constants);
  const reader = await createRecordReader(openText("checking"), options);

  const previousImports = await findImportsOfFile(db, fileIdentity, origin.tenants);
  const [previous] = previousImports;
  // An import from before 0.3.0 has no id and cannot be replaced, so its times always stay.
  const pinningImport =
    previous && (options.shift_to_now || previous.shiftMs !== 0 || previous.id === null) ? previous : undefined;
  // The zone does not matter when all times are shifted to the present.
  const timezone =
    pinningImport?.timezone ?? options.timezone ?? previous?.timezone ?? (options.shift_to_now ? "UTC" : undefined);
  const prepareRecord = createRecordPreparer(constants, timezone);
  async function* readBatches(stage: Stage) {
    for await (const batch of reader.read(openText(stage))) yield batch.map(prepareRecord);
  }

  const context = {
    ...(await ingest.createReadContext(origin)),
    mapped: reader.format !== "csv" && reader.format !== "native",
  };
  let shift = { shiftMs: pinningImport?.shiftMs ?? 0, isPinned: pinningImport !== undefined };
  if (options.shift_to_now && !pinningImport)
    shift = await calculateShift(readBatches("scanning"), await findAnchoredImports(db, origin.tenants), context);
  return {
    reader,
    fileIdentity,
    previousImports,
    isPinned: shift.isPinned || (previous !== undefined && timezone === (previous.timezone ?? undefined)),
    timezone,
    context: { ...context, shiftMs: shift.shiftMs },
    readBatches: () => readBatches("importing"),
  };
}

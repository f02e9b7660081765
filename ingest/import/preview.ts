import type { NormalizedRecord } from "#lib/model/index.ts";
import type { ImportPreview } from "#lib/sources/index.ts";
import { formatIsoTime } from "#lib/util/index.ts";
import { IngestBatch } from "../batch.ts";
import { FIELD_KINDS } from "../formats/native/schema.ts";
import type { IngestOrigin, IngestService } from "../service.ts";
import { ColumnMappingError } from "./columns.ts";
import type { ImportOptions } from "./options.ts";
import { type FileOpener, planImport } from "./plan.ts";

const MAX_CHECKED_RECORDS = 5000;
const MAX_SHOWN_RECORDS = 5;

const EMPTY_PREVIEW: ImportPreview = {
  format: "csv",
  columns: [],
  fields: [...FIELD_KINDS.keys(), "date", "time"],
  mapping_error: null,
  records: [],
  valid: 0,
  rejected: 0,
  errors: [],
  truncated: false,
  imported_before: false,
};

/** Returns the main values of `record`, without those that are absent. */
function summarizeRecord(record: NormalizedRecord): ImportPreview["records"][number] {
  const customLabels = Object.entries(record.custom_labels ?? {}).map(([name, value]) => [`labels.${name}`, value]);
  const names = ["status", "input_tokens", "output_tokens", "latency_ms", "cost_usd", "queue", "depth", "id"];
  const values = Object.entries(record).filter(([name]) => names.includes(name));
  const entries = [["ts", formatIsoTime(record.ts)], ...Object.entries(record.labels), ...customLabels, ...values];
  return Object.fromEntries(entries.filter(([, value]) => value !== null));
}

/** Reads the start of a file as `importFile` would, and stores nothing. */
export async function previewImport(
  ingest: IngestService,
  open: FileOpener,
  options: ImportOptions,
  sender: Omit<IngestOrigin, "format">,
): Promise<ImportPreview> {
  const plan = await planImport(ingest, open, options, { ...sender, format: "import" }).catch((error: unknown) => {
    if (error instanceof ColumnMappingError) return error;
    throw error;
  });
  if (plan instanceof ColumnMappingError)
    return { ...EMPTY_PREVIEW, columns: plan.columns, mapping_error: plan.message };

  const { reader, context } = plan;
  const records: ImportPreview["records"] = [];
  const batch = new IngestBatch({
    context,
    digest: () => plan.fileIdentity,
    onRecord(record) {
      if (records.length < MAX_SHOWN_RECORDS) records.push(summarizeRecord(record));
    },
    write: async ({ length }) => ({ accepted: length, duplicates: 0 }),
  });
  let entryCount = 0;
  for await (const entries of plan.readBatches()) {
    await batch.addRecords(entries.slice(0, MAX_CHECKED_RECORDS - entryCount));
    entryCount += entries.length;
    if (entryCount > MAX_CHECKED_RECORDS) break;
  }
  const { accepted, rejected, errors } = await batch.finish();
  return {
    ...EMPTY_PREVIEW,
    format: reader.format,
    columns: reader.columns,
    records,
    valid: accepted,
    rejected,
    errors: errors.map((error) => ({ ...error, place: reader.formatLocation(error.index) })),
    truncated: entryCount > MAX_CHECKED_RECORDS,
    imported_before: plan.isPinned,
  };
}

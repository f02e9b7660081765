export { SourceCounters } from "./counters.ts";
export { REVOKED_KEY_MESSAGE, UNKNOWN_KEY_ID } from "./denied-keys.ts";
export { listSources } from "./list.ts";
export * from "./pure.ts";
export {
  type FormatName,
  type ImportColumn,
  type ImportPreview,
  type ImportResponse,
  type ImportSummary,
  type IngestResponse,
  importPreviewSchema,
  importResponseSchema,
  importSummarySchema,
  ingestResponseSchema,
  MAX_IGNORED_FIELDS,
  type SourceSummary,
  sourceSummarySchema,
} from "./types.ts";

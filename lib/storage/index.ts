export { decodeRetryTime, INTENDED_REJECTION_COUNT, SDK_MAX_RETRIES } from "./aggregation/impact.ts";
export { decodeSlowCall, getPaceValue } from "./aggregation/pace.ts";
export { aggregateRecord, isUnpriced } from "./aggregation/record.ts";
export { aggregateRequest } from "./aggregation/request.ts";
export { compareAttemptMarkers, mergeTaskEndpoints, summariseTaskRows } from "./aggregation/task.ts";
export { addToTaskDays, aggregateTaskDays, belongsToTaskDay, type TaskDay } from "./aggregation/task-days.ts";
export { TierCutoffs } from "./cutoffs.ts";
export { enforceDeadline } from "./deadline.ts";
export type { StorageDependencies } from "./dependencies.ts";
export { hashId, hashScope, SCOPE_COUNT } from "./encoding/keys.ts";
export { buildIdExpression } from "./encoding/packed-ids.ts";
export { toEpochDay, toEpochMinute } from "./epoch.ts";
export { findOverflowedDimensions, insertOverflowDays } from "./labels/overflow-days.ts";
export { addBudgetRequest, findLabelValues, type LabelValue, saveLabelValues } from "./labels/values.ts";
export { watchDisk } from "./maintenance/disk.ts";
export { lowerRetentionCutoff } from "./maintenance/lower-cutoff.ts";
export { packFinishedDays } from "./maintenance/packing.ts";
export { backfillNextRange, rebuildRollups } from "./maintenance/rebuild.ts";
export { applyRetention } from "./maintenance/retention.ts";
export { openRetention } from "./maintenance/retention-setting.ts";
export {
  type DiskStatus,
  diskStatusSchema,
  MAX_RETENTION_DAYS,
  type Retention,
  retentionSchema,
  type StorageReport,
  storageSchema,
} from "./maintenance/schemas.ts";
export { listSplitHours, SPLIT_GRAIN } from "./maintenance/split-hours.ts";
export { measureStorageUsage } from "./maintenance/usage.ts";
export { verifyRollups } from "./maintenance/verify.ts";
export * from "./pure.ts";
export { COLUMN_PARSERS, type RecordColumns, TYPE_FLAGS, toRecordColumns, toRecordRows } from "./records/columns.ts";
export { findAttemptsById } from "./records/look-up.ts";
export {
  buildRecordSeriesSpec,
  getRecordValue,
  LABEL_NAMES_DIMENSION,
  type RecordDimension,
  toRecordDimension,
  toUnlistedKey,
} from "./records/overflow.ts";
export {
  buildRecordCursor,
  fetchRecordRows,
  getAttemptOutcome,
  readAttempts,
  selectInTimeRanges,
  streamRecordRows,
  toLoggedAttempt,
} from "./records/read.ts";
export {
  type AttemptCharge,
  type AttemptRow,
  groupByRequestId,
  isAttempt,
  isRejectedByGateway,
  NO_CHARGE,
  type RecordKeys,
  type RecordOrigin,
  type RecordRow,
  type SourceRecords,
} from "./records/row.ts";
export { createRowFilter } from "./records/row-filter.ts";
export {
  type AttemptOutcome,
  type AttemptSearch,
  type LoggedAttempt,
  type SearchInput,
  type SearchResponse,
  searchSchema,
} from "./records/schema.ts";
export { getSourceRecords, LIVE_ORIGIN, packSourceRecords, type SourceRecord } from "./records/sources.ts";
export { RollupAccumulator } from "./rollups/accumulator.ts";
export { allocatePart, appendToBaseTier } from "./rollups/append.ts";
export { BIN_COUNT, getBinIndex, getBinValue } from "./rollups/bins.ts";
export type { RollupBlock } from "./rollups/block.ts";
export { buildRollups } from "./rollups/build.ts";
export { MeasureCells } from "./rollups/cells.ts";
export { CUBES, selectCube } from "./rollups/cubes.ts";
export { RollupGrid } from "./rollups/grid.ts";
export { findLowerBound } from "./rollups/sparse-histogram.ts";
export { BASE_TIER, getFinestTier, getLongRetentionGrain } from "./rollups/tiers.ts";
export { scanRollups } from "./scan/scan-rollups.ts";
export { SeriesDictionary } from "./series/dictionary.ts";
export { DimensionLookups } from "./series/lookups.ts";

export {
  buildRunbookAnchor,
  buildRunbookPath,
  CAUSES,
  type Cause,
  type ImpactCause,
  isThrottlingCause,
  RETRY_ANTIPATTERNS,
  type RetryAntipattern,
} from "./causes.ts";
export {
  type CustomLabels,
  formatLabelPairs,
  getOwnValue,
  isLabelName,
  LABEL_NAME_RULE,
  LABEL_VALUE_PATTERN,
  MAX_CUSTOM_LABELS,
  MAX_LABEL_NAME_LENGTH,
  mergeCustomLabels,
  parseLabelPairs,
} from "./custom-labels.ts";
export {
  type AttributeDimension,
  type BuiltInDimension,
  type ByDimension,
  DIMENSIONS,
  type Dimension,
  getCustomName,
  isAttemptDimension,
  isAttributeDimension,
  isCustomDimension,
  isDimension,
  isLabelDimension,
  type LabelDimension,
} from "./dimensions.ts";
export {
  createDimensionRecordSchema,
  createLabelRecordSchema,
  createNameSchema,
  customLabelsSchema,
  dimensionSchema,
  type Filter,
  filterSchema,
  labelValueSchema,
} from "./filter.ts";
export {
  createSeriesMatcher,
  Grouping,
  type GroupLabels,
  getFilteredDimensions,
  getTenantAllowlist,
  resolveMergedPool,
} from "./grouping.ts";
export {
  CALLER_ERROR_STATUSES,
  getMaxWaitMs,
  hasRetryCount,
  isCallerError,
  isIntendedRejection,
  isRetriedStatus,
  isUnlinkedRetry,
  mayHaveUnseenRetry,
} from "./impact.ts";
export { intersectFilters } from "./intersect-filters.ts";
export { LABELS, type Label, type Labels, MAX_LABEL_LENGTH, NO_LABELS, OVERFLOW_LABEL } from "./labels.ts";
export {
  buildGroupLink,
  buildPageLink,
  buildPoolLink,
  buildProviderLink,
  buildRequestLink,
  buildRequestsLink,
  buildSloLink,
  buildTenantLink,
  escapeLabel,
  getExclusionParam,
  type PageView,
  parsePathLabel,
  TIME_ZONE_PARAM,
  unescapeLabel,
} from "./links.ts";
export {
  CHARGES,
  DISTRIBUTIONS,
  type DistributionMeasure,
  isDistribution,
  isExtremeMeasure,
  MEASURES,
  type Measure,
  MICROS_PER_MS,
  PICO_PER_USD,
  roundUpLatency,
  SECOND_SLOTS,
  type SumMeasure,
} from "./measures.ts";
export { getOwnThrottleClass, isSuccessful } from "./outcome.ts";
export type { ExtraIteration, PricedParts, PricingDetails, TokenCounts } from "./pricing.ts";
export {
  LIMIT_KINDS,
  type LimitKind,
  MAX_COST_USD,
  MAX_COUNT,
  MAX_DURATION_MS,
  MAX_RATE_LIMIT_VALUE,
  NON_RETRYABLE_CLASSES,
  type NormalizedAttempt,
  type NormalizedQueueSample,
  type NormalizedRecord,
  type NormalizedTask,
  type RateLimitSample,
  REJECTION_REASONS,
  type RejectionReason,
  THROTTLE_CLASSES,
  THROTTLERS,
  type ThrottleClass,
  type Throttler,
} from "./record.ts";
export {
  buildSeriesKey,
  createSeriesSpec,
  POOL_LABELS,
  pickLabels,
  type Series,
  type SeriesKind,
  type SeriesSpec,
  TENANT_SCOPED_QUEUE,
} from "./series.ts";
export { timeSchema, timezoneSchema, wholeMinutesSchema } from "./time-schemas.ts";

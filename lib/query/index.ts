export { annotateVersionChanges } from "./annotations/deploys.ts";
export {
  type Annotation,
  type AnnotationInput,
  annotationChangeSchema,
  annotationInputSchema,
  annotationSchema,
} from "./annotations/schemas.ts";
export {
  createAnnotation,
  deleteAnnotation,
  getAnnotation,
  listAnnotations,
  replaceAnnotation,
} from "./annotations/store.ts";
export {
  createDisplayLink,
  deleteDisplayLink,
  getDisplayedDashboard,
  getDisplayLink,
  listDisplayLinks,
  replaceDisplayLink,
} from "./dashboards/display-links.ts";
export {
  type DashboardSpec,
  dashboardSchema,
  displayLinkSchema,
  newDisplayLinkSchema,
  sharedFilterSchema,
} from "./dashboards/schemas.ts";
export {
  appendPanels,
  deleteDashboard,
  getDashboard,
  listDashboards,
  renameSloInPanels,
  saveDashboard,
} from "./dashboards/store.ts";
export { PoolHistory, type PoolMinute, readPoolHistories, readPoolHistory } from "./headroom/history.ts";
export { readHourlyHistories } from "./headroom/hourly-history.ts";
export { POOL_LISTING_TTL_MS, readLivePools } from "./headroom/live.ts";
export type { PoolCharges } from "./headroom/load.ts";
export type { KnownLimit, LimitGauge, LivePool, PoolHistoryResponse } from "./headroom/types.ts";
export { listCustomDimensions } from "./labels/list.ts";
export { type LabelList, type LabelSummary, labelListSchema } from "./labels/schemas.ts";
export type { LagSnapshot } from "./lag/estimate.ts";
export { alignEdges, listRangeWarnings } from "./metrics/align-edges.ts";
export {
  countFinishedRequests,
  countImpactedRequests,
  isRollupMetric,
  type MeasureTotals,
  type Metric,
  type RollupMetric,
} from "./metrics/catalogue.ts";
export { formatCsvChunks } from "./metrics/csv.ts";
export { listOverflowWarnings } from "./metrics/overflow-warnings.ts";
export { calculateQueryEdges, checkQuerySize, type PreparedQuery, prepareQuery, runQuery } from "./metrics/query.ts";
export { type Query, querySchema } from "./metrics/query-schema.ts";
export { getRequiredMeasures, usesQueueSamples } from "./metrics/requirements.ts";
export { SlidingValues } from "./metrics/sliding-values.ts";
export { GroupTimeline, METRIC_READERS, readTimeline } from "./metrics/timeline.ts";
export { readTrustedTimeline } from "./metrics/trusted-timeline.ts";
export { mergeWarnings, type QueryWarning, warningsSchema } from "./metrics/warnings.ts";
export { MetricWindow } from "./metrics/window.ts";
export * from "./pure.ts";
export { deleteExpiredUsage, listStaleUsageHours, storeUsageHour } from "./reporting/usage.ts";
export { createReportingViews } from "./reporting/views.ts";
export { searchVisibleAttempts } from "./search/tenant-scope.ts";
export { TrafficMatcher } from "./setting-traffic.ts";
export { openStore, type Store, syncStore } from "./store.ts";
export { parseTenantUpload } from "./tenants/parse-upload.ts";
export {
  type Tenant,
  tenantChangeSchema,
  tenantListQuerySchema,
  tenantNameSchema,
  tenantReplacementSchema,
  tenantSchema,
} from "./tenants/schemas.ts";
export {
  deleteTenant,
  findTenant,
  getTenant,
  listAttributeNames,
  listTenants,
  mergeTenantAttributes,
  replaceTenant,
} from "./tenants/store.ts";
export { type NewView, newViewSchema, type SavedView, savedViewSchema } from "./views/schemas.ts";
export { deleteView, listViews, saveView } from "./views/store.ts";

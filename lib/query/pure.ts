// The part of this layer that the pages and the client bundle: it needs no database and no server-only library.

export {
  GRID_COLUMN_COUNT,
  MAX_PANEL_SERIES,
  MAX_PANELS,
  PANEL_SIZE_LIMITS,
  type PanelLayout,
  resolvePanelLayouts,
} from "./dashboards/grid.ts";
export {
  CALENDAR_RANGES,
  findCalendarRange,
  floorToStep,
  isRelativeRange,
  MAX_RANGE_DAYS,
  resolveRelativeRange,
  resolveTrailingRange,
  selectStep,
} from "./dashboards/relative-range.ts";
export {
  type DisplayLink,
  type Panel,
  type PanelInput,
  panelSchema,
  type StoredDashboard,
} from "./dashboards/schemas.ts";
export { LIMIT_NAMES, LOW_HEADROOM } from "./headroom/names.ts";
export { METRIC_NAMES, METRICS, type MetricName } from "./metrics/catalogue.ts";
export { formatMetric } from "./metrics/format-metric.ts";
export { getWorstFirstOrdering, isLowValueWorse } from "./metrics/ordering.ts";
export type { QueryInput, QueryResponse, QueryRow } from "./metrics/query-schema.ts";
export { getDimensionError } from "./metrics/requirements.ts";

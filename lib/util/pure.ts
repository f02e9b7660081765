// The part of this layer that the pages and the client bundle: it needs no database and no server-only library.

export { UserError } from "./errors.ts";
export {
  formatAgo,
  formatBounded,
  formatBytes,
  formatCount,
  formatDuration,
  formatHeadroom,
  formatLabel,
  formatNumber,
  formatPercent,
  formatTime,
  formatTimeRange,
  formatUsd,
  formatValue,
  formatZone,
  type TimeStyle,
  UNKNOWN,
  type Unit,
} from "./format.ts";
export { memoizeByKey } from "./memoize.ts";
export { calculateBinomialLowerBound } from "./statistics.ts";
export { ceilTo, DAY, floorTo, formatIsoTime, HOUR, MINUTE, parseDuration, SECOND, type TimeRange } from "./time.ts";
export { describeValidationIssue, validateInput } from "./validate.ts";

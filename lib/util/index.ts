export { appendToGroup, selectTop, splitIntoBatches } from "./collections.ts";
export { UnavailableError } from "./errors.ts";
export { formatCommand, getCommandPrefix } from "./installation.ts";
export { createLazyLoader } from "./lazy.ts";
export { createLogger, type Logger } from "./logger.ts";
export { PACKAGE_ROOT } from "./package-root.ts";
export * from "./pure.ts";
export { calculatePercentile, maxBy, meanBy, sumBy } from "./statistics.ts";
export type { Versioned } from "./versioned.ts";

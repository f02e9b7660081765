export type { TokenCharge } from "./charge.ts";
export { chargesFailures } from "./counting.ts";
export { getQuotaDayEnd, getQuotaDayStart } from "./day.ts";
export { type ProviderEndpoint, parseProviderUrl } from "./hosts.ts";
export { getQuotaFamily, isBatch, isBatchPool, normalizePoolName } from "./names.ts";
export { calculateCost } from "./pricing/cost.ts";
export type { PriceOverride } from "./pricing/overrides.ts";
export * from "./pure.ts";
export type { UsageDetails } from "./usage/read.ts";

// The part of this layer that the pages and the client bundle: it needs no database and no server-only library.

export { calculateCharge, calculateReservation } from "./charge.ts";
export { type CountingOverride, getCountingRules } from "./counting.ts";
export { isKnownHeader } from "./headers.ts";
export { getEndpointAccount } from "./hosts.ts";
export {
  getBaseModel,
  getPoolName,
  getPoolProvider,
  getServedModel,
  normalizePoolName,
  normalizeProvider,
} from "./names.ts";
export { getProviderProfile, PROVIDER_PROFILES } from "./profiles/registry.ts";
export { getMaxOutputTokens, getRequestedTier } from "./request.ts";
export { type ParsedResponse, readResponse } from "./response.ts";
export { parseServiceTier, resolveServiceTier } from "./service-tier.ts";
export { parseStatedLimits, type StatedLimits } from "./stated-limits.ts";
export { type ApiFormat, getCallTarget } from "./target.ts";
export { findUsageObject, readUsage, readUsageDetails } from "./usage/read.ts";

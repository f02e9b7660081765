// The part of this layer that the pages and the client bundle: it needs no database and no server-only library.

export {
  calculateDominantShare,
  INITIAL_QUOTA_SHARE,
  mapQuotaKinds,
  type QuotaAmounts,
  sumQuotaAmounts,
} from "./leases/amounts.ts";
export type {
  CapDemand,
  FlowDemand,
  LeaseRequest,
  LeaseResponse,
  PoolDemand,
  PoolGrant,
  ProviderFeedback,
} from "./leases/protocol.ts";
export { LEASE_SIZE_LIMITS } from "./leases/size-limits.ts";
export { describeOverrideEffect, describeOverrideFilter } from "./overrides/describe.ts";
export {
  CAP_UNITS,
  type CapUnit,
  MAX_CAP_WAIT_MS,
  matchesOverride,
  type OverrideEffect,
  type OverrideFilter,
} from "./overrides/match.ts";
export type { Override } from "./overrides/response-schema.ts";

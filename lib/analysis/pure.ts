// The part of this layer that the pages and the client bundle: it needs no database and no server-only library.

export {
  type CapacityPlan,
  type PoolMeasurements,
  RATE_LIMIT_KINDS,
  RETRY_PRESETS,
  type ReplayOutcome,
  type WhatIfResponse,
} from "./capacity/types.ts";

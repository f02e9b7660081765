export { deleteLease } from "./leases/fleet-store.ts";
export { leaseRequestSchema, leaseResponseSchema } from "./leases/protocol.ts";
export { type LeaseReport, leaseReportSchema } from "./leases/report.ts";
export { LeaseService } from "./leases/service.ts";
export { overrideSchema } from "./overrides/response-schema.ts";
export { overrideEffectSchema, overrideInputSchema } from "./overrides/schema.ts";
export {
  createOverride,
  endOverride,
  getOverride,
  listOverrides,
  pruneOverrides,
  replaceOverride,
  restrictOverrides,
} from "./overrides/store.ts";
export * from "./pure.ts";

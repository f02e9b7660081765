export { applyConfiguration, toAuditedConfigurationChange } from "./apply.ts";
export { exportConfiguration } from "./export.ts";
export { buildConfigurationJsonSchema } from "./json-schema.ts";
export { listManagedEntries } from "./managed.ts";
export { addErrorLocations, readConfigurationFile } from "./read-file.ts";
export {
  type ApplyRequest,
  type ApplyResult,
  applyRequestSchema,
  applyResultSchema,
  type Configuration,
  MAX_CONFIGURATION_BYTES,
  type ManagedEntry,
  managedEntrySchema,
} from "./schemas.ts";

export { listLimitChanges } from "./limit-changes.ts";
export {
  mapFilterValues,
  normalizeLabelValue,
  resolveFilterAliases,
  resolvePoolAlias,
  resolvePriceAliases,
} from "./normalize.ts";
export * from "./pure.ts";
export { deleteRepricings, listDueRepricings } from "./repricings.ts";
export { poolSchema, type SavedSettings, SETTING_KINDS, type Setting, settingNameSchema } from "./schemas.ts";
export type { ConfiguredLimits, Settings } from "./snapshot.ts";
export {
  buildSettingKey,
  createSettingsStore,
  deleteSetting,
  MAX_SETTINGS_PER_KIND,
  readAllSettings,
  type SettingsStore,
  writeSetting,
} from "./store.ts";

// The part of this layer that the pages and the client bundle: it needs no database and no server-only library.

export { type Budget, type SavedSetting, SETTING_DEFINITIONS, type SettingKind } from "./schemas.ts";

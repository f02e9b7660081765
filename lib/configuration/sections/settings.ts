import { LIMIT_KINDS } from "#lib/model/index.ts";
import {
  buildSettingKey,
  deleteSetting,
  MAX_SETTINGS_PER_KIND,
  readAllSettings,
  type SavedSettings,
  SETTING_DEFINITIONS,
  type Setting,
  type SettingKind,
  writeSetting,
} from "#lib/settings/index.ts";
import { UserError } from "#lib/util/index.ts";
import type { ConfigurationEntry, Section } from "./section.ts";

/** The API keeps a limit that a request omits, but a file states all of a pool's limits. */
const CLEARED_LIMITS = Object.fromEntries(LIMIT_KINDS.map((kind) => [kind, null]));

export function createSettingSection(kind: SettingKind, type: string): Section {
  const { schema, key } = SETTING_DEFINITIONS[kind];
  const parseSetting = (entry: ConfigurationEntry): Setting<SettingKind> =>
    schema.parse(kind === "limits" ? { ...CLEARED_LIMITS, ...entry } : entry);
  return {
    type,
    schema,
    keyFields: Object.keys(key),
    buildKey: (entry) => buildSettingKey(kind, entry),
    maxEntries: MAX_SETTINGS_PER_KIND,
    listEntries: async ({ tx }) => (await readAllSettings(tx))[kind].map(({ updated_at, ...setting }) => setting),
    resolveEntry: async ({ matcher }, entry, stored) =>
      stored && kind !== "budgets" ? entry : matcher.normalizeSetting(kind, parseSetting(entry)),
    prepareWrites({ savedSettings }, entries) {
      // Only a cycle in the final state is an error: reversing two merges passes through one.
      if (kind === "merges") savedSettings.merges = entries as SavedSettings["merges"];
    },
    async saveEntry({ tx, savedSettings, isAdmin, now }, entry) {
      if (kind === "reporting" && !isAdmin)
        throw new UserError("Changing the reporting time zone requires the admin permission.", "forbidden", 403);
      await writeSetting(tx, kind, parseSetting(entry), savedSettings, now);
    },
    deleteEntry: ({ tx, now }, entry) => deleteSetting(tx, kind, entry, now),
  };
}

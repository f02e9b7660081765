import { SETTING_KINDS, type SettingKind } from "#lib/settings/index.ts";
import { CHANNELS_SECTION } from "./channels.ts";
import { COMMITMENTS_SECTION } from "./commitments.ts";
import { DASHBOARDS_SECTION, VIEWS_SECTION } from "./dashboards.ts";
import { RULES_SECTION, SLOS_SECTION } from "./rules.ts";
import type { Section } from "./section.ts";
import { createSettingSection } from "./settings.ts";
import { TENANTS_SECTION } from "./tenants.ts";

const SETTING_TYPES: Record<SettingKind, string> = {
  aliases: "alias",
  merges: "merge",
  splits: "split",
  counting: "counting rule",
  limits: "limit",
  budgets: "budget",
  prices: "price",
  substitutes: "substitute group",
  waits: "maximum wait",
  reporting: "reporting",
};

/** The sections by name, in the order of application: an entry refers only to its own section and earlier ones. */
export const CONFIGURATION_SECTIONS: readonly (readonly [string, Section])[] = [
  ...SETTING_KINDS.map((kind) => [kind, createSettingSection(kind, SETTING_TYPES[kind])] as const),
  ["commitments", COMMITMENTS_SECTION],
  ["tenants", TENANTS_SECTION],
  ["channels", CHANNELS_SECTION],
  ["slos", SLOS_SECTION],
  ["rules", RULES_SECTION],
  ["dashboards", DASHBOARDS_SECTION],
  ["views", VIEWS_SECTION],
];

/** A section without key fields is one mapping instead of a list. */
export const isSingleton = ({ keyFields }: Section) => keyFields.length === 0;

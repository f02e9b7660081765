import { z } from "zod";
import { TrafficMatcher } from "#lib/query/index.ts";
import {
  buildSettingKey,
  SETTING_DEFINITIONS,
  SETTING_KINDS,
  type Setting,
  type SettingKind,
} from "#lib/settings/index.ts";
import { UserError } from "#lib/util/index.ts";
import { defineRoute } from "../route.ts";
import type { Services } from "../services.ts";
import { addVersion, VERSION_SHAPE } from "../versions.ts";
import { impactSettingsRoutes } from "./impact-settings.ts";
import { addSettingId, getIdShape, settingItemRoutes } from "./setting-items.ts";

type CollectionKind = Exclude<SettingKind, "reporting" | "substitutes" | "waits">;

/** Each budget needs a query of its own. */
const MAX_CHECKED_BUDGETS = 100;

const ROUTE_SUMMARIES: Record<CollectionKind, { list: string; save: string; remove: string }> = {
  aliases: {
    list: "List provider aliases",
    save: "Count a provider name as another, for records that arrive from now on",
    remove: "Remove a provider alias",
  },
  merges: {
    list: "List pool merges",
    save: "Merge a pool into another whose quota it shares, history included",
    remove: "Undo a pool merge",
  },
  splits: {
    list: "List pool splits",
    save: "Give a pool headroom of its own, apart from the models with which its provider says it shares a quota",
    remove: "Undo a pool split",
  },
  counting: {
    list: "List counting rules",
    save: "Set how calls count against a quota, for records that arrive from now on",
    remove: "Remove a counting rule",
  },
  limits: {
    list: "List configured limits",
    save: "Set a pool's limits; one that is left out keeps its value, and null clears it",
    remove: "Remove a pool's configured limits",
  },
  budgets: { list: "List monthly budgets", save: "Add or replace a monthly budget", remove: "Remove a monthly budget" },
  prices: {
    list: "List price overrides",
    save: "Set a model's price in dollars a million tokens, and reprice the stored records that it covers",
    remove: "Remove a price override",
  },
};

/** Pool and model names contain slashes, so DELETE takes its key in the query string. */
function createCollectionRoutes(kind: CollectionKind) {
  const path = `/api/v1/${kind}`;
  const schema: z.ZodObject = SETTING_DEFINITIONS[kind].schema;
  const key: Record<string, true> = SETTING_DEFINITIONS[kind].key;
  const saved = schema.extend({
    ...getIdShape(kind),
    updated_at: z.iso.datetime(),
    warning: z.string().nullable().describe("Set if no recent traffic matches it"),
    ...VERSION_SHAPE,
  });
  const listSettings = async ({ settings }: Services) =>
    (await settings.getSnapshot()).saved[kind].map((setting) => addVersion(addSettingId(kind, setting)));
  const findSetting = async (services: Services, fields: Record<string, unknown>) =>
    (await listSettings(services)).find((setting) => buildSettingKey(kind, setting) === buildSettingKey(kind, fields));
  /** Returns `fields` as they are if they name a saved setting, and otherwise as the traffic spells them. */
  const resolveFields = async (services: Services, matcher: TrafficMatcher, fields: Record<string, unknown>) =>
    kind !== "budgets" && (await findSetting(services, fields))
      ? fields
      : matcher.normalizeSetting(kind, fields as Setting<typeof kind>);
  return [
    defineRoute({
      method: "GET",
      path,
      summary: ROUTE_SUMMARIES[kind].list,
      access: "read",
      responseSchema: z.object({ [kind]: z.array(saved) }),
      async handler({ services, now }) {
        const matcher = new TrafficMatcher(services.store, now);
        const entries = [];
        for (const [index, setting] of (await listSettings(services)).entries()) {
          const isChecked = kind !== "budgets" || index < MAX_CHECKED_BUDGETS;
          const warning = isChecked
            ? await matcher.findWarning(kind, setting as unknown as Setting<typeof kind>)
            : null;
          entries.push({ ...setting, warning });
        }
        return { [kind]: entries };
      },
    }),
    defineRoute({
      method: "POST",
      path,
      summary: ROUTE_SUMMARIES[kind].save,
      access: "edit",
      body: schema,
      auditKey: Object.keys(key),
      responseSchema: saved,
      query: z.object({ replace: z.stringbool().default(true).describe("If false, an existing entry gives a 409") }),
      readCurrent: ({ services, body }) => findSetting(services, body),
      async handler({ services, body, query, now }) {
        const matcher = new TrafficMatcher(services.store, now);
        const setting = (await resolveFields(services, matcher, body)) as Setting<typeof kind>;
        if (!query.replace && (await findSetting(services, setting)))
          throw new UserError(`${Object.keys(key)[0]}: this entry exists already. Edit it instead.`, "conflict", 409);
        const warning = await matcher.findWarning(kind, setting);
        return { ...addVersion(addSettingId(kind, await services.settings.saveSetting(kind, setting, now))), warning };
      },
    }),
    defineRoute({
      method: "DELETE",
      path,
      summary: ROUTE_SUMMARIES[kind].remove,
      access: "edit",
      query: schema.pick(key),
      auditKey: Object.keys(key),
      async handler({ services, query, now }) {
        const fields =
          kind === "budgets" ? query : await resolveFields(services, new TrafficMatcher(services.store, now), query);
        await services.settings.removeSetting(kind, fields);
      },
    }),
  ];
}

const reportingSchema = SETTING_DEFINITIONS.reporting.schema;

export const settingsRoutes = [
  ...SETTING_KINDS.filter((kind): kind is CollectionKind => kind in ROUTE_SUMMARIES).flatMap(createCollectionRoutes),
  ...impactSettingsRoutes,
  ...settingItemRoutes,
  defineRoute({
    method: "GET",
    path: "/api/v1/reporting",
    summary: "Get the reporting time zone",
    access: "read",
    tenantScoped: true,
    responseSchema: reportingSchema,
    handler: async ({ services }) => ({ timezone: (await services.settings.getSnapshot()).timezone }),
  }),
  defineRoute({
    method: "PUT",
    path: "/api/v1/reporting",
    summary: "Set the reporting time zone",
    access: "admin",
    body: reportingSchema,
    responseSchema: reportingSchema,
    async handler({ services, body, now }) {
      await services.settings.saveSetting("reporting", body, now);
      return body;
    },
  }),
];

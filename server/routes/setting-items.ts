import { hash } from "node:crypto";
import { z } from "zod";
import { buildSettingKey, SETTING_DEFINITIONS, type Setting, type SettingKind } from "#lib/settings/index.ts";
import { UserError } from "#lib/util/index.ts";
import { defineRoute } from "../route.ts";
import type { Services } from "../services.ts";
import { addVersion, VERSION_SHAPE } from "../versions.ts";

/** The kinds whose entries also have a route each, with the noun for one entry. */
const ITEM_NOUNS = { splits: "pool split", counting: "counting rule" } as const;
type ItemKind = keyof typeof ITEM_NOUNS;

const ID_LENGTH = 16;

/** An entry's id is derived from its key, so it is the same on every installation. */
const buildSettingId = (kind: SettingKind, setting: Record<string, unknown>) =>
  hash("sha256", buildSettingKey(kind, setting)).slice(0, ID_LENGTH);

export const getIdShape = (kind: SettingKind) => (kind in ITEM_NOUNS ? { id: z.string() } : {});

export const addSettingId = (kind: SettingKind, setting: Record<string, unknown>) =>
  kind in ITEM_NOUNS ? { id: buildSettingId(kind, setting), ...setting } : setting;

function createItemRoutes(kind: ItemKind) {
  const path = `/api/v1/${kind}/:id` as const;
  const noun = ITEM_NOUNS[kind];
  const schema: z.ZodObject = SETTING_DEFINITIONS[kind].schema;
  const responseSchema = schema.extend({ id: z.string(), updated_at: z.iso.datetime(), ...VERSION_SHAPE });
  async function readItem({ services, params }: { services: Services; params: { id: string } }) {
    const entries: Record<string, unknown>[] = (await services.settings.getSnapshot()).saved[kind];
    const setting = entries.find((entry) => buildSettingId(kind, entry) === params.id);
    if (!setting) throw new UserError(`No ${noun} has the id ${params.id}.`, "not_found", 404);
    return addVersion(addSettingId(kind, setting));
  }
  return [
    defineRoute({ method: "GET", path, summary: `Read a ${noun}`, access: "read", responseSchema, handler: readItem }),
    defineRoute({
      method: "PUT",
      path,
      summary: `Replace a ${noun}`,
      access: "edit",
      // The fields that a read adds are accepted and ignored.
      body: schema.extend({
        id: z.unknown().optional(),
        updated_at: z.unknown().optional(),
        warning: z.unknown().optional(),
      }),
      responseSchema,
      readCurrent: readItem,
      async handler(context) {
        const { services, now, body } = context;
        const { id, updated_at, warning, ...setting } = body;
        const previous = await readItem(context);
        const saved = await services.settings.saveSetting(kind, setting as Setting<ItemKind>, now);
        if (buildSettingId(kind, saved) !== context.params.id) await services.settings.removeSetting(kind, previous);
        return addVersion(addSettingId(kind, saved));
      },
    }),
    defineRoute({
      method: "DELETE",
      path,
      summary: `Delete a ${noun}`,
      access: "edit",
      handler: async (context) => context.services.settings.removeSetting(kind, await readItem(context)),
    }),
  ];
}

export const settingItemRoutes = (Object.keys(ITEM_NOUNS) as ItemKind[]).flatMap(createItemRoutes);

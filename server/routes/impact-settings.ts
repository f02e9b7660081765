import { z } from "zod";
import { SETTING_DEFINITIONS, type Setting } from "#lib/settings/index.ts";
import { UserError } from "#lib/util/index.ts";
import { defineRoute } from "../route.ts";
import type { Services } from "../services.ts";
import { addVersion, VERSION_SHAPE } from "../versions.ts";

/** An entry's `id` is the value of its `keyField`. */
const COLLECTIONS = {
  substitutes: { keyField: "name", noun: "group of pools that may stand in for each other" },
  waits: { keyField: "workload", noun: "workload's maximum wait, which applies to records that arrive from then on" },
} as const;

function createRoutes(kind: keyof typeof COLLECTIONS) {
  const { keyField, noun } = COLLECTIONS[kind];
  const path = `/api/v1/${kind}` as const;
  const schema: z.ZodObject = SETTING_DEFINITIONS[kind].schema;
  const storedFields = { id: z.string(), updated_at: z.iso.datetime() };
  const body = schema.extend(z.object(storedFields).partial().shape);
  const responseSchema = schema.extend({ ...storedFields, ...VERSION_SHAPE });
  const serialize = (setting: Record<string, unknown>) => addVersion({ id: setting[keyField], ...setting });
  const listEntries = async ({ settings }: Services) => (await settings.getSnapshot()).saved[kind].map(serialize);
  const findEntry = async (services: Services, id: unknown) =>
    (await listEntries(services)).find((entry) => entry.id === id);
  async function getEntry(services: Services, id: string) {
    const entry = await findEntry(services, id);
    if (!entry) throw new UserError(`No entry in ${kind} has the id ${JSON.stringify(id)}.`, "not_found", 404);
    return entry;
  }
  const saveEntry = async (
    { settings }: Services,
    { id, updated_at, ...fields }: Record<string, unknown>,
    now: number,
  ) => serialize(await settings.saveSetting(kind, fields as Setting<typeof kind>, now));

  return [
    defineRoute({
      method: "GET",
      path,
      summary: `List each ${noun}`,
      access: "read",
      responseSchema: z.object({ [kind]: z.array(responseSchema) }),
      handler: async ({ services }) => ({ [kind]: await listEntries(services) }),
    }),
    defineRoute({
      method: "POST",
      path,
      summary: `Add or replace a ${noun}`,
      access: "edit",
      body,
      auditKey: [keyField],
      responseSchema,
      readCurrent: ({ services, body }) => findEntry(services, body[keyField]),
      handler: ({ services, body, now }) => saveEntry(services, body, now),
    }),
    defineRoute({
      method: "GET",
      path: `${path}/:id`,
      summary: `Get a ${noun}`,
      access: "read",
      responseSchema,
      handler: ({ services, params }) => getEntry(services, params.id),
    }),
    defineRoute({
      method: "PUT",
      path: `${path}/:id`,
      summary: `Replace a ${noun}`,
      access: "edit",
      body,
      responseSchema,
      readCurrent: ({ services, params }) => getEntry(services, params.id),
      async handler({ services, params, body, now }) {
        await getEntry(services, params.id);
        if (body[keyField] !== params.id) throw new UserError(`${keyField}: must equal the id in the path`);
        return saveEntry(services, body, now);
      },
    }),
    defineRoute({
      method: "DELETE",
      path: `${path}/:id`,
      summary: `Remove a ${noun}`,
      access: "edit",
      handler: ({ services, params }) => services.settings.removeSetting(kind, { [keyField]: params.id }),
    }),
  ];
}

export const impactSettingsRoutes = [...createRoutes("substitutes"), ...createRoutes("waits")];

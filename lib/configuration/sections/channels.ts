import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { alertChannels } from "#db/schema/alerts.ts";
import {
  CHANNEL_DEFINITIONS,
  CHANNEL_TYPES,
  channelSchema,
  deleteChannel,
  findChannel,
  getRetainedSecrets,
  IS_LIVE_CHANNEL,
  saveChannel,
  tryDecryptChannel,
} from "#lib/alerts/index.ts";
import { UserError, validateInput } from "#lib/util/index.ts";
import { buildSecretReference, listSecretFields, parseOptionalReference } from "./channel-secrets.ts";
import { type ConfigurationEntry, defineSection } from "./section.ts";

type ChannelEntry = ConfigurationEntry & { name: string };

const secretSchema = z.string().describe(`A secret: \${NAME} reads the environment variable NAME`);

/** The API's channel schemas, with secrets that may be omitted or be references. Those are validated once resolved. */
const entrySchemas = CHANNEL_DEFINITIONS.map(({ schema, secretFields }) => {
  const secrets = secretFields.map((field) => [
    field,
    (field === "headers" ? z.union([secretSchema, z.record(z.string(), secretSchema)]) : secretSchema).optional(),
  ]);
  return z.strictObject({ ...schema.shape, ...Object.fromEntries(secrets) }) as z.ZodObject;
}) as [z.ZodObject, ...z.ZodObject[]];

function isDefaultSecret(channel: ChannelEntry, field: string): boolean {
  const definition = CHANNEL_DEFINITIONS.find(({ schema }) => schema.shape.type.value === channel.type);
  const shape: Record<string, z.ZodType> = definition?.schema.shape ?? {};
  return isDeepStrictEqual(shape[field]?.safeParse(undefined).data ?? {}, channel[field]);
}

/** Replaces each secret of `channel` with the result of `getReplacement`, and omits those at their default. */
const replaceSecrets = (channel: ChannelEntry, getReplacement: (field: string) => string) => ({
  ...channel,
  ...Object.fromEntries(
    listSecretFields(channel).map((field) => [
      field,
      isDefaultSecret(channel, field) ? undefined : getReplacement(field),
    ]),
  ),
});

export const CHANNELS_SECTION = defineSection<ChannelEntry>({
  type: "channel",
  schema: z.discriminatedUnion("type", entrySchemas, `expected one of ${CHANNEL_TYPES.join(", ")}`),
  keyFields: ["name"],
  defersDeletes: true,
  async listEntries({ tx, secret }) {
    const rows = await tx.select().from(alertChannels).where(IS_LIVE_CHANNEL).orderBy(alertChannels.name);
    return rows.map((row) => tryDecryptChannel(row, secret) ?? row.settings);
  },
  async resolveEntry({ tx, secret }, entry, stored) {
    const retainedFields = listSecretFields(entry).filter((field) => parseOptionalReference(entry[field]));
    const change = Object.fromEntries(Object.entries(entry).filter(([field]) => !retainedFields.includes(field)));
    const retained: ConfigurationEntry = stored
      ? getRetainedSecrets(await findChannel(tx, entry.name), change, secret)
      : {};
    const missingField = retainedFields.find((field) => retained[field] === undefined);
    if (missingField)
      throw new UserError(
        `${missingField}: the environment variable ${parseOptionalReference(entry[missingField])} is not set, and no value is stored for this channel and host`,
      );
    return validateInput(channelSchema, { ...retained, ...change });
  },
  saveEntry: ({ tx, secret, now }, entry, stored) => saveChannel({ db: { orm: tx }, secret }, entry, now, stored?.name),
  deleteEntry: ({ tx, now }, { name }) => deleteChannel({ orm: tx }, name, now),
  formatEntry: (entry, stored) =>
    replaceSecrets(entry, (field) =>
      stored && !isDeepStrictEqual(stored[field], entry[field]) ? "(new secret)" : "(secret)",
    ),
  async exportEntries(_, entries) {
    const names = entries.map(({ name }) => name);
    return entries.map((entry) => replaceSecrets(entry, (field) => buildSecretReference(entry.name, field, names)));
  },
});

import { z } from "zod";
import { nameSchema, omitStoredFields } from "../fields.ts";
import { CHANNEL_DEFINITIONS, CHANNEL_TYPES, type ChannelTypeDescription, type RegisteredChannel } from "./registry.ts";

const [firstDefinition, ...otherDefinitions] = CHANNEL_DEFINITIONS;

export const channelSchema = z.discriminatedUnion(
  "type",
  [firstDefinition.schema, ...otherDefinitions.map(({ schema }) => schema)],
  `expected one of ${CHANNEL_TYPES.join(", ")}`,
);

/** An update may omit the secrets, because the API never returns them. */
export const channelChangeSchema = z.preprocess(
  omitStoredFields("target", "health", "stored_secrets"),
  z.looseObject({ name: nameSchema, type: z.string() }),
);

type WithoutSecrets<Definition> = Definition extends RegisteredChannel
  ? Omit<z.output<Definition["schema"]>, Definition["secretFields"][number]>
  : never;
export type ChannelSettings = WithoutSecrets<RegisteredChannel>;

export interface ChannelHealth {
  /** The error of the latest attempt; `null` if it succeeded or there has been none. */
  error: string | null;
  last_try_at: string | null;
  queued: number;
  /** Its secrets cannot be decrypted, and must be entered again. */
  needs_secrets: boolean;
}

export type StoredChannel = ChannelSettings & {
  id: string;
  /** The scheme and host of its URL. */
  target: string;
  /** The names of the secret fields that have a value. */
  stored_secrets: string[];
  created_at: string;
  updated_at: string;
  health: ChannelHealth;
};

/** The body of `GET /api/v1/channels`. */
export interface ChannelsResponse {
  channels: StoredChannel[];
  types: ChannelTypeDescription[];
}

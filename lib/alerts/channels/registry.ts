import type { z } from "zod";
import { ALERTMANAGER_CHANNEL } from "./alertmanager.ts";
import type { ChannelDefinition, ChannelFormField } from "./definition.ts";
import { EMAIL_CHANNEL } from "./email.ts";
import { HEARTBEAT_CHANNEL } from "./heartbeat.ts";
import { PAGERDUTY_CHANNEL } from "./pagerduty.ts";
import { SLACK_CHANNEL } from "./slack.ts";
import { TEAMS_CHANNEL } from "./teams.ts";
import { WEBHOOK_CHANNEL } from "./webhook.ts";

/** Every channel type. To add one, create a file that calls `defineChannel()` and list it here. */
export const CHANNEL_DEFINITIONS = [
  WEBHOOK_CHANNEL,
  SLACK_CHANNEL,
  TEAMS_CHANNEL,
  PAGERDUTY_CHANNEL,
  ALERTMANAGER_CHANNEL,
  EMAIL_CHANNEL,
  HEARTBEAT_CHANNEL,
] as const;

export type RegisteredChannel = (typeof CHANNEL_DEFINITIONS)[number];
export type Channel = z.output<RegisteredChannel["schema"]>;
export type ChannelType = Channel["type"];

const definitionsByType = new Map<ChannelType, ChannelDefinition<Channel>>(
  CHANNEL_DEFINITIONS.map((definition) => [definition.schema.shape.type.value, definition]),
);

export const CHANNEL_TYPES = [...definitionsByType.keys()];

export function getChannelDefinition(type: ChannelType): ChannelDefinition<Channel> {
  const definition = definitionsByType.get(type);
  if (!definition) throw new Error(`Unknown channel type ${JSON.stringify(type)}`);
  return definition;
}

/** The part of a definition that the channel form needs. The API serves it, so the browser imports no send code. */
export interface ChannelTypeDescription {
  type: ChannelType;
  label: string;
  fields: (ChannelFormField & {
    secret: boolean;
    /** A secret that is sent to the receiver, and so is dropped when the host of `url` changes. */
    bound_to_host: boolean;
  })[];
}

export const describeChannelTypes = (): ChannelTypeDescription[] =>
  [...definitionsByType].map(([type, { label, formFields, secretFields, localSecretFields = [] }]) => ({
    type,
    label,
    fields: formFields.map((field) => ({
      ...field,
      secret: secretFields.includes(field.name),
      bound_to_host:
        field.name !== "url" && secretFields.includes(field.name) && !localSecretFields.includes(field.name),
    })),
  }));

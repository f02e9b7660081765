import { z } from "zod";
import { filterSchema } from "#lib/model/index.ts";
import { durationSchema, nameSchema } from "../fields.ts";
import type { ChannelMessage } from "../message.ts";
import { SEVERITIES } from "../rules/severities.ts";
import type { SendResult } from "./send-result.ts";

/** One input of the channel form. */
export interface ChannelFormField<Name extends string = string> {
  name: Name;
  label: string;
  placeholder?: string;
  hint?: string;
  optional?: true;
  /** How the form parses the input: a comma-separated list, or `Name: value` lines. Default: a string. */
  format?: "list" | "headers";
}

/** Everything that is specific to one channel type. `Config` is the output of its schema. */
export interface ChannelDefinition<Config, Field extends string = string> {
  label: string;
  /** Fields that are stored encrypted and never returned. Include `url`: most URLs contain a token. */
  secretFields: readonly Field[];
  /** The `secretFields` that are never sent to the receiver, and so are kept when the host of `url` changes. */
  localSecretFields?: readonly Field[];
  formFields: readonly ChannelFormField<Field>[];
  /** The receiver keeps an incident open until it is resolved, so a test notification is followed by a resolution. */
  tracksIncidents?: boolean;
  /** The receiver is notified when an incident is acknowledged. */
  supportsAcknowledgement?: boolean;
  /** Resends firing alerts at this interval, instead of the rule's `repeat_interval`, even once acknowledged. */
  resendIntervalMs?: number;
  /** Repeats a resolution every `resendIntervalMs` for this long. */
  repeatResolutionForMs?: number;
  /**
   * An open incident at the receiver cannot be updated: a message for it notifies nobody once it is acknowledged there,
   * and opens a new one once it is resolved there. New alerts get a new thread, and a partial recovery sends nothing.
   */
  immutableIncidents?: boolean;
  /** An alert that closed without data is not resolved at the receiver until data shows that it has recovered. */
  requiresConfirmedRecovery?: boolean;
  /** The minimum time between two requests. */
  minIntervalMs?: number;
  /** How many threads one rule may open in 5 minutes before further groups are summarized. Default: 10. */
  maxThreadsPerRule?: number;
  /** Identifies who receives the messages, if `url` without its credentials does not. */
  getReceiverId?(channel: Config): string;
  /** Returns values for secrets that `channel` omits. They are returned once, in the response to the save. */
  generateSecrets?(channel: Config): Record<string, string>;
  /** Makes one attempt. A thrown error is a failure. */
  send(channel: Config, message: ChannelMessage, now: number): Promise<SendResult>;
}

/** Checks the field names in `definition` against `schema`, and preserves the literal type of `secretFields`. */
export function defineChannel<
  Schema extends z.ZodType<{ type: string; url: string }>,
  const SecretField extends keyof z.output<Schema> & string,
>(
  schema: Schema,
  definition: ChannelDefinition<z.output<Schema>, keyof z.output<Schema> & string> & {
    secretFields: readonly SecretField[];
  },
): Omit<ChannelDefinition<z.output<Schema>>, "secretFields"> & {
  schema: Schema;
  secretFields: readonly SecretField[];
} {
  return { ...definition, schema };
}

export const createUrlSchema = (protocol: RegExp, example: string) =>
  z.url({ protocol, error: `expected a URL, such as ${example}` }).max(4000);

export const httpUrlSchema = createUrlSchema(/^https?$/, "https://example.com/hook");

export const httpHeadersSchema = z.record(
  z.string().regex(/^[\w-]{1,100}$/, "expected a header name"),
  z.string().regex(/^[\x20-\x7e]{1,4000}$/, "expected printable ASCII"),
);

export const BASE_CHANNEL_SHAPE = { name: nameSchema, enabled: z.boolean().default(true) };

/** The fields of every channel that receives alerts. Use a nonzero `groupInterval` where people read the messages. */
export const createReceiverShape = <Type extends string>(type: Type, groupInterval: string) => ({
  ...BASE_CHANNEL_SHAPE,
  type: z.literal(type),
  /** The channel receives the rules of these severities that name no channel. */
  default_for: z.array(z.enum(SEVERITIES)).default([]),
  /** Restricts the channel to alerts that match this filter, or any in a list. They then bypass the default channels. */
  filter: z
    .preprocess((value) => (Array.isArray(value) ? value : [value]), z.array(filterSchema).max(50))
    .transform((filters) => filters.filter((filter) => Object.keys(filter).length > 0))
    .optional(),
  group_interval: durationSchema.default(groupInterval),
});

export const HEADERS_FORM_FIELD: ChannelFormField<"headers"> = {
  name: "headers",
  label: "Headers",
  placeholder: "Authorization: Bearer …",
  hint: "One header per line.",
  optional: true,
  format: "headers",
};

export const GROUP_INTERVAL_FORM_FIELD: ChannelFormField<"group_interval"> = {
  name: "group_interval",
  label: "Group interval",
  hint: "Alerts that join or leave an open incident within this time, such as 5m, share one notification.",
  optional: true,
};

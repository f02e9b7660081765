import { hash } from "node:crypto";
import { type ChannelType, getChannelDefinition } from "#lib/alerts/index.ts";
import { UserError } from "#lib/util/index.ts";
import type { ConfigurationEntry } from "./section.ts";

const VARIABLE_REFERENCE = /\$\{([A-Za-z_]\w*)\}/g;
const OPTIONAL_REFERENCE = /^\$\{([A-Za-z_]\w*):-stored\}$/;
const MALFORMED_REFERENCE = /\$\{|(^|\s)\$[A-Z_][A-Z\d_]*$/;

export type EnvironmentVariables = Readonly<Record<string, string | undefined>>;

/** Lists the secret fields that `channel` has. */
export const listSecretFields = (channel: ConfigurationEntry) =>
  getChannelDefinition(channel.type as ChannelType).secretFields.filter((field) => channel[field] !== undefined);

/** Returns the variable's name if `value` is a reference that falls back to the stored secret. */
export const parseOptionalReference = (value: unknown) =>
  typeof value === "string" ? OPTIONAL_REFERENCE.exec(value)?.[1] : undefined;

const toVariableName = (text: unknown) =>
  String(text)
    .toUpperCase()
    .replace(/[^A-Z\d]+/g, "_");

/** Builds the exported value of a secret. Channels whose names map to one variable name get a hash suffix. */
export function buildSecretReference(name: string, field: string, allNames: readonly string[]): string {
  const isAmbiguous = allNames.some((other) => other !== name && toVariableName(other) === toVariableName(name));
  const suffix = isAmbiguous ? ` ${hash("sha256", name).slice(0, 6)}` : "";
  return `\${${toVariableName(`channel ${name}${suffix} ${field}`)}:-stored}`;
}

function substituteVariables(text: string, environment: EnvironmentVariables): string {
  if (MALFORMED_REFERENCE.test(text.replace(VARIABLE_REFERENCE, "_")))
    throw new UserError(`expected a variable reference of the form \${NAME}, or \${NAME:-stored} as the whole field`);
  return text.replace(VARIABLE_REFERENCE, (_, name: string) => {
    const value = environment[name]?.trim();
    if (!value) throw new UserError(`the environment variable ${name} is ${value === "" ? "empty" : "not set"}`);
    return value;
  });
}

/** Substitutes `environment` into a secret field's `value`. An optional reference to an unset variable is returned as is. */
export function resolveSecret(field: string, value: unknown, environment: EnvironmentVariables): unknown {
  if (typeof value !== "string") {
    const headers = Object.entries(value as Record<string, string>);
    return Object.fromEntries(headers.map(([name, text]) => [name, substituteVariables(text, environment)]));
  }
  const variable = parseOptionalReference(value);
  if (variable && environment[variable] === undefined) return value;
  const text = substituteVariables(variable ? `\${${variable}}` : value, environment);
  if (field !== "headers") return text;
  try {
    return JSON.parse(text);
  } catch {
    // The message of a SyntaxError quotes the secret.
    throw new UserError("expected a mapping of header names to values, or a variable that contains one as JSON");
  }
}
